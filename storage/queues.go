package storage

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

const (
	// settingColumns have the JSON names of model.QueueSettings. The first five never change.
	settingColumns  = `durable, exclusive, auto_delete, single_active_consumer, max_priority, ` + editableColumns
	editableColumns = `lease_ms, expires_ms, message_ttl_ms, max_length, max_bytes, overflow, max_deliveries, retry_backoff,
		dead_letter_exchange, dead_letter_routing_key`

	refColumns   = `q.id, q.vhost_id, q.name, coalesce(q.channel_id, 0), coalesce(q.caller, '')`
	selectQueues = `
		SELECT ` + refColumns + `, to_jsonb(q), q.created_at, t.ready, t.leased, t.delayed, t.dead, t.published, t.delivered,
		       (SELECT count(*) FROM warren.consumers WHERE queue_id = q.id),
		       CASE WHEN t.ready > 0 THEN (
		           SELECT greatest(0, 1000 * extract(epoch FROM now() - min(ready_at)))::bigint FROM warren.heads(q.id, q.max_priority)) END
		FROM warren.queues q, warren.totals(q.id) t `
	byName = `WHERE q.vhost_id = (SELECT id FROM warren.vhosts WHERE name = $1) AND q.name = $2`
)

func scanQueue(row pgx.Row) (q model.Queue, err error) {
	t := &q.Totals
	err = row.Scan(&q.ID, &q.VhostID, &q.Name, &q.ChannelID, &q.Caller, &q.Settings, &q.CreatedAt,
		&t.Ready, &t.Unacked, &t.Delayed, &t.Dead, &t.Published, &t.Delivered, &q.Consumers, &q.OldestReadyAgeMs)
	return q, err
}

// CreateQueue creates a queue unless one of its name exists, and returns the one there is.
// The settings have their defaults. An exclusive queue belongs to the channel.
func (s *Store) CreateQueue(ctx context.Context, vhost, name string, settings model.QueueSettings, channelID int64) (queue model.Queue, created bool, err error) {
	var found []model.Queue
	err = s.changeTopology(ctx, vhost, func(p *pipeline, vhostID int32) error {
		if !*settings.Exclusive {
			channelID = 0
		} else if err := lockOpenChannel(p, channelID); err != nil {
			return err
		}
		created = false
		p.add(`
			INSERT INTO warren.queues (vhost_id, name, channel_id, `+settingColumns+`)
			SELECT $1, $2, nullif($3::bigint, 0), `+settingColumns+` FROM jsonb_populate_record(NULL::warren.queues, $4)
			ON CONFLICT DO NOTHING RETURNING true`, vhostID, name, channelID, settings).into(&created)
		collect(p.add(selectQueues+byName, vhost, name), &found, scanQueue)
		return nil
	})
	queue, err = only(found, err, "queue", name)
	return queue, created, err
}

// CreateReplyQueue creates a queue that only the caller may read. It lasts for the wait and then until it
// has been unused for expiresMs. No binding can lead to it, so the vhost's routing is not touched.
func (s *Store) CreateReplyQueue(ctx context.Context, vhost, name, caller string, expiresMs int64) (model.QueueRef, error) {
	ref := model.QueueRef{Name: name, Caller: caller}
	err := s.inVhost(ctx, vhost, func(p *pipeline) {
		p.skipFlush() // the publish that follows flushes this too
		p.add(`INSERT INTO warren.queues (vhost_id, name, caller, expires_ms) SELECT id, $2, $3, $4 FROM warren.vhosts WHERE name = $1 FOR KEY SHARE
			RETURNING id, vhost_id`, vhost, name, caller, expiresMs).into(&ref.ID, &ref.VhostID)
	})
	return ref, err
}

// DeleteReplyQueue deletes a reply queue. If a crash undoes that, the queue expires.
func (s *Store) DeleteReplyQueue(ctx context.Context, id int64) error {
	return s.look(ctx, func(p *pipeline) error {
		p.skipFlush()
		p.add(`DELETE FROM warren.queues WHERE id = $1`, id)
		return nil
	})
}

// Queue finds a queue by name.
func (s *Store) Queue(ctx context.Context, vhost, name string) (model.Queue, error) {
	var found []model.Queue
	err := s.inVhost(ctx, vhost, func(p *pipeline) { collect(p.add(selectQueues+byName, vhost, name), &found, scanQueue) })
	return only(found, err, "queue", name)
}

// QueueRefs returns, by name, those of the named queues that exist.
func (s *Store) QueueRefs(ctx context.Context, vhost string, names []string) (refs map[string]model.QueueRef, err error) {
	err = s.inVhost(ctx, vhost, func(p *pipeline) {
		refs = make(map[string]model.QueueRef, len(names))
		p.add(`SELECT `+refColumns+` FROM unnest($2::text[]) AS wanted,
			LATERAL (SELECT * FROM warren.queues WHERE vhost_id = `+vhostID("$1")+` AND name = wanted LIMIT 1) q`, vhost, names,
		).each(func(rows pgx.Rows) error {
			var ref model.QueueRef
			err := rows.Scan(&ref.ID, &ref.VhostID, &ref.Name, &ref.ChannelID, &ref.Caller)
			refs[ref.Name] = ref
			return err
		})
	})
	return refs, err
}

// KeepQueue treats a queue as newly declared, so that it is not deleted for having been unused or left by its consumers.
func (s *Store) KeepQueue(ctx context.Context, id int64) (exists bool, err error) {
	err = s.pipe(ctx, func(p *pipeline) error {
		p.add(`
			UPDATE warren.queues q SET expires_at = greatest(expires_at, now() + warren.ms(expires_ms)),
				orphaned_until = CASE WHEN exclusive AND (SELECT id FROM warren.channels c WHERE c.id = q.channel_id) IS NULL THEN orphaned_until END
			WHERE id = $1 RETURNING true`, id).into(&exists)
		return nil
	})
	return exists, err
}

// NoteRefill gives the consumers of a queue that expires its whole time, for messages that are about to be made ready.
func (s *Store) NoteRefill(ctx context.Context, id int64) error {
	return s.look(ctx, func(p *pipeline) error {
		p.skipFlush() // a restart renews every queue anyway
		p.add(`SELECT warren.note_refill($1)`, []int64{id})
		return nil
	})
}

// Queues lists a vhost's queues by name, without reply queues.
func (s *Store) Queues(ctx context.Context, vhost string, page model.Page) (queues []model.Queue, err error) {
	err = s.inVhost(ctx, vhost, func(p *pipeline) {
		collect(p.add(selectQueues+`WHERE q.vhost_id = `+vhostID("$4")+` AND q.caller IS NULL AND `+onPage("q.name")+`
			ORDER BY q.name LIMIT $3`, page.After, page.Prefix, page.Limit, vhost), &queues, scanQueue)
	})
	return queues, err
}

// lockQueue reads a queue under its locks, so that nothing enters it and nobody subscribes.
func lockQueue(p *pipeline, vhost, name string) (model.Queue, error) {
	var found []model.Queue
	p.add(`SELECT warren.lock(3, ARRAY[q.id]) FROM warren.queues q `+byName, vhost, name)
	p.add(`SELECT FROM warren.queues q `+byName+` FOR UPDATE`, vhost, name)
	collect(p.add(selectQueues+byName, vhost, name), &found, scanQueue)
	err := p.send()
	return only(found, err, "queue", name)
}

// chunk is how many messages one transaction removes, so that none holds its locks for long.
const chunk = 5000

// DeleteQueue deletes a queue that passes the check, if it exists. Upkeep removes its messages.
func (s *Store) DeleteQueue(ctx context.Context, vhost, name string, check func(model.Queue) error) (wakes Wakes, err error) {
	err = s.changeTopology(ctx, vhost, func(p *pipeline, _ int32) error {
		queue, err := lockQueue(p, vhost, name)
		if missing, ok := errors.AsType[*model.Error](err); ok && missing.Code == model.NotFound {
			return nil
		} else if err != nil {
			return err
		}
		wakes = Wakes{queue.ID}
		p.add(`DELETE FROM warren.queues WHERE id = $1`, queue.ID)
		return check(queue)
	})
	return wakes, err
}

// Purge discards the messages that are in the given states when it starts.
func (s *Store) Purge(ctx context.Context, queueID int64, states []model.State) (purged int64, err error) {
	upTo, err := s.LastPosition(ctx)
	for _, state := range states {
		for discarded := chunk; err == nil && discarded == chunk; purged += int64(discarded) {
			err = s.pipe(ctx, func(p *pipeline) error {
				p.add(`SELECT discarded FROM warren.discard($1, $2, $3, $4)`, queueID, string(state), upTo, chunk).into(&discarded)
				return nil
			})
		}
	}
	if purged > 0 && model.CodeOf(err) == model.Unavailable {
		err = Interrupted(err)
	}
	return purged, err
}

// Interrupted reports that work done in several transactions failed after the first.
func Interrupted(cause error) error {
	return &model.Error{Code: model.OutcomeUnknown, Cause: cause, Detail: "The database went away part of the way through. Repeat the request."}
}

// LastPosition is at or above the position of every message stored so far, and below that of any later one.
func (s *Store) LastPosition(ctx context.Context) (position int64, err error) {
	err = s.query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT last_value FROM warren.positions`).Scan(&position)
	})
	return position, err
}
