package rules

import "github.com/warrenmq/warren/storage/model"

// Event is what a Sweep does.
type Event int

// The events.
const (
	// Ripen makes delayed messages ready, once they are due.
	Ripen Event = iota
	// Expire lets ready and blocked messages die, once their TTL is over.
	Expire
	// Drop lets messages die in turn, for as long as their drop-head queue is past a limit.
	Drop
	// Purge discards messages.
	Purge
	// Reblock puts ready messages back into their lines, if more of their key are out than the queue now allows.
	Reblock
)

// flushes is true of a ripening because, if a crash undid it after a delivery, the message would come again and seem new.
func (e Event) flushes() bool { return e == Ripen || e == Purge }

// Sweep applies an event to stored messages. They were found without a lock, so it passes over any that has left its place.
type Sweep struct {
	Event  Event
	Places []model.Place
}

// Needs implements Command.
func (w Sweep) Needs() Needs {
	needs := Needs{Flushes: w.Event.flushes()}
	for _, place := range w.Places {
		needs.addPlace(place)
	}
	return needs
}

func (w Sweep) apply(s *Step) (outcome Outcome) {
	var rest []model.Place
	for _, place := range w.Places {
		switch row, q := s.find(place), s.queues[place.QueueID]; {
		case row == nil:
		case row.Message == nil:
			rest = append(rest, place)
		case q == nil:
			s.remove(row)
		case s.sweep(w.Event, q, row):
			s.changes.Flush = s.changes.Flush || w.Event.flushes()
			outcome.Done++
		}
	}
	if rest != nil {
		outcome.Rest = Sweep{w.Event, rest}
	}
	return outcome
}

func (s *Step) sweep(event Event, q *queue, row *Row) (done bool) {
	switch {
	case event == Purge:
		s.remove(row).tally.Purged++
	case event == Ripen && !row.Until.After(s.Now):
		s.remove(row).tally.RefilledAt = s.Now
		ripe := returning(row)
		if !row.isRetrying() {
			ripe.Position = 0
		}
		s.enter(q, ripe)
	case event == Reblock && s.mustWait(q, row, 1):
		s.enter(s.remove(row), returning(row))
	case event != Ripen && s.hasExpired(row):
		s.die(s.remove(row), *row, model.Expired)
	case event == Drop && q.isOverfull():
		s.die(s.remove(row), *row, model.Maxlen)
	default:
		return false
	}
	return true
}
