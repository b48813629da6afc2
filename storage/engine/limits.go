package engine

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// glimpseOldest reads, without locking them, enough of a queue's messages to choose "most" victims from: the first of each
// lane, and the first delayed ones both by priority and by age.
func glimpseOldest(p *pg.Pipeline, q *rules.Queue, most int, glimpses *[]rules.Glimpse) {
	const priority = `coalesce((message).priority, 0)`
	pg.Collect(p.Add(`
		SELECT lane, position, `+priority+`, (message).size FROM (
			SELECT r.* FROM warren.lanes($1) l, LATERAL (
				SELECT lane, position, message FROM warren.ready WHERE queue_id = $1 AND lane = l.lane AND position >= l.floor ORDER BY position LIMIT $2) r
			UNION ALL
			(SELECT 0, position, message FROM warren.delayed WHERE $3 AND $4 AND queue_id = $1 AND `+priority+` < 32 ORDER BY `+priority+`, position LIMIT $2)
			UNION ALL
			(SELECT 0, position, message FROM warren.delayed WHERE $3 AND queue_id = $1 ORDER BY position LIMIT $2)) oldest`,
		q.ID, most, q.Totals.Delayed > 0, q.Settings.MaxPriority != nil,
	), glimpses, func(row pgx.Row) (g rules.Glimpse, err error) {
		g.State, g.QueueID = model.Ready, q.ID
		if err = row.Scan(&g.Lane, &g.Position, &g.Priority, &g.Size); g.Lane == 0 {
			g.State = model.Delayed
		}
		return g, err
	})
}

// dropHeads goes on with a step that has left drop-head queues past their limits, and whose locks it has. Nobody sees
// them so, since it drops their oldest messages before it commits. It returns its own changes.
func (r *reading) dropHeads(p *pg.Pipeline, queues []*rules.Queue, most int) (rules.Changes, error) {
	most = min(most, extraDrops)
	ids := column(queues, func(q **rules.Queue) int64 { return (*q).ID })
	wants, glimpses := make([]int, len(queues)), make([][]rules.Glimpse, len(queues))
	for i, q := range queues {
		if wants[i] = int(min(q.Surplus(), int64(most))); wants[i] > 0 {
			glimpseOldest(p, q, wants[i], &glimpses[i])
		}
		most -= wants[i]
	}
	if err := p.Send(); err != nil {
		return rules.Changes{}, err
	}
	drop := rules.Sweep{Event: rules.Drop}
	for i, q := range queues {
		victims, _ := q.Victims(glimpses[i], wants[i])
		drop.Places = append(drop.Places, victims...)
	}
	r.clearState()
	r.readRows(p, drop.Places)
	r.readQueues(p, ids, nil) // after the rows, since a claim that had one of them may have made room
	r.readTime(p)
	if err := p.Send(); err != nil {
		return rules.Changes{}, err
	}
	decision := rules.NewStep(r.state)
	decision.Apply(drop)
	for _, id := range ids {
		decision.Apply(rules.Trim{QueueID: id})
	}
	changes := decision.Changes()
	r.write(p, changes, &bodies{})
	return changes, nil
}

// mostCounted bounds the messages of each lane that Excess looks at.
const mostCounted = 50_000

// Excess tells how many messages a queue would have to drop to be within the limits of its settings.
func (e *Engine) Excess(ctx context.Context, queue model.Queue) (int64, error) {
	q := &rules.Queue{ID: queue.ID, Settings: queue.Settings, Totals: queue.Totals}
	var glimpses []rules.Glimpse
	err := e.db.Look(ctx, func(p *pg.Pipeline) error {
		if !q.Settings.Holds(0, q.Totals.Bytes) { // or else their number tells
			glimpseOldest(p, q, mostCounted, &glimpses)
		}
		return nil
	})
	victims, more := q.Victims(glimpses, mostCounted)
	return int64(len(victims)) + more, err
}

// Trim drops messages until a drop-head queue is within its limits, beginning with those that can never fit.
func (e *Engine) Trim(ctx context.Context, vhost model.VhostRef, queue model.Queue) error {
	if !queue.Settings.Holds(0, queue.Totals.Bytes) {
		q := &rules.Queue{Settings: queue.Settings}
		err := e.scan(ctx, queue.ID, []model.State{model.Ready, model.Delayed}, func(glimpses []rules.Glimpse) error {
			_, err := e.sweep(vhost, rules.Drop, slices.DeleteFunc(glimpses, func(g rules.Glimpse) bool { return !q.IsOversize(g.Size) }))
			return err
		})
		if err != nil {
			return err
		}
	}
	for {
		if outcome, err := e.Do(vhost, rules.Trim{QueueID: queue.ID}); err != nil || outcome.Done == 0 {
			return err
		}
	}
}
