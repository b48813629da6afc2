// Package history records what clients asked of a cluster, and what they were told.
package history

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Outcome is what the answer to a write said about it.
type Outcome string

// A client that got no answer, or a proxy's, must take the outcome as Unknown.
const (
	Applied Outcome = "applied"
	Refused Outcome = "refused"
	Unknown Outcome = "unknown"
)

// WriteID names one attempt at a write. A retry has an id of its own.
type WriteID int64

// Untraced is the origin of a delivery that cannot name the write that queued it, such as a rejected message.
const Untraced WriteID = 0

// Copy is one message in one queue. Clients only repeat a write where Warren promises that this makes no second copy.
type Copy struct {
	Queue   string
	Message int64
}

// Addition is a copy that a write queues, with a checksum of its payload.
type Addition struct {
	Copy
	Digest uint32
	// Key is its ordering key, or empty. One producer owns a key, and gives its messages rising numbers, one write after another.
	Key string
}

// Write is an attempt at a change that happens wholly or not at all: a publish, an ack, a reject or a transaction.
type Write struct {
	ID      WriteID
	Adds    []Addition
	Removes []Copy
	Outcome Outcome
	// Sent is when it began, which only a write that removes needs to say.
	Sent, Answered time.Duration
}

// Delivery is a copy that reached a consumer.
type Delivery struct {
	Copy
	Digest uint32
	Origin WriteID
	// Asked is when the get or the stream began, so the copy was still in its queue after that.
	Asked time.Duration
	// Arrived is when the consumer had it.
	Arrived time.Duration
}

// Move is a request to move messages that was answered with their count.
type Move struct {
	Source, Destination string
	Count               int64
}

// Schedule is an interval, of which every tick from First on is owed. Its times, like a Tick's, are the database's.
type Schedule struct {
	Name  string
	Every time.Duration
	// It was not deleted until after Calm, which came after the last fault.
	First, Calm time.Time
}

// Tick is a delivery of a schedule's message. A redelivery has the same MessageID.
type Tick struct {
	Schedule, MessageID string
	// At is its header x-scheduled-at.
	At, Published time.Time
}

// Totals are a queue's own account of its messages. Each that was published should be in one of the other five.
type Totals struct {
	Published                                     int64
	Stored, Acked, Discarded, DeadLettered, Moved int64
}

// History is a whole run. Times count from its start.
type History struct {
	Writes     []Write
	Deliveries []Delivery
	Moves      []Move
	Schedules  []Schedule
	Ticks      []Tick
	// Surprises are answers that the API does not allow, such as a 500.
	Surprises []string
	// Leftovers counts what each place still held when consumers could get nothing more.
	Leftovers map[string]int64
	// Totals are what each queue reported at the end.
	Totals map[string]Totals
}

// Recorder builds a History from many goroutines.
type Recorder struct {
	started   time.Time
	lastWrite atomic.Int64

	mu      sync.Mutex
	history History
}

// NewRecorder starts the history's clock.
func NewRecorder() *Recorder { return &Recorder{started: time.Now()} }

// Now reads the history's clock.
func (r *Recorder) Now() time.Duration { return time.Since(r.started) }

// NextWrite returns an unused id.
func (r *Recorder) NextWrite() WriteID { return WriteID(r.lastWrite.Add(1)) }

// Wrote records a write that has just been answered, or given up.
func (r *Recorder) Wrote(write Write) {
	write.Answered = r.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Writes = append(r.history.Writes, write)
}

// Received records a delivery.
func (r *Recorder) Received(delivery Delivery) {
	delivery.Arrived = r.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Deliveries = append(r.history.Deliveries, delivery)
}

// Moved records the answer to a move.
func (r *Recorder) Moved(move Move) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Moves = append(r.history.Moves, move)
}

// Ticked records a delivery of a schedule's message.
func (r *Recorder) Ticked(tick Tick) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Ticks = append(r.history.Ticks, tick)
}

// HasTicked tells whether a schedule's message has arrived for a tick after a moment.
func (r *Recorder) HasTicked(schedule string, after time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.history.Ticks, func(t Tick) bool { return t.Schedule == schedule && t.At.After(after) })
}

// Surprised records an answer that the API does not allow.
func (r *Recorder) Surprised(answer string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Surprises = append(r.history.Surprises, answer)
}

// Finish returns the history. Every client must have stopped.
func (r *Recorder) Finish(leftovers map[string]int64, totals map[string]Totals, schedules []Schedule) History {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Leftovers, r.history.Totals, r.history.Schedules = leftovers, totals, schedules
	return r.history
}
