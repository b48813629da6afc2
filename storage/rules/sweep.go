package rules

import (
	"time"

	"github.com/warrenmq/warren/storage/model"
)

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
	// Purge and Delete discard messages, and erase done ones.
	Purge
	Delete
	// Reblock puts ready messages back into their lines, if more of their key are out than the queue now allows.
	Reblock
)

// flushes is true of a ripening because, if a crash undid it after a delivery, the message would come again and seem new.
func (e Event) flushes() bool { return e == Ripen || e == Purge || e == Delete }

// Sweep applies an event to stored messages. They were found without a lock, so it passes over any that has left its place.
type Sweep struct {
	Event  Event
	Places []model.Place
}

// Needs implements Command.
func (w Sweep) Needs() Needs { return placeNeeds(w.Places, w.Event.flushes()) }

func placeNeeds(places []model.Place, flushes bool) Needs {
	needs := Needs{Flushes: flushes}
	for _, place := range places {
		needs.addPlace(place)
	}
	return needs
}

func (w Sweep) apply(s *Step) Outcome {
	outcome, rest := s.each(w.Places, w.Event.flushes(), func(q *queue, row *Row) bool { return s.sweep(w.Event, q, row) })
	if rest != nil {
		outcome.Rest = Sweep{w.Event, rest}
	}
	return outcome
}

// each acts on the messages that are still in their places. The rest are those that the step had no room to read.
func (s *Step) each(places []model.Place, flush bool, act func(*queue, *Row) (done bool)) (outcome Outcome, rest []model.Place) {
	for _, place := range places {
		switch row, q := s.find(place), s.queues[place.QueueID]; {
		case row == nil:
			outcome.Missed = append(outcome.Missed, place)
		case row.Message == nil:
			rest = append(rest, place)
		case q == nil:
			s.remove(row)
		case act(q, row):
			s.changes.Flush = s.changes.Flush || flush
			outcome.Done++
		}
	}
	return outcome, rest
}

func (s *Step) sweep(event Event, q *queue, row *Row) (done bool) {
	switch {
	case row.State == model.Done:
		s.remove(row)
	case event == Purge:
		s.remove(row).tally.Purged++
		s.retain(q, row, model.Purged)
	case event == Delete:
		s.remove(row).tally.Deleted++
		s.retain(q, row, model.Deleted)
	case event == Ripen && !row.Until.After(s.Now):
		s.ripen(row)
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

func (s *Step) ripen(row *Row) {
	q, ripe := s.remove(row), returning(row)
	if q.tally.RefilledAt = s.Now; !row.isRetrying() {
		ripe.Position, ripe.Born = 0, row.FirstPosition()
	}
	s.enter(q, ripe)
}

// Reschedule has delayed messages fall due at another time.
type Reschedule struct {
	Places []model.Place
	At     time.Time
}

// Needs implements Command.
func (r Reschedule) Needs() Needs { return placeNeeds(r.Places, true) }

func (r Reschedule) apply(s *Step) Outcome {
	outcome, rest := s.each(r.Places, true, func(_ *queue, row *Row) bool {
		if !r.At.After(s.Now) {
			s.ripen(row)
			return true
		}
		later := *row
		s.remove(row)
		s.delay(later, r.At)
		return true
	})
	if rest != nil {
		outcome.Rest = Reschedule{rest, r.At}
	}
	return outcome
}
