package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The tags that mean something. A user may have others, as in RabbitMQ.
const (
	TagAdministrator = "administrator"
	TagMonitoring    = "monitoring"
)

// FirstAdministrator is the user whom a start creates, if no administrator could log in.
const FirstAdministrator = "admin"

// Guest is the name and the password of the administrator that nearly every RabbitMQ has. Everyone knows
// that login, so here it counts as no password.
const Guest = "guest"

// ConsoleSession describes a token that stands for a login by password, and so ends when the password changes.
const ConsoleSession = "Console session"

// Limits on what every node keeps in memory for a user.
const (
	MaxTags          = 32
	MaxTokens        = 1000
	MaxPasswordBytes = 1024
)

// User is someone, or some service, that can log in.
type User struct {
	Name string
	// PasswordHash is in its stored form. Empty means no password.
	PasswordHash string
	Tags         []string
	CreatedAt    time.Time
}

// UserChange states some of a user's fields. Nil keeps a field as it is.
type UserChange struct {
	PasswordHash *string
	Tags         *[]string
}

// Token is a bearer token without its secret.
type Token struct {
	User, ID string
	// Digest is the secret's hash.
	Digest      string
	Description string
	CreatedAt   time.Time
	ExpiresAt   *time.Time
	LastUsedAt  *time.Time
}

// Permission is a user's rights in a vhost, each a pattern over names.
type Permission struct {
	Vhost, User, Configure, Write, Read, Send string
}

// PermissionChange states some of a permission's patterns. Nil keeps a pattern as it is.
type PermissionChange struct {
	Configure, Write, Read, Send *string
}

// Access is all that decides who may do what, at one moment.
type Access struct {
	// Version changes whenever the rest does.
	Version     string
	Now         time.Time
	Users       []User
	Tokens      []Token
	Permissions []Permission
}

// CheckPassword refuses a password with which the user could not log in.
func CheckPassword(user, password string) error {
	switch {
	case len(password) > MaxPasswordBytes:
		return Invalid("password", "The password is %d bytes long, and may be at most %d.", len(password), MaxPasswordBytes)
	case user == Guest && password == Guest:
		return Invalid("password", "Everyone knows the login guest:guest, so it cannot be used. Choose another password.")
	case password != "" && strings.Contains(user, ":"):
		return Invalid("password", "HTTP Basic cannot carry a user name with a colon. Choose another name, or give this user a token instead.")
	}
	return nil
}

// CleanTags checks a user's tags, and returns them without repeats.
func CleanTags(tags []string) ([]string, error) {
	if len(tags) > MaxTags {
		return nil, Invalid("tags", "There are %d tags, and a user may have at most %d.", len(tags), MaxTags)
	}
	clean := []string{}
	for i, tag := range tags {
		if err := CheckName(fmt.Sprintf("tags[%d]", i), tag); err != nil {
			return nil, err
		}
		if !slices.Contains(clean, tag) {
			clean = append(clean, tag)
		}
	}
	return clean, nil
}
