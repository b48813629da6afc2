package engine

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// The functions in this file each do a bounded part of a task. They move its First on, and tell whether there may be more.

// dueIn selects a part of a task's rows, whose deadline is in the named column. The test of the queue is in a form that no
// index serves, since any other index would walk over messages that are not due.
func dueIn(table, deadline string) string {
	return ` FROM warren.` + table + ` WHERE ` + deadline + ` BETWEEN $1 AND $2 AND (queue_id = ANY ($3)) IS TRUE ORDER BY ` + deadline
}

// findDue runs a statement that gives a deadline and a state, and then a lease or else a queue, a lane and a position.
func (e *Engine) findDue(ctx context.Context, task *Task, sql string) (places []model.Place, err error) {
	var first time.Time
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		places = nil
		p.Add(sql, task.First, task.Last, task.QueueIDs, partRows).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			if places == nil {
				first = decodeTime(raw[0])
			}
			if state := model.State(raw[1]); state == model.Unacked {
				places = append(places, model.Lease(raw[2]).Place())
			} else {
				places = append(places, model.Place{State: state, QueueID: decodeInt(raw[2]), Lane: int32(decodeInt(raw[3])), Position: decodeInt(raw[4])})
			}
			return nil
		})
		return nil
	})
	if err == nil && places != nil {
		task.First = first
	}
	return places, err
}

// TakeBackLapsed returns messages whose leases have run out.
func (e *Engine) TakeBackLapsed(ctx context.Context, task *Task) (more bool, err error) {
	places, err := e.findDue(ctx, task, `SELECT deadline, 'unacked', lease`+dueIn("leased", "deadline")+` LIMIT $4`)
	if err != nil || places == nil {
		return false, err
	}
	// A single active consumer that lets one lease lapse loses them all.
	others, err := e.findLeases(ctx, `
		SELECT l.lease FROM warren.queues q, LATERAL (SELECT lease FROM warren.leased WHERE holder_id = q.sole_consumer_id OFFSET 0) l
		WHERE q.id = ANY ($1) AND q.single_active_consumer LIMIT $2`, distinct(column(places, func(p *model.Place) int64 { return p.QueueID })), 10*partRows)
	if err == nil {
		_, err = e.Do(task.Vhost, append(rules.Returning(model.Lapse, column(places, (*model.Place).Lease)), rules.Returning(model.Forfeit, others)...))
	}
	return len(places) == partRows, err
}

// Ripen makes delayed messages ready.
func (e *Engine) Ripen(ctx context.Context, task *Task) (more bool, err error) {
	return e.sweepDue(ctx, task, rules.Ripen, `SELECT due_at, 'delayed', queue_id, 0, position`+dueIn("delayed", "due_at")+`, position LIMIT $4`)
}

// Expire lets ready and blocked messages die whose TTL is over.
func (e *Engine) Expire(ctx context.Context, task *Task) (more bool, err error) {
	return e.sweepDue(ctx, task, rules.Expire, `
		(SELECT expires_at, 'ready', queue_id, lane, position, coalesce(joined, position) AS age`+dueIn("ready", "expires_at")+` LIMIT $4)
		UNION ALL (SELECT expires_at, 'blocked', queue_id, 0, position, position`+dueIn("blocked", "expires_at")+`, position LIMIT $4)
		ORDER BY expires_at, age LIMIT $4`)
}

func (e *Engine) sweepDue(ctx context.Context, task *Task, event rules.Event, sql string) (more bool, err error) {
	places, err := e.findDue(ctx, task, sql)
	if err == nil && places != nil {
		_, err = e.Do(task.Vhost, rules.Sweep{Event: event, Places: places})
	}
	return len(places) == partRows, err
}

// ExpireNow does at once what upkeep would soon do for these queues.
func (e *Engine) ExpireNow(ctx context.Context, vhost model.VhostRef, queueIDs []int64) error {
	task := &Task{Vhost: vhost, QueueIDs: queueIDs}
	err := e.db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT now()`).Scan(&task.Last)
	})
	for more := true; more && err == nil; {
		more, err = e.Expire(ctx, task)
	}
	return err
}

// ForgetDedupKeys deletes keys whose windows are over.
func (e *Engine) ForgetDedupKeys(ctx context.Context, task *Task) (more bool, err error) {
	const most = 10 * partRows
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		p.Add(`
			WITH forgotten AS (
				DELETE FROM warren.dedup_keys WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM warren.dedup_keys WHERE expires_at BETWEEN $1 AND now() ORDER BY expires_at LIMIT $2 FOR UPDATE SKIP LOCKED))
				RETURNING expires_at)
			SELECT count(*) = $2, coalesce(min(expires_at), $1) FROM forgotten`, task.First, most).Into(&more, &task.First)
		p.Add(`DELETE FROM warren.dedup_holds WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM warren.dedup_holds WHERE expires_at <= now() LIMIT $1 FOR UPDATE SKIP LOCKED))`, most)
		return nil
	})
	return more, err
}

// DeadLetter is a message that has died and is yet to be routed. A large body stays where it is.
type DeadLetter struct {
	model.Place
	Exchange string
	// RoutingKey is nil to keep the message's own.
	RoutingKey *string
	Message    model.Message
}

// DeadLetters reads a vhost's oldest dead letters, without locking them.
func (e *Engine) DeadLetters(ctx context.Context, task *Task) (letters []DeadLetter, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		letters = nil
		p.Add(`
			SELECT due_at, queue_id, position, exchange, routing_key, message, `+largeHeaders+` FROM (
				SELECT *, sum(pg_column_size(message) + coalesce((SELECT octet_length(body) FROM warren.bodies WHERE id = (message).headers_id), 0))
				          OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
				FROM (SELECT * FROM warren.dead_letters WHERE due_at BETWEEN $1 AND $2 AND vhost_id = $3 ORDER BY due_at, position LIMIT $4) oldest) weighed
			WHERE coalesce(before, 0) < $5`, task.First, task.Last, task.Vhost.ID, partRows, StepBytes,
		).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			l := DeadLetter{Place: model.Place{State: model.DeadLetter, QueueID: decodeInt(raw[1]), Position: decodeInt(raw[2])}, Exchange: string(raw[3])}
			if raw[4] != nil {
				l.RoutingKey = new(string(raw[4]))
			}
			if letters == nil {
				task.First = decodeTime(raw[0])
			}
			err := decodeMessage(raw[5], nil, raw[6], &l.Message)
			letters = append(letters, l)
			return err
		})
		return nil
	})
	return letters, err
}
