package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// load is what counts towards a queue's limits.
type load struct{ length, bytes int64 }

func loadOf(m *model.Message) load { return load{1, int64(m.Size)} }

func (l load) plus(more load) load { return load{l.length + more.length, l.bytes + more.bytes} }

func (q *Queue) holds(l load) bool { return q.Settings.Holds(l.length, l.bytes) }

func (q *queue) load() load {
	return load{q.Totals.Length() + q.tally.Length(), q.Totals.Bytes + q.tally.Bytes}
}

func (q *queue) isOverfull() bool { return q.Settings.Drops() && !q.holds(q.load()) }

// checkRoom refuses entries that their queues have no room for, and returns the one at fault. Those that
// could never fit are told so even if a queue is also full, since repeating them would not help.
func (a *admission) checkRoom() (index int, refusal *model.Error) {
	var asked map[*queue]load
	for i, queues := range a.targets {
		one := loadOf(&a.entries[i].Message)
		keeps := func(q *queue) bool { return q.holds(one) || q.Settings.DeadLetterExchange != nil }
		if len(queues) > 0 && !slices.ContainsFunc(queues, keeps) {
			return i, a.neverFits(queues[0], one)
		}
		for _, q := range queues {
			if !q.Settings.Refuses() && (!a.keepsHeads || !q.Settings.Limited()) {
				continue
			}
			if asked == nil {
				asked = map[*queue]load{}
			}
			switch asked[q] = asked[q].plus(one); {
			case !q.holds(one):
				return i, a.neverFits(q, one)
			case !q.holds(asked[q]):
				return i, a.refusedBy(q, model.TooLarge, "could not hold all of these messages even if it were empty. Send fewer at a time.")
			case refusal == nil && !q.holds(q.load().plus(asked[q])):
				index, refusal = i, a.refusedBy(q, model.QueueFull, "is full. Try again when its consumers have caught up.")
			}
		}
	}
	return index, refusal
}

func (a *admission) neverFits(q *queue, message load) *model.Error {
	if !q.holds(load{length: 1}) {
		return a.refusedBy(q, model.TooLarge, "can hold no message, since its max_length is 0.")
	}
	return a.refusedBy(q, model.TooLarge, fmt.Sprintf("can never hold this payload of %d bytes, which is more than its max_bytes.", message.bytes))
}

// refusedBy completes a sentence about a queue, which it names only to a user who may know of it.
func (a *admission) refusedBy(q *queue, code model.Code, predicate string) *model.Error {
	if a.mayName != nil && !a.mayName(q.Name) {
		return model.Errorf(code, "A queue that the message is routed to %s", predicate)
	}
	refusal := model.Errorf(code, "The queue %q %s", q.Name, predicate)
	refusal.Queue = q.Name
	return refusal
}

// Trim has a drop-head queue drop what is past its limits. Its outcome has Done set if anything was.
type Trim struct{ QueueID int64 }

// Needs implements Command.
func (t Trim) Needs() Needs { return Needs{Queues: []int64{t.QueueID}} }

func (t Trim) apply(s *Step) Outcome {
	q := s.queues[t.QueueID]
	if q == nil || !q.isOverfull() {
		return Outcome{}
	}
	q.mayDrop = true
	return Outcome{Done: 1}
}

// Glimpse is what the limits need to know of a stored message.
type Glimpse struct {
	model.Place
	// Age is as for a Row.
	Age            int64
	Priority, Size int
}

// IsOversize tells whether a message could not stay in the queue even alone.
func (q *Queue) IsOversize(size int) bool { return !q.holds(load{1, int64(size)}) }

// Surplus guesses how many messages the queue is past its limits, from their mean size.
func (q *Queue) Surplus() int64 { return q.surplus(load{q.Totals.Length(), q.Totals.Bytes}) }

func (q *Queue) surplus(l load) int64 {
	bytes := float64(l.bytes - model.Or(q.Settings.MaxBytes, l.bytes))
	return max(0, l.length-model.Or(q.Settings.MaxLength, l.length), int64(math.Ceil(bytes*float64(l.length)/float64(max(l.bytes, 1)))))
}

// Victims chooses up to "most" messages to drop, from glimpses that hold the first "most" of each priority.
// It also estimates how many more would have to go after them.
func (q *Queue) Victims(glimpses []Glimpse, most int) (victims []model.Place, more int64) {
	// One that can never fit goes first, so that no other goes for its sake. Then the lowest priority, and within it the oldest.
	rank := func(g Glimpse) int {
		if q.IsOversize(g.Size) {
			return -1
		}
		return min(g.Priority, model.Or(q.Settings.MaxPriority, 0))
	}
	slices.SortFunc(glimpses, func(a, b Glimpse) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Age, b.Age))
	})
	left := load{q.Totals.Length(), q.Totals.Bytes}
	for _, g := range slices.Compact(glimpses) {
		if len(victims) == most || q.holds(left) {
			break
		}
		victims, left = append(victims, g.Place), left.plus(load{-1, -int64(g.Size)})
	}
	return victims, q.surplus(left)
}
