package model

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
)

// State is where in its queue a message is.
type State string

// The states of a message. In the last three it waits for a node to route it, and users do not see it.
const (
	Ready      State = "ready"
	Blocked    State = "blocked"
	Unacked    State = "unacked"
	Delayed    State = "delayed"
	Dead       State = "dead"
	Done       State = "done"
	DeadLetter State = "dead letter"
	Posted     State = "posted"
	Scheduled  State = "scheduled"
)

// The states that users see, and those of them in which a queue still holds a message.
var (
	States     = []State{Ready, Blocked, Unacked, Delayed, Dead, Done}
	HeldStates = States[:5:5]
)

// Place names a stored message.
type Place struct {
	State   State
	QueueID int64
	// Lane is set for a ready message, and Secret for an unacked one.
	Lane int32
	// Position counts from 1 in each queue. Dead letters, SQL publishes and schedules have numbers of their own.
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

// Handle names one copy of a message for as long as its queue has it, by the first position that it had there.
type Handle struct{ QueueID, Born int64 }

// Append encodes it for users.
func (h Handle) Append(out []byte) []byte {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], uint64(h.QueueID))
	binary.BigEndian.PutUint64(raw[8:], uint64(h.Born))
	return base64.RawURLEncoding.AppendEncode(out, raw[:])
}

// ParseHandle decodes what Append made.
func ParseHandle(text string) (h Handle, ok bool) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) != 16 {
		return h, false
	}
	h = Handle{int64(binary.BigEndian.Uint64(raw)), int64(binary.BigEndian.Uint64(raw[8:]))}
	return h, h.Born > 0
}
