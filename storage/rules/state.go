// Package rules says what happens to a message on each event. It does no I/O. The engine locks and reads a State,
// a Step decides commands against it, and the engine writes the Changes that come out.
//
// publish.go and admit.go have what happens to a new message, claim.go how it is delivered, settle.go how its lease ends, death.go
// where it goes when it dies, sweep.go what time and purges do, limits.go what a full queue does, and move.go how
// a stored message gets to another queue. lines.go keeps each ordering key's messages in turn, and gate.go holds a claim back.
// filter.go says which messages a search finds, and walk.go which of them an action covers.
package rules

import (
	"cmp"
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
	// Lines are those that the commands may change, as far as they have messages.
	Lines map[LineID]*Line
	// Gated marks the gated queues among those that were acked on.
	Gated map[int64]bool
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
	// Totals has at least Ready, Blocked, Unacked, Delayed, Retrying and Bytes.
	Totals model.Totals
	Bucket model.Bucket
	Locked bool
	// LineFloor is at or below the version of each of its lines, or 0 if it has none.
	LineFloor int64
	// LastPosition is the highest that a message has had. Only the holder of the queue's lock may go past it.
	LastPosition int64
	// DoubtedUpTo was LastPosition when PostgreSQL last crashed, and so may have forgotten a delivery.
	DoubtedUpTo int64
	// SoleConsumer has the queue to itself, unless it is 0.
	SoleConsumer int64
}

// Holder is an open channel or consumer.
type Holder struct {
	// Leased is how many slots of its prefetch are filled, Lapsed of them by leases that have lapsed.
	Leased, Lapsed int64
	// Confirmed is a channel's last confirm number.
	Confirmed int64
	Locked    bool
}

// Row is one copy of a message, in one queue and state.
type Row struct {
	model.Place
	// Message is nil if the step had no room to read it. Copies may share one, so it is never changed in place.
	Message    *model.Message
	Deliveries int
	// Joined is the position at which it joined the queue, if it was blocked and has been given a later one. A delayed
	// message has one if it has been returned, and so keeps its place. Otherwise it is 0.
	Joined int64
	// Born is the position that it had first, if it has joined the queue anew since. Otherwise it is 0.
	Born int64
	// Outcome is set for a done message. Retained says that an ack has made one of this row.
	Outcome  model.Outcome
	Retained bool
	// Until is when a lease ends, when a done message left, or when any other became or becomes ready. For a schedule it is the next tick.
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

// Age orders messages by when they joined their queue.
func (r *Row) Age() int64 { return cmp.Or(r.Joined, r.Position) }

// FirstPosition is what a message's handle names.
func (r *Row) FirstPosition() int64 { return cmp.Or(r.Born, r.Age()) }

func (r *Row) isRetrying() bool { return r.State == model.Delayed && r.Joined != 0 }

// Changes are what a step has decided.
type Changes struct {
	// Flush says that something was promised to be on disk.
	Flush bool
	// Added are new rows, in order. Leased are ready rows that become unacked, and Renewed are leases with a new Until or Holder.
	Added                    []Row
	Removed, Leased, Renewed []*Row
	// Acked are the rows of State.Acked that are gone for good. They need no removing.
	Acked []*Row
	// Ticked are schedules that have published.
	Ticked []*Row
	// Lapsed are leases that go on filling a slot of these consumers, and Freed are those that no longer do.
	Lapsed map[model.Lease]int64
	Freed  []model.Lease
	Keys   []*Key
	// Lines have changed. One with no messages is to be deleted.
	Lines []*Line
	// Stalled are lines whose next message was not read. The engine goes on with a Refill.
	Stalled []LineID
	// Elections are single-active queues that must choose their consumer anew. Demoted become their last standbys.
	Elections, Demoted []int64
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
	// LineFloor, BlockedFloor and PromotedFloor are the lowest version of a written line, position of a newly blocked
	// message, and Joined of a newly ready one, or 0. Keyed says that a line has changed, so that those floors may rise.
	LineFloor, BlockedFloor, PromotedFloor int64
	Keyed                                  bool
	// Bucket replaces the queue's, unless it is the zero value.
	Bucket model.Bucket
	// UsedAt and RefilledAt put off the end of a queue that expires, unless they are zero.
	UsedAt, RefilledAt time.Time
}
