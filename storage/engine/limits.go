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
// lane, the oldest that are or were blocked, and the first delayed ones both by priority and by age.
func glimpseOldest(p *pg.Pipeline, q *rules.Queue, most int, glimpses *[]rules.Glimpse) {
	const priority = `coalesce((message).priority, 0)`
	pg.Collect(p.Add(`
		SELECT state, lane, position, coalesce(joined, position), `+priority+`, (message).size FROM (
			SELECT 'ready' AS state, r.* FROM warren.lanes($1) l, LATERAL (
				SELECT lane, position, joined, message FROM warren.ready
				WHERE queue_id = $1 AND lane = l.lane AND position >= l.floor ORDER BY position LIMIT $2) r
			UNION ALL
			(SELECT 'ready', lane, position, joined, message FROM warren.promoted($1, 0) ORDER BY joined LIMIT $2)
			UNION ALL
			(SELECT 'blocked', 0, position, NULL, message FROM warren.still_blocked($1, 0) ORDER BY position LIMIT $2)
			UNION ALL
			(SELECT 'delayed', 0, position, joined, message FROM warren.delayed
			 WHERE $3 AND $4 AND queue_id = $1 AND `+priority+` < 32 ORDER BY `+priority+`, position LIMIT $2)
			UNION ALL
			(SELECT 'delayed', 0, position, joined, message FROM warren.delayed WHERE $3 AND queue_id = $1 ORDER BY position LIMIT $2)) oldest`,
		q.ID, most, q.Totals.Delayed > 0, q.Settings.MaxPriority != nil,
	), glimpses, func(row pgx.Row) (g rules.Glimpse, err error) {
		g.QueueID = q.ID
		err = row.Scan(&g.State, &g.Lane, &g.Position, &g.Age, &g.Priority, &g.Size)
		return g, err
	})
}

// findVictims chooses up to "most" messages to drop from drop-head queues that are past their limits.
func findVictims(p *pg.Pipeline, queues []*rules.Queue, most int) (places []model.Place, err error) {
	most = min(most, extraDrops)
	wants, glimpses := make([]int, len(queues)), make([][]rules.Glimpse, len(queues))
	for i, q := range queues {
		if wants[i] = int(min(q.Surplus(), int64(most))); wants[i] > 0 {
			glimpseOldest(p, q, wants[i], &glimpses[i])
		}
		most -= wants[i]
	}
	if err := p.Send(); err != nil {
		return nil, err
	}
	for i, q := range queues {
		victims, _ := q.Victims(glimpses[i], wants[i])
		places = append(places, victims...)
	}
	return places, nil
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
		_, err := e.sweepAll(ctx, Selection{QueueID: queue.ID, States: Waiting}, func(found []model.Peeked) (rules.Outcome, error) {
			return e.Sweeping(vhost, rules.Drop)(slices.DeleteFunc(slices.Clone(found), func(m model.Peeked) bool { return !q.IsOversize(m.Size) }))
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
