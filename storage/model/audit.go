package model

import "time"

// Actor is who asks for a change, and from where.
type Actor struct{ User, Address string }

// AuditEntry records one change.
type AuditEntry struct {
	ID int64
	At time.Time
	Actor
	// Action is the kind of thing, a dot and a verb. Vhost is empty for users and tokens.
	Action, Vhost, Name string
}

// AuditFilter selects the entries that meet all of its fields. Nil means not stated.
type AuditFilter struct {
	// Action may also be a kind alone.
	User, Action, Vhost, Name *string
}
