package engine

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// Posted is a message that was published from SQL and is yet to be routed.
type Posted struct {
	model.Place
	Role, Exchange, RoutingKey, MessageID, OrderingKey string
	// Held says that an earlier message with its ordering key is being kept, and was not read with it.
	Held bool
	// Options is a JSON object of the other message fields.
	Options     []byte
	IsJSON      bool
	Body        []byte
	PublishedAt time.Time
}

// Kept is a message from SQL that has been refused.
type Kept struct {
	Posted
	RetryAt   time.Time
	LastError *string
}

const postedColumns = `id, role_name, exchange, routing_key, message_id, options, is_json, body, published_at, coalesce(ordering_key, '')`

func scanPosted(row pgx.Row, more ...any) (m Posted, err error) {
	m.State = model.Posted
	err = row.Scan(append([]any{&m.Position, &m.Role, &m.Exchange, &m.RoutingKey, &m.MessageID, &m.Options, &m.IsJSON, &m.Body, &m.PublishedAt, &m.OrderingKey}, more...)...)
	return m, err
}

// bytesBefore sums the rows of warren.outbox that come before each.
const bytesBefore = `coalesce(sum(octet_length(body) + octet_length(options)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)`

// keptWith is true of the kept messages of the vhost $1 that have an ordering key.
func keptWith(key string) string {
	return `retry_at IS NOT NULL AND ordering_key IS NOT NULL AND vhost_id::text || ' ' || ordering_key = $1::integer::text || ' ' || ` + key
}

// Posted reads a part of a task of NewPosts or RefusedPosts, without locking it, and moves the task on.
func (e *Engine) Posted(ctx context.Context, task *Task) (posted []Posted, err error) {
	selection, args := `retry_at BETWEEN $4 AND $5 ORDER BY retry_at, id`, []any{task.First, task.Last}
	if task.Chore == NewPosts {
		// A transaction that has committed since the survey may have lower ids, which must not be overtaken.
		selection = `retry_at IS NULL AND id >= least($4, (SELECT min(id) FROM warren.posted_since($5::text::pg_snapshot) WHERE (vhost_id = $1) IS TRUE))
			ORDER BY vhost_id, id`
		args = []any{task.FirstID, task.Seen}
	}
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(`
			SELECT `+postedColumns+`, coalesce((
				SELECT id FROM warren.outbox WHERE weighed.ordering_key IS NOT NULL AND `+keptWith("weighed.ordering_key")+` AND id < weighed.id
				ORDER BY id DESC LIMIT 1), 0)
			FROM (SELECT *, `+bytesBefore+` AS before
			      FROM (SELECT * FROM warren.outbox WHERE vhost_id = $1 AND `+selection+` LIMIT $2) first) weighed
			WHERE before < $3 ORDER BY id`, append([]any{task.Vhost.ID, partRows, StepBytes}, args...)...),
			&posted, func(row pgx.Row) (Posted, error) {
				var keptBefore int64
				m, err := scanPosted(row, &keptBefore)
				m.Held = keptBefore != 0 && !slices.ContainsFunc(posted, func(other Posted) bool { return other.Position == keptBefore })
				return m, err
			})
		return nil
	})
	if err == nil && posted != nil {
		task.FirstID = posted[0].Position
	}
	return posted, err
}

// Postpone sets refused messages aside, with the reasons. Those of a deleted vhost go with it.
func (e *Engine) Postpone(ctx context.Context, ids []int64, reasons []string) error {
	return e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`DELETE FROM warren.outbox o WHERE id = ANY ($1) AND (SELECT v.id FROM warren.vhosts v WHERE v.id = o.vhost_id) IS NULL`, ids)
		p.Add(`UPDATE warren.outbox SET retry_at = `+pg.RetryAt("published_at")+`, last_error = ($2::text[])[array_position($1, id)]
			WHERE id = ANY ($1)`, ids, reasons)
		return nil
	})
}

// Kept lists up to "most" of a vhost's kept messages, after an id, and tells whether there are more.
func (e *Engine) Kept(ctx context.Context, vhost string, after int64, most int) (kept []Kept, more bool, err error) {
	err = e.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		pg.Collect(p.Add(`
			SELECT `+postedColumns+`, retry_at, last_error, total > n FROM (
				SELECT *, `+bytesBefore+` AS before, row_number() OVER () AS n, count(*) OVER () AS total
				FROM (SELECT * FROM warren.outbox WHERE id > $2 AND (vhost_id = `+pg.VhostID("$1")+` AND num_nulls(retry_at) = 0) IS TRUE
				      ORDER BY id LIMIT $3 + 1) first) weighed
			WHERE n <= $3 AND before < $4`, vhost, after, most, StepBytes),
			&kept, func(row pgx.Row) (k Kept, err error) {
				k.Posted, err = scanPosted(row, &k.RetryAt, &k.LastError, &more)
				return k, err
			})
	})
	return kept, more, err
}

// DiscardKept deletes those of the messages that a vhost is keeping, and returns the ordering key of each.
func (e *Engine) DiscardKept(ctx context.Context, vhostID int32, ids []int64) (keys []string, err error) {
	err = e.db.Pipe(ctx, func(p *pg.Pipeline) error {
		p.Add(`
			WITH discarded AS (
				DELETE FROM warren.outbox WHERE id = ANY ($2) AND (vhost_id = $1 AND num_nulls(retry_at) = 0) IS TRUE RETURNING coalesce(ordering_key, ''))
			SELECT ARRAY(TABLE discarded)`, vhostID, ids).Into(&keys)
		if err := p.Send(); err != nil || len(keys) == 0 {
			return err
		}
		p.Add(`SELECT warren.record('outbox.discard', name, name) FROM warren.vhosts WHERE id = $1`, vhostID)
		return nil
	})
	return keys, err
}

// Hasten has the first kept messages of these ordering keys tried again now: one of each, or else up to a part in all.
func (e *Engine) Hasten(ctx context.Context, vhostID int32, keys []string, firstOnly bool) error {
	each := max(1, partRows/len(keys))
	if firstOnly {
		each = 1
	}
	return e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		p.Add(`
			UPDATE warren.outbox SET retry_at = now() WHERE (retry_at > now()) IS TRUE AND id = ANY (ARRAY(
				SELECT k.id FROM unnest($2::text[]) AS wanted, LATERAL (SELECT id FROM warren.outbox WHERE `+keptWith("wanted")+` ORDER BY id LIMIT $3) k))`,
			vhostID, keys, each)
		return nil
	})
}

// LimitPosts sets the largest payload and headers that a publish from SQL may have.
func (e *Engine) LimitPosts(ctx context.Context, payloadBytes, headersBytes int64) error {
	return e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`UPDATE warren.limits SET (payload_bytes, headers_bytes) = ($1, $2) WHERE (payload_bytes, headers_bytes) <> ($1, $2)`, payloadBytes, headersBytes)
		return nil
	})
}
