package rules

import (
	"errors"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// ErrMoved says that another transaction has taken a message from its place.
var ErrMoved = errors.New("the message is no longer there")

// ErrHeld says that a message stays behind an earlier one with its ordering key.
var ErrHeld = errors.New("an earlier message with its ordering key has not moved")

// Move takes stored messages from their places to queues, in order. Each arrives or stays on its own, unless it is in a chain.
type Move []Transfer

// Transfer is a dead letter, a publish from SQL or a redriven message, and where it is to go.
type Transfer struct {
	From model.Place
	// Chain links the transfers that must arrive in order, unless it is empty: one that stays keeps the later ones.
	// Held says that an earlier one of its chain has stayed before.
	Chain string
	Held  bool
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

// Redrive makes a parked message ready again, or returns a waiting dead letter to the queue where it last died.
func Redrive(queue string, found model.Peeked) Transfer {
	t := Transfer{From: found.Place, Entry: Entry{Message: found.Message, Mandatory: true}}
	deaths := found.DeathList()
	if found.State == model.Dead {
		t.Queues = []string{queue}
	} else if i := slices.IndexFunc(deaths, func(d model.Death) bool { return d.Queue != queue }); i >= 0 {
		t.Queues, t.Message.Exchange, t.Message.RoutingKey = []string{deaths[i].Queue}, deaths[i].Exchange, deaths[i].RoutingKey
	}
	if found.OrderingKey != "" && t.Queues != nil {
		t.Chain = t.Queues[0] + "\x00" + found.OrderingKey
	}
	// A later death of the same kind replaces its entry, and so this note.
	for i := range deaths {
		deaths[i].Redriven = true
	}
	if deaths != nil {
		t.Message.SetDeaths(deaths)
	}
	return t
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
	broken := map[string]bool{}
	for i, t := range m {
		switch row := s.find(t.From); {
		case row == nil:
			arrivals[i].Err = ErrMoved
			continue
		case t.Held || broken[t.Chain]:
			arrivals[i].Err = ErrHeld
		case row.State == model.DeadLetter:
			arrivals[i] = s.placeDeadLetter(row, t.Entry)
		default:
			arrivals[i] = s.transfer(row, admission{entries: []Entry{t.Entry}, keepsHeads: row.State != model.Posted, allowance: model.MaxCopies})
		}
		if arrivals[i].Err != nil && t.Chain != "" {
			broken[t.Chain] = true
		}
	}
	return Outcome{Arrivals: arrivals}
}

// transfer removes a row if the queues admit its message.
func (s *Step) transfer(row *Row, a admission) Arrival {
	a, err := s.admit(a)
	if err != nil {
		return Arrival{Err: err}
	}
	switch source := s.remove(row); {
	case source == nil:
	case row.State == model.DeadLetter:
		source.tally.DeadLettered++
	case row.State == model.Dead:
		source.tally.Moved, source.tally.RefilledAt = source.tally.Moved+1, s.Now
	default:
		source.tally.Moved++
	}
	return Arrival{Receipt: s.store(a)[0]}
}

// placeDeadLetter parks one that no queue takes, in the queue where it died. Its copies share its allowance, so that no
// wiring of queues can multiply it without end. A reject is a consumer's own doing, and renews the allowance.
func (s *Step) placeDeadLetter(row *Row, entry Entry) Arrival {
	deaths, matched := row.Message.DeathList(), len(entry.Queues)
	entry.Queues = slices.DeleteFunc(slices.Clone(entry.Queues), func(queue string) bool { return closesCycle(deaths, queue) })
	entry.Message.TTLMs, entry.Mandatory = nil, true
	allowance := row.Message.Allowance
	if deaths[0].Reason == model.Rejected {
		allowance = model.MaxCopies
	}
	arrival := s.transfer(row, admission{entries: []Entry{entry}, allowance: allowance})
	if arrival.Err == nil {
		arrival.Cycles = matched - len(entry.Queues)
	} else if source := s.remove(row); source != nil {
		s.park(source, row.Message, row.Deliveries)
	}
	return arrival
}
