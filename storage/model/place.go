package model

import (
	"encoding/binary"
	"fmt"
	"math"
)

// State is where in its queue a message is.
type State string

// The states of a message. In the last two it waits for a node to route it, and users do not see it.
const (
	Ready      State = "ready"
	Blocked    State = "blocked"
	Unacked    State = "unacked"
	Delayed    State = "delayed"
	Dead       State = "dead"
	DeadLetter State = "dead letter"
	Posted     State = "posted"
)

// Place names a stored message.
type Place struct {
	State   State
	QueueID int64
	// Lane is set for a ready message, and Secret for an unacked one.
	Lane int32
	// Position counts from 1 in each queue. Dead letters and SQL publishes have numbers of their own.
	Position int64
	Secret   int64
}

// Lease is that of an unacked message.
func (p Place) Lease() (lease Lease) {
	binary.BigEndian.PutUint64(lease[:], uint64(p.QueueID))
	binary.BigEndian.PutUint64(lease[8:], uint64(p.Position))
	binary.BigEndian.PutUint64(lease[16:], uint64(p.Secret))
	return lease
}

// Cursor encodes how far through its queue and state a place is.
func (p Place) Cursor() string { return fmt.Sprintf("%d.%d", p.Lane, p.Position) }

// ParseCursor decodes what Cursor made. The empty string comes before every message.
func ParseCursor(cursor string) (p Place, ok bool) {
	if cursor == "" {
		return p, true
	}
	_, err := fmt.Sscanf(cursor, "%d.%d", &p.Lane, &p.Position)
	return p, err == nil && p.Cursor() == cursor && p.Position >= 0 && p.Position < math.MaxInt64
}
