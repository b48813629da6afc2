package rules

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// ErrMoved says that another transaction has taken a message from its place.
var ErrMoved = errors.New("the message is no longer there")

// ErrHeld says that a message stays behind an earlier one with its ordering key.
var ErrHeld = errors.New("an earlier message with its ordering key has not moved")

// Move takes stored messages from their places to queues, in order. Each arrives or stays on its own, unless it is in a chain.
type Move []Transfer

// Transfer is a stored message, a publish from SQL or a schedule's tick, and where it is to go.
type Transfer struct {
	From model.Place
	// Chain links the transfers that must arrive in order, unless it is empty: one that stays keeps the later ones.
	Chain string
	// Refusal, unless it is nil, is why it must stay whatever its queues say.
	Refusal error
	// MayName is as for a Publish.
	MayName func(queue string) bool
	// Copies leaves a done message where it is.
	Copies bool
	// ExchangeMissing says why a dead letter has no queues.
	ExchangeMissing bool
	// NextTick is the one after this, of a schedule.
	NextTick time.Time
	Entry
}

// Arrival is what became of a Transfer.
type Arrival struct {
	// Err is why no queue took it. A dead letter is then parked, and any other message stays where it was.
	Err     error
	Receipt model.Receipt
	// Cycles counts the queues from which a dead letter was withheld.
	Cycles int
}

// Send takes a message that was found to the back of a queue, or of none for "". A delayed one stays due at the same time.
func Send(found model.Peeked, queue string) Transfer {
	t := Transfer{From: found.Place, Entry: Entry{Message: found.Message, Mandatory: true}}
	if queue != "" {
		if t.Queues = []string{queue}; found.OrderingKey != "" {
			t.Chain = queue + "\x00" + found.OrderingKey
		}
	}
	if found.State == model.Delayed {
		t.DeliverAt = found.Until
	}
	// It may die in the same queues again. A later death of the same kind replaces its entry, and so this note.
	if deaths := found.DeathList(); deaths != nil {
		for i := range deaths {
			deaths[i].Redriven = true
		}
		t.Message.SetDeaths(deaths)
	}
	return t
}

// Redrive makes a parked message ready again, or returns a waiting dead letter to the queue where it last died.
func Redrive(found model.Peeked, queue string) Transfer {
	if found.State == model.Dead {
		return Send(found, queue)
	}
	for _, death := range found.DeathList() {
		if death.Queue != queue {
			found.Exchange, found.RoutingKey = death.Exchange, death.RoutingKey
			return Send(found, death.Queue)
		}
	}
	return Send(found, "")
}

// Needs implements Command.
func (m Move) Needs() Needs {
	needs := Needs{Flushes: true}
	for i := range m {
		needs.addPlace(m[i].From)
		needs.addEntry(&m[i].Entry)
	}
	return needs
}

func (m Move) apply(s *Step) Outcome {
	var rows []*Row
	for _, t := range m {
		if row := s.find(t.From); row != nil {
			rows = append(rows, row)
		}
	}
	if outcome := needWhole(m, rows); outcome.Err != nil || outcome.Rest != nil {
		return outcome
	}
	// If a crash undid the move after a delivery, the message would come again and seem new.
	s.changes.Flush = s.changes.Flush || len(rows) > 0
	arrivals := make([]Arrival, len(m))
	// broken has what the rest of a chain is told. Those behind a message that is elsewhere in its queue now are to be found again with it.
	broken := map[string]error{}
	for i, t := range m {
		row := s.find(t.From)
		switch {
		case row == nil:
			arrivals[i].Err = ErrMoved
		case broken[t.Chain] != nil || t.Refusal != nil:
			arrivals[i].Err = cmp.Or(broken[t.Chain], t.Refusal)
		case row.State == model.DeadLetter:
			arrivals[i] = s.placeDeadLetter(row, t)
		default:
			isPublish := row.State == model.Posted || row.State == model.Scheduled
			arrivals[i] = s.transfer(row, t, admission{keepsHeads: !isPublish, allowance: model.MaxCopies})
		}
		switch {
		case arrivals[i].Err == nil, t.Chain == "", broken[t.Chain] != nil:
		case row != nil:
			broken[t.Chain] = ErrHeld
		case t.From.State != model.Posted: // which only its routing takes away
			broken[t.Chain] = ErrMoved
		}
	}
	return Outcome{Arrivals: arrivals}
}

// transfer takes a message from its place if the queues admit it.
func (s *Step) transfer(row *Row, t Transfer, a admission) Arrival {
	if row.isRetrying() && t.Chain != "" {
		t.DeliverAt = time.Time{} // a message that arrives delayed has no place in its line, and would be overtaken
	}
	a.entries, a.mayName = []Entry{t.Entry}, t.MayName
	a, err := s.admit(a)
	if err != nil {
		return Arrival{Err: err}
	}
	switch source := s.queues[row.QueueID]; {
	case t.Copies:
	case row.State == model.Scheduled:
		s.gone[row.Place], row.Until, s.changes.Ticked = true, t.NextTick, append(s.changes.Ticked, row)
	case source == nil, row.State == model.Done:
		s.remove(row)
	case row.State == model.DeadLetter:
		s.remove(row).tally.DeadLettered++
		s.retain(source, row, model.Outcome(row.Message.DeathList()[0].Reason))
	case slices.Contains(a.targets[0], source):
		s.remove(row).tally.Moved++
		source.tally.RefilledAt, a.born = s.Now, row.FirstPosition()
	default:
		s.remove(row).tally.Moved++
		s.retain(source, row, model.Moved)
	}
	return Arrival{Receipt: s.store(a)[0]}
}

// placeDeadLetter parks one that no queue takes, in the queue where it died. Its copies share its allowance, so that no
// wiring of queues can multiply it without end. A reject is a consumer's own doing, and renews the allowance.
func (s *Step) placeDeadLetter(row *Row, t Transfer) Arrival {
	entry, deaths, matched := &t.Entry, row.Message.DeathList(), len(t.Queues)
	entry.Queues = slices.DeleteFunc(slices.Clone(entry.Queues), func(queue string) bool { return closesCycle(deaths, queue) })
	entry.Message.TTLMs, entry.Mandatory = nil, true
	allowance := row.Message.Allowance
	if deaths[0].Reason == model.Rejected {
		allowance = model.MaxCopies
	}
	arrival := s.transfer(row, t, admission{allowance: allowance})
	if arrival.Err == nil {
		arrival.Cycles = matched - len(entry.Queues)
	} else if source := s.remove(row); source != nil {
		parked := *row.Message
		deaths[0].ParkedBecause = parkCause(t, matched, allowance, arrival.Err)
		parked.SetDeaths(deaths)
		s.park(source, *row, &parked)
	}
	return arrival
}

// parkCause explains the refusal of a dead letter that matched so many queues, before those on a cycle were left out.
func parkCause(t Transfer, matched, allowance int, refusal error) model.ParkCause {
	switch {
	case t.ExchangeMissing:
		return model.ParkedExchangeMissing
	case matched > 0 && len(t.Queues) == 0:
		return model.ParkedCycle
	case model.CodeOf(refusal) == model.Unroutable:
		return model.ParkedUnroutable
	case len(t.Queues) > allowance:
		return model.ParkedTooManyCopies
	}
	return model.ParkedRefused
}
