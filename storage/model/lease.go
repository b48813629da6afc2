package model

import (
	"encoding/binary"
	"encoding/hex"
)

// Lease identifies one delivery of one message: the queue's id, the message's position and a random
// part, eight bytes each. A delivery tag is the last two, so a tag is no good on another queue.
type Lease [24]byte

// ParseTag returns the lease that a tag would hold on a queue.
func ParseTag(queueID int64, tag string) (lease Lease, ok bool) {
	if len(tag) != hex.EncodedLen(len(lease)-8) {
		return lease, false
	}
	binary.BigEndian.PutUint64(lease[:], uint64(queueID))
	_, err := hex.Decode(lease[8:], []byte(tag))
	return lease, err == nil
}

// AppendTag appends the lease's delivery tag, which needs no escaping anywhere.
func (l Lease) AppendTag(to []byte) []byte { return hex.AppendEncode(to, l[8:]) }

// Tag is the lease's delivery tag.
func (l Lease) Tag() string { return string(l.AppendTag(nil)) }

// QueueID is the id of the lease's queue.
func (l Lease) QueueID() int64 { return int64(binary.BigEndian.Uint64(l[:])) }

// Cause is why a leased message is handed back. The SQL function warren.give_back knows these, and two of its own.
type Cause string

// The causes that a client can give.
const (
	Requeue Cause = "requeue"
	Refuse  Cause = "refuse"
	Park    Cause = "park"
	Release Cause = "release"
)

// Return hands back one leased message.
type Return struct {
	Lease   Lease
	Cause   Cause
	DelayMs *int64
	Reason  *string
}
