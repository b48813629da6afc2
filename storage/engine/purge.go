package engine

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// Waiting are the states of the messages that wait for a consumer.
var Waiting = []model.State{model.Ready, model.Blocked, model.Delayed}

// PlacesOf says where messages were found.
func PlacesOf(found []model.Peeked) []model.Place {
	return column(found, func(m *model.Peeked) model.Place { return m.Place })
}

// Sweeping applies an event to the messages that it is given.
func (e *Engine) Sweeping(vhost model.VhostRef, event rules.Event) Act {
	return func(found []model.Peeked) (rules.Outcome, error) {
		if len(found) == 0 {
			return rules.Outcome{}, nil
		}
		return e.Do(vhost, rules.Sweep{Event: event, Places: PlacesOf(found)})
	}
}

// sweepAll is an action with no limit on its time.
func (e *Engine) sweepAll(ctx context.Context, selection Selection, act Act) (done int, err error) {
	action := Action{Selection: selection, Act: act, Most: math.MaxInt}
	if action.Walk, err = e.BeginWalk(ctx, selection.QueueID); err == nil {
		err = e.Run(ctx, &action, func() bool { return true })
	}
	return action.Done, err
}

// Purge discards the messages that are in the given states when it starts.
func (e *Engine) Purge(ctx context.Context, vhost model.VhostRef, queue model.QueueRef, states []model.State) (int64, error) {
	audited := e.Audited(ctx, vhost, "messages.purge", queue.Name)
	purged, err := e.sweepAll(ctx, Selection{QueueID: queue.ID, States: states}, func(found []model.Peeked) (rules.Outcome, error) {
		return audited.Do(rules.Sweep{Event: rules.Purge, Places: PlacesOf(found)})
	})
	if purged > 0 {
		err = model.Interrupted(err)
	}
	return int64(purged), err
}

// Reap removes a part of what deleted queues, channels and consumers have left behind, and tells whether there may be more.
// Each is reaped at once, and again two minutes later for what a transaction in flight wrote meanwhile.
func (e *Engine) Reap(ctx context.Context, task *Task) (more bool, err error) {
	type tombstone struct {
		id int64
		// held are the states in which it still has messages.
		held      []model.State
		lineFloor int64
	}
	var buried []tombstone
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(`
			SELECT subject_id, array_remove(ARRAY[
				CASE WHEN t.leased > 0 AND t.position > 0 THEN 'unacked' END, CASE WHEN t.ready > 0 THEN 'ready' END,
				CASE WHEN t.blocked > 0 THEN 'blocked' END, CASE WHEN t.delayed > 0 THEN 'delayed' END, CASE WHEN t.dead > 0 THEN 'dead' END,
				CASE WHEN t.done > 0 THEN 'done' END], NULL), t.line_floor
			FROM (SELECT subject_id FROM warren.tombstones WHERE due_at BETWEEN $1 AND now() ORDER BY due_at LIMIT 100) due, warren.totals(subject_id) t`, task.First),
			&buried, func(row pgx.Row) (t tombstone, err error) {
				err = row.Scan(&t.id, &t.held, &t.lineFloor)
				return t, err
			})
		return nil
	})
	var (
		found        []model.Peeked
		begun, empty []int64
	)
	for _, t := range buried {
		if err != nil || len(found) >= partRows {
			break
		}
		before := len(found)
		if len(t.held) > 0 {
			var some part
			some, err = e.scan(ctx, Selection{QueueID: t.id, States: t.held}, span{upTo: math.MaxInt64, limit: partRows})
			found = append(found, some.found...)
		}
		hasLines := false
		if len(found) == before && t.lineFloor != 0 && err == nil {
			hasLines, err = e.reapLines(ctx, t.id)
		}
		if len(found) > before || hasLines {
			begun = append(begun, t.id)
		} else {
			empty = append(empty, t.id)
		}
	}
	if err == nil {
		_, err = e.Sweeping(model.VhostRef{}, rules.Purge)(found)
	}
	if err != nil || buried == nil {
		return false, err
	}
	return true, e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		// To the back, so that one huge queue does not hold up the rest.
		p.Add(`UPDATE warren.tombstones SET due_at = now() WHERE subject_id = ANY ($1) AND (due_at <= now()) IS TRUE`, begun)
		p.Add(`DELETE FROM warren.lapsed WHERE holder_id = ANY ($1)`, empty)
		p.Add(`
			WITH over AS (DELETE FROM warren.tombstones WHERE subject_id = ANY ($1) AND final AND (due_at <= now()) IS TRUE RETURNING subject_id),
			     uncounted AS (DELETE FROM warren.counters WHERE subject_id = ANY (ARRAY(TABLE over)))
			DELETE FROM warren.locks WHERE subject_id = ANY (ARRAY(TABLE over))`, empty)
		p.Add(`UPDATE warren.tombstones SET final = true, due_at = now() + interval '2 minutes' WHERE subject_id = ANY ($1) AND NOT final`, empty)
		return nil
	})
}

// reapLines deletes some of a deleted queue's lines, and tells whether there may be more.
func (e *Engine) reapLines(ctx context.Context, queueID int64) (more bool, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		p.Add(`
			WITH reaped AS (DELETE FROM warren.lines WHERE ctid = ANY (ARRAY(SELECT ctid`+linesAfter+` ORDER BY version LIMIT $3)) RETURNING 1)
			SELECT count(*) = $3 FROM reaped`, queueID, 0, partRows).Into(&more)
		return nil
	})
	return more, err
}
