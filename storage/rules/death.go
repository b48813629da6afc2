package rules

import (
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// die deals with a message that may not stay in its queue, and is in no place now. It goes to the queue's dead-letter
// exchange if there is one. Otherwise it is parked if its consumers could not handle it, and else discarded.
func (s *Step) die(q *queue, row Row, reason model.Reason) {
	switch {
	case q.Settings.DeadLetterExchange != nil:
		s.add(Row{Place: model.Place{State: model.DeadLetter, QueueID: q.ID}, Message: s.withDeath(row.Message, q, reason), Deliveries: row.Deliveries})
	case reason == model.DeliveryLimit:
		s.park(q, s.withDeath(row.Message, q, reason), row.Deliveries)
	case reason == model.Rejected:
		q.tally.Rejected++
	case reason == model.Expired:
		q.tally.Expired++
	default:
		q.tally.Maxlen++
	}
}

func (s *Step) park(q *queue, message *model.Message, deliveries int) {
	s.add(Row{Place: model.Place{State: model.Dead, QueueID: q.ID, Position: q.nextPosition()}, Message: message, Deliveries: deliveries})
}

// withDeath records a death. A second one in the same queue for the same reason is counted, and keeps the first's time.
func (s *Step) withDeath(message *model.Message, q *queue, reason model.Reason) *model.Message {
	death := model.Death{Queue: q.Name, Reason: reason, Count: 1, Time: s.Now.UTC(), Exchange: message.Exchange, RoutingKey: message.RoutingKey}
	deaths := message.DeathList()
	if i := slices.IndexFunc(deaths, func(d model.Death) bool { return d.Queue == q.Name && d.Reason == reason }); i >= 0 {
		death.Count, death.Time = deaths[i].Count+1, deaths[i].Time
		deaths = slices.Delete(deaths, i, i+1)
	}
	dead := *message
	dead.SetDeaths(slices.Insert(deaths, 0, death))
	return &dead
}

// closesCycle keeps a message from going back to a queue it died in, unless it was rejected or redriven on the way round.
func closesCycle(deaths []model.Death, queue string) bool {
	for _, death := range deaths {
		if death.Reason == model.Rejected || death.Redriven {
			return false
		}
		if death.Queue == queue {
			return true
		}
	}
	return false
}
