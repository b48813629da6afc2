package engine

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

func (e *Engine) sweep(vhost model.VhostRef, event rules.Event, glimpses []rules.Glimpse) (done int, err error) {
	if len(glimpses) == 0 {
		return 0, nil
	}
	outcome, err := e.Do(vhost, rules.Sweep{Event: event, Places: column(glimpses, func(g *rules.Glimpse) model.Place { return g.Place })})
	return outcome.Done, err
}

// Purge discards the messages that are in the given states when it starts. A caller that goes away does not stop it.
func (e *Engine) Purge(ctx context.Context, vhost model.VhostRef, queueID int64, states []model.State) (purged int64, err error) {
	// The blocked ones go first, so that none is promoted in vain, and again last, for any that an ack promoted under our hands.
	if i := slices.Index(states, model.Blocked); i >= 0 {
		states = slices.Concat([]model.State{model.Blocked}, states[:i], states[i+1:], []model.State{model.Blocked})
	}
	err = e.scan(context.WithoutCancel(ctx), queueID, states, func(glimpses []rules.Glimpse) error {
		done, err := e.sweep(vhost, rules.Purge, glimpses)
		purged += int64(done)
		return err
	})
	if purged > 0 {
		err = model.Interrupted(err)
	}
	return purged, err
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
				CASE WHEN t.blocked > 0 THEN 'blocked' END, CASE WHEN t.delayed > 0 THEN 'delayed' END, CASE WHEN t.dead > 0 THEN 'dead' END], NULL),
				t.line_floor
			FROM (SELECT subject_id FROM warren.tombstones WHERE due_at BETWEEN $1 AND now() ORDER BY due_at LIMIT 100) due, warren.totals(subject_id) t`, task.First),
			&buried, func(row pgx.Row) (t tombstone, err error) {
				err = row.Scan(&t.id, &t.held, &t.lineFloor)
				return t, err
			})
		return nil
	})
	var (
		glimpses     []rules.Glimpse
		begun, empty []int64
	)
	for _, t := range buried {
		if err != nil || len(glimpses) >= partRows {
			break
		}
		before := len(glimpses)
		for i := 0; i < len(t.held) && err == nil && len(glimpses) < partRows; i++ {
			var some []rules.Glimpse
			some, _, err = e.glimpse(ctx, model.Place{State: t.held[i], QueueID: t.id}, math.MaxInt64)
			glimpses = append(glimpses, some...)
		}
		hasLines := false
		if len(glimpses) == before && t.lineFloor != 0 && err == nil {
			hasLines, err = e.reapLines(ctx, t.id)
		}
		if len(glimpses) > before || hasLines {
			begun = append(begun, t.id)
		} else {
			empty = append(empty, t.id)
		}
	}
	if err == nil {
		_, err = e.sweep(model.VhostRef{}, rules.Purge, glimpses)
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
