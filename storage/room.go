package storage

import (
	"fmt"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// load is what counts towards a queue's limits.
type load struct{ length, bytes int64 }

func loadOf(m *model.Message) load { return load{1, int64(m.Size)} }

func (l load) plus(more load) load { return load{l.length + more.length, l.bytes + more.bytes} }

func (t *target) holds(l load) bool { return t.settings.Holds(l.length, l.bytes) }

// checkRoom refuses a write that its queues have no room for, and returns the entry at fault. A write that
// could never fit is told so even if a queue is also full, since repeating it would not help.
func checkRoom(write *Write, targets [][]*target) (index int, refusal *model.Error) {
	var asked map[*target]load
	for i, queues := range targets {
		one := loadOf(&write.Entries[i].Message)
		keeps := func(queue *target) bool { return queue.holds(one) || queue.settings.DeadLetterExchange != nil }
		if len(queues) > 0 && !slices.ContainsFunc(queues, keeps) {
			return i, write.neverFits(queues[0], one)
		}
		for _, queue := range queues {
			if !queue.settings.Refuses() && (!write.KeepHeads || !queue.settings.Limited()) {
				continue
			}
			if asked == nil {
				asked = map[*target]load{}
			}
			switch asked[queue] = asked[queue].plus(one); {
			case !queue.holds(one):
				return i, write.neverFits(queue, one)
			case !queue.holds(asked[queue]):
				return i, write.refusedBy(queue, model.TooLarge, "could not hold all of these messages even if it were empty. Send fewer at a time.")
			case refusal == nil && !queue.holds(queue.plus(asked[queue])):
				index, refusal = i, write.refusedBy(queue, model.QueueFull, "is full. Try again when its consumers have caught up.")
			}
		}
	}
	return index, refusal
}

func (w *Write) neverFits(queue *target, message load) *model.Error {
	if !queue.holds(load{length: 1}) {
		return w.refusedBy(queue, model.TooLarge, "can hold no message, since its max_length is 0.")
	}
	return w.refusedBy(queue, model.TooLarge, fmt.Sprintf("can never hold this payload of %d bytes, which is more than its max_bytes.", message.bytes))
}

// refusedBy completes a sentence about a queue, which it names only to a user who may know of it.
func (w *Write) refusedBy(queue *target, code model.Code, predicate string) *model.Error {
	if w.MayName != nil && !w.MayName(queue.name) {
		return model.Errorf(code, "A queue that the message is routed to %s", predicate)
	}
	refusal := model.Errorf(code, "The queue %q %s", queue.name, predicate)
	refusal.Queue = queue.name
	return refusal
}
