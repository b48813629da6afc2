// Package rules says what happens to a message on each event. It does no I/O. The engine locks and reads a State,
// a Step decides commands against it, and the engine writes the Changes that come out.
//
// publish.go and admit.go have what happens to a new message, claim.go how it is delivered, settle.go how its lease ends, death.go
// where it goes when it dies, sweep.go what time and purges do, limits.go what a full queue does, and move.go how
// a stored message gets to another queue.
package rules

import (
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// State is what a step has read, after it took its locks.
type State struct {
	// Now is the database's time.
	Now time.Time
	// Routing is the zero value if the vhost is gone.
	Routing model.RoutingVersion
	// Queues and Holders lack those that are gone.
	Queues  map[int64]*Queue
	Holders map[int64]*Holder
	// Rows are the messages that the commands name, as far as they are still there. Each is locked.
	Rows map[model.Place]*Row
	// Acked are the messages that acks have removed already, since nothing can refuse an ack.
	Acked map[model.Lease]*Row
	// Lapsed gives, for a lease that has lapsed, the consumer in whose prefetch it still fills a slot.
	Lapsed map[model.Lease]int64
	Keys   map[Digest]*Key
	// RoomBytes bounds the weight of what is delivered.
	RoomBytes int64
	// Random gives the secret part of leases, and the jitter of backoffs.
	Random interface {
		Int64() int64
		Float64() float64
	}
}

// Queue is a queue as a step found it.
type Queue struct {
	ID       int64
	Name     string
	Settings model.QueueSettings
	// Totals has at least Ready, Delayed and Bytes.
	Totals model.Totals
	// LastPosition is the highest that a message has had. Only the holder of the queue's lock may go past it.
	LastPosition int64
	// DoubtedUpTo was LastPosition when PostgreSQL last crashed, and so may have forgotten a delivery.
	DoubtedUpTo int64
	// SoleConsumer has the queue to itself, unless it is 0.
	SoleConsumer int64
}

// Holder is an open channel or consumer.
type Holder struct {
	// Leased is how many slots of its prefetch are filled, and Confirmed is a channel's last confirm number.
	Leased, Confirmed int64
	Locked            bool
}

// Row is one copy of a message, in one queue and state.
type Row struct {
	model.Place
	// Message is nil if the step had no room to read it. Copies may share one, so it is never changed in place.
	Message    *model.Message
	Deliveries int
	// Until is when a lease ends, or when a message that is not leased became or becomes ready.
	Until time.Time
	// ExpiresAt is zero if the message has no TTL, or has yet to be ready.
	ExpiresAt time.Time
	// Holder is the channel or consumer of a lease, or 0. KeepsSlot says that it is a consumer which settles by hand.
	Holder    int64
	KeepsSlot bool
	// Bytes is what reading the message takes, and Address is where the engine found it.
	Bytes   int
	Address uint64
}

// Changes are what a step has decided.
type Changes struct {
	// Flush says that something was promised to be on disk.
	Flush bool
	// Added are new rows, in order. Leased are ready rows that become unacked, and Renewed are leases with a new Until or Holder.
	Added                    []Row
	Removed, Leased, Renewed []*Row
	// Acked are the rows of State.Acked, which need no removing.
	Acked []*Row
	// Lapsed are leases that go on filling a slot of these consumers, and Freed are those that no longer do.
	Lapsed map[model.Lease]int64
	Freed  []model.Lease
	Keys   []*Key
	// Tallies are by the id of a queue, channel or consumer.
	Tallies map[int64]*Tally
	// Overfull are drop-head queues that are past a limit. The engine finds their oldest messages, for a Sweep that drops them.
	Overfull []*Queue
	// Wake names the queues, channels and consumers whose waiters should look again.
	Wake []int64
}

// Tally is what to add to the counters of a queue, channel or consumer.
type Tally struct {
	model.Totals
	// LastPosition is 0 if it has not changed.
	LastPosition int64
	// Floors has, for each lane from 1 up, the lowest position that has become ready, or 0.
	Floors []int64
	// UsedAt and RefilledAt put off the end of a queue that expires, unless they are zero.
	UsedAt, RefilledAt time.Time
}
