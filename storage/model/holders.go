package model

import (
	"strings"
	"time"
	"unicode"
)

// Channel ties requests together, as an AMQP channel does.
type Channel struct {
	ID int64
	// Token is the id that clients see.
	Token   string
	VhostID int32
	User    string
	// Prefetch is 0 for no limit.
	Prefetch  int
	Confirm   bool
	TimeoutMs int64
	CreatedAt time.Time
	ExpiresAt time.Time
	// Sequence and Unacked are read only to show the channel.
	Sequence, Unacked int64
}

// Consumer is a subscription to a queue.
type Consumer struct {
	ID      int64
	VhostID int32
	Tag     string
	User    string
	Client
	// ChannelID is 0 outside a channel.
	ChannelID int64
	Prefetch  int
	AutoAck   bool
	Exclusive bool
	// The rest is read only to show the consumer.
	Queue        string
	ChannelToken string
	Active       bool
	Unacked      int64
	CreatedAt    time.Time
}

// Client is the program behind a request. Each field is empty if it is not known.
type Client struct{ Address, UserAgent string }

// NewClient keeps as much of a User-Agent header as is safe to store and show.
func NewClient(address, userAgent string) Client {
	printable := strings.Map(func(r rune) rune { // which also replaces what is not UTF-8
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, userAgent)
	return Client{address, strings.ToValidUTF8(printable[:min(len(printable), MaxNameBytes)], "")}
}
