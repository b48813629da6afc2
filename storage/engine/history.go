package engine

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// mostForgotten is how many done messages one part erases. It reads none of them, and holds no queue's lock.
const mostForgotten = 5 * partRows

// doneSince selects the done messages of the queue $1 that lie above its floor, oldest first.
func doneSince(condition string) string {
	return ` FROM warren.done WHERE -queue_id = -$1::bigint AND finished_at >= (SELECT floor FROM warren.histories WHERE queue_id = $1) ` + condition + ` ORDER BY finished_at`
}

// ForgetHistory erases a part of what one of a task's queues has retained for long enough, and tells whether there may be more.
func (e *Engine) ForgetHistory(ctx context.Context, task *Task) (more bool, err error) {
	id := task.QueueIDs[0]
	if more, err = e.forget(ctx, id); err != nil {
		return false, err
	}
	if task.QueueIDs = task.QueueIDs[1:]; more {
		task.QueueIDs = append(task.QueueIDs, id)
	}
	return len(task.QueueIDs) > 0, nil
}

// CutHistory does at once what upkeep would soon do for a queue.
func (e *Engine) CutHistory(ctx context.Context, queueID int64) (err error) {
	for more := true; more && err == nil; {
		more, err = e.forget(ctx, queueID)
	}
	return err
}

func (e *Engine) forget(ctx context.Context, queueID int64) (more bool, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		var (
			horizon time.Time
			changes rules.Changes
		)
		r := newReading(0, 0)
		// A change to retain_ms takes this lock too. The slot comes first, as in warren.lock.
		p.Add(`SELECT warren.horizon() FROM warren.histories WHERE (SELECT warren.own_slot()) > 0 AND queue_id = $1 FOR NO KEY UPDATE`, queueID).Into(&horizon)
		r.readTime(p)
		p.Add(`
			DELETE FROM warren.done WHERE ctid = ANY (ARRAY(SELECT ctid`+
			doneSince(`AND finished_at <= (SELECT now() - warren.ms(coalesce(retain_ms, 0)) FROM warren.queues WHERE id = $1)`)+` LIMIT $2 FOR UPDATE))
			RETURNING (message).body_id, (message).headers_id`, queueID, mostForgotten,
		).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			changes.Acked = append(changes.Acked, &rules.Row{Message: &model.Message{BodyID: decodeInt(raw[0]), HeadersID: decodeInt(raw[1])}})
			return nil
		})
		if err := p.Send(); err != nil {
			return err
		}
		if more = len(changes.Acked) == mostForgotten; changes.Acked != nil {
			changes.Tallies = map[int64]*rules.Tally{queueID: {Totals: model.Totals{Done: -int64(len(changes.Acked))}}}
		}
		r.write(p, changes, &bodies{})
		// Messages may overstay by a hundredth of their time, so that a busy queue's go in batches. A queue that keeps
		// no history any more is still looked at now and then, for what an ack in flight has left.
		p.Add(`
			UPDATE warren.histories h SET (floor, due_at) = (
				SELECT least(oldest, $2), greatest(
					least(oldest, $2) + warren.ms(coalesce(retain_ms, 600000)),
					now() + warren.ms(CASE WHEN $3 THEN 0 ELSE least(greatest(retain_ms / 100, 250), 60000) END))
				FROM warren.queues, (SELECT (SELECT finished_at`+doneSince("")+` LIMIT 1) AS oldest OFFSET 0) first WHERE id = $1)
			WHERE queue_id = $1`, queueID, horizon, more)
		p.SkipFlush()
		return nil
	})
	return more, err
}
