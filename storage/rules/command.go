package rules

import (
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// Command is one thing that a caller wants done to messages.
type Command interface {
	// Needs says what must be locked and read for it.
	Needs() Needs
	apply(*Step) Outcome
}

// Needs are what a command depends on.
type Needs struct {
	// Names are queues whose locks it must have. So are Queues, unless it is Lockless.
	Names    []string
	Queues   []int64
	Lockless bool
	// Visits are queues that need not be read, but whose waiters the step may serve as well.
	Visits []int64
	// Channel, unless it is 0, must be locked too.
	Channel int64
	// Places are messages to lock and read, and Acks are leases to remove.
	Places []model.Place
	Acks   []model.Lease
	Keys   []Digest
	// Lines are to be read, apart from those of its messages.
	Lines []LineID
	// Entries are the messages that it may store.
	Entries []*Entry
	// Flushes says that it may have to wait for the disk.
	Flushes bool
}

func (n *Needs) addEntry(entry *Entry) {
	if len(n.Entries) == 0 || !slices.Equal(n.Entries[len(n.Entries)-1].Queues, entry.Queues) {
		n.Names = append(n.Names, entry.Queues...)
	}
	if n.Entries = append(n.Entries, entry); entry.Dedup != nil {
		n.Keys = append(n.Keys, entry.Dedup.Digests...)
	}
}

func (n *Needs) addPlace(place model.Place) {
	n.addQueue(place.QueueID)
	n.Places = append(n.Places, place)
}

func (n *Needs) addQueue(id int64) {
	if len(n.Queues) == 0 || n.Queues[len(n.Queues)-1] != id {
		n.Queues = append(n.Queues, id)
	}
}

// Outcome is what became of a command.
type Outcome struct {
	// Err is why it was refused, and so changed nothing. Other commands of its step are not affected.
	Err      error
	Receipts []model.Receipt
	// Repeat says that the request's key had been used, and that the receipts are those of its first use.
	Repeat bool
	// Arrivals has an element for each part of a Move.
	Arrivals []Arrival
	// Done counts the messages that it acted on. Lost are the leases that were not there.
	Done int
	Lost []model.Lease
	// Missed are the places that their messages had left.
	Missed []model.Place
	// Deadline is when extended leases end.
	Deadline time.Time
	// Rest is what is left for another step, since this one had no room to read all of the messages.
	Rest Command
}

// MostReadBytes bounds what one step reads of the messages that its commands name.
const MostReadBytes = 32 << 20

// needWhole puts off a command that cannot be done in parts, if the step has not read all of its rows.
func needWhole(command Command, rows []*Row) Outcome {
	if !slices.ContainsFunc(rows, func(row *Row) bool { return row.Message == nil }) {
		return Outcome{}
	}
	bytes := 0
	for _, row := range rows {
		bytes += row.Bytes
	}
	if len(rows) > 1 && bytes > MostReadBytes {
		return Outcome{Err: model.Errorf(model.TooLarge, "The headers and deaths of these messages take more than %d bytes. Settle fewer at a time.", MostReadBytes)}
	}
	return Outcome{Rest: command}
}
