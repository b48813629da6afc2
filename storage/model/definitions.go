package model

import "time"

// Definitions are the users, vhosts and topology of a broker, or some of them.
type Definitions struct {
	Users  []UserDefinition
	Vhosts []VhostDefinition
	// ReadAt is the database's time, in an import.
	ReadAt time.Time
}

// UserDefinition is a user without its tokens.
type UserDefinition struct {
	Name string
	// PasswordHash is in its stored form. Empty means no password.
	PasswordHash string
	Tags         []string
}

// VhostDefinition is a vhost and what it holds, but for messages.
type VhostDefinition struct {
	Name        string
	Exchanges   []Exchange
	Queues      []QueueDefinition
	Bindings    []Binding
	Permissions []PermissionDefinition
	Schedules   []Schedule
	// IsNew says that the import in progress made the vhost.
	IsNew bool
	// Barred names the users who are to have no permission here.
	Barred []string
	// EditedExchanges and EditedQueues exist, and are to have these settings.
	EditedExchanges []Exchange
	EditedQueues    []QueueDefinition
}

// QueueDefinition is a queue without its messages.
type QueueDefinition struct {
	Name string `json:"name"`
	QueueSettings
}

// PermissionDefinition is a user's rights in a vhost.
type PermissionDefinition struct {
	User, Configure, Write, Read, Send string
}
