package engine

import (
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// followUp goes on with a step that has left drop-head queues past their limits, or lines with nothing out. It has their locks, so
// nobody sees them so. It drops up to "most" messages, and returns its own changes.
func (r *reading) followUp(p *pg.Pipeline, left rules.Changes, most int) (rules.Changes, error) {
	victims, err := findVictims(p, left.Overfull, most)
	if err != nil {
		return left, err
	}
	refill := rules.Refill(left.Stalled)
	full := column(left.Overfull, func(q **rules.Queue) int64 { return (*q).ID })
	r.clearState()
	r.readRows(p, victims)
	r.readQueues(p, distinct(append(refill.Needs().Queues, full...)), nil) // after the rows, since a claim that had one of them may have made room
	r.readTime(p)
	if err := p.Send(); err != nil {
		return left, err
	}
	r.readLines(p, refill.Needs())
	if err := p.Send(); err != nil {
		return left, err
	}
	decision := rules.NewStep(r.state)
	decision.Apply(refill)
	decision.Apply(rules.Sweep{Event: rules.Drop, Places: victims})
	for _, id := range full {
		decision.Apply(rules.Trim{QueueID: id})
	}
	changes := decision.Changes()
	r.write(p, changes, &bodies{})
	return changes, nil
}
