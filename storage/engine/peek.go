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

// listing selects the messages of the queue $1 in a state that meet a condition, in order and without a lock. It takes up
// to $4 of them, from after the lane $2 and the position $3, and up to the position $5. If there is such an end, the blocked
// messages come with those that have been promoted, at the positions where they joined: see wasThere.
func listing(state model.State, condition string) string {
	part := func(offset string) string {
		return `('x' || encode(substr(lease, ` + offset + `, 8), 'hex'))::bit(64)::bigint`
	}
	const byPosition = `queue_id = $1 AND position > $3 AND position <= $5 AND `
	return `(` + map[model.State]string{
		model.Ready: `
			SELECT l.lane, r.* FROM warren.lanes($1) l, LATERAL (
				SELECT position, position, 0::bigint, deliveries, NULL::timestamptz, joined, message FROM warren.ready
				WHERE queue_id = $1 AND lane = l.lane AND position BETWEEN greatest(l.floor, CASE l.lane WHEN $2 THEN $3::bigint + 1 END) AND $5
				  AND ` + condition + ` ORDER BY position LIMIT $4) r
			WHERE l.lane >= $2`,
		model.Blocked: `
			(SELECT 0, position, position AS age, 0::bigint, deliveries, NULL::timestamptz, NULL::bigint, message FROM warren.still_blocked($1, $3)
			 WHERE $2::integer >= 0 AND position <= $5 AND ` + condition + ` ORDER BY position LIMIT $4)
			UNION ALL
			(SELECT lane, position, joined, 0, deliveries, NULL, joined, message FROM warren.promoted($1, $3)
			 WHERE $5 < 9223372036854775807 AND joined <= $5 AND ` + condition + ` ORDER BY joined LIMIT $4)
			ORDER BY age`,
		model.Unacked: `
			SELECT $2::integer, ` + part("9") + `, ` + part("9") + `, ` + part("17") + `, deliveries, deadline, joined, message FROM warren.leased
			WHERE lease > int8send($1) || int8send($3::bigint + 1) AND lease <= int8send($1) || int8send($5) || int8send(-1)
			  AND ` + condition + ` ORDER BY lease`,
		model.Delayed: `
			SELECT $2::integer, position, position, 0::bigint, deliveries, due_at, joined, message FROM warren.delayed
			WHERE ` + byPosition + condition + ` ORDER BY position`,
		model.Dead: `
			SELECT $2::integer, position, position, 0::bigint, deliveries, NULL::timestamptz, NULL::bigint, message FROM warren.dead
			WHERE ` + byPosition + condition + ` ORDER BY position`,
	}[state] + ` LIMIT $4) listed (lane, position, cursor, secret, deliveries, until, joined, message)`
}

// listed gives the place of a message in a listing that began after a place, and the place after which the listing goes on.
func listed(after model.Place, lane int32, position, cursor int64) (place, next model.Place) {
	place, next = after, after
	if place.Lane, place.Position, next.Position = lane, position, cursor; after.State != model.Blocked {
		next.Lane = lane
	} else if lane > 0 {
		place.State = model.Ready
	}
	return place, next
}

// wasThere tells whether a listed message was in the listing's state when its queue's last position was upTo.
func wasThere(place model.Place, state model.State, upTo int64) bool {
	return place.State == state || place.Position > upTo
}

// Peek selects messages to look at.
type Peek struct {
	// After has the queue and the state, and the lane and position that come before the first message.
	After model.Place
	Limit int
	// UpTo leaves out messages that arrived after this position. Nil leaves out none.
	UpTo *int64
	// IDs leaves out messages with other ids. Nil leaves out none.
	IDs []string
	// Whole asks for large bodies and headers too.
	Whole bool
	// RoomBytes bounds the weight of all but the first.
	RoomBytes int64
}

// Peek reads messages in order and changes nothing. If there are more, next is the After that leads to them.
func (e *Engine) Peek(ctx context.Context, peek Peek) (found []model.Peeked, next *model.Place, err error) {
	upTo := model.Or(peek.UpTo, math.MaxInt64)
	after, condition := peek.After, `($6::text[] IS NULL OR (message).id = ANY ($6))`
	if after.State == model.Ready || after.State == model.Blocked {
		condition += ` AND (expires_at IS NULL OR expires_at > now())`
	}
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		var doubtedUpTo int64
		found, next = nil, nil
		p.Add(`SELECT doubted_up_to FROM warren.queues WHERE id = $1`, after.QueueID).Into(&doubtedUpTo)
		p.Add(`
			SELECT total > n, lane, position, deliveries, until, message, CASE WHEN $7 THEN `+largeBody+` END, CASE WHEN $7 THEN `+largeHeaders+` END,
			       cursor, coalesce(joined, position)
			FROM (
				SELECT *, row_number() OVER so_far AS n, sum((message).weight) OVER so_far AS weight, count(*) OVER () AS total
				FROM `+listing(after.State, condition)+` WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) weighed
			WHERE n < $4 AND (n = 1 OR weight <= $8)`,
			after.QueueID, after.Lane, after.Position, peek.Limit+1, upTo, peek.IDs, peek.Whole, peek.RoomBytes,
		).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			place, following := listed(after, int32(decodeInt(raw[1])), decodeInt(raw[2]), decodeInt(raw[8]))
			if next = nil; raw[0][0] == 1 {
				next = &following
			}
			if !wasThere(place, after.State, upTo) {
				return nil
			}
			f := model.Peeked{Place: place, Count: int(decodeInt(raw[3])), Until: decodeTime(raw[4])}
			earlier := f.Count
			if f.State == model.Unacked || f.State == model.Dead {
				earlier-- // these are shown as they were last delivered
			}
			f.Redelivered = rules.Redelivered(earlier, decodeInt(raw[9]), doubtedUpTo)
			err := decodeMessage(raw[5], raw[6], raw[7], &f.Message)
			found = append(found, f)
			return err
		})
		return nil
	})
	return found, next, err
}

// LastPosition is at or above the position of every message that a queue has, and below that of any later one.
func (e *Engine) LastPosition(ctx context.Context, queueID int64) (position int64, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`SELECT position FROM warren.totals($1)`, queueID).Into(&position)
		return nil
	})
	return position, err
}

// glimpse lists a part of a queue's messages in one state, from after a place. If there may be more, they come after next.
func (e *Engine) glimpse(ctx context.Context, after model.Place, upTo int64) (glimpses []rules.Glimpse, next *model.Place, err error) {
	var last model.Place
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(`SELECT lane, position, cursor, secret, (message).size FROM `+listing(after.State, "true"), after.QueueID, after.Lane, after.Position, partRows, upTo),
			&glimpses, func(row pgx.Row) (rules.Glimpse, error) {
				var (
					g              rules.Glimpse
					cursor, secret int64
				)
				err := row.Scan(&g.Lane, &g.Position, &cursor, &secret, &g.Size)
				g.Place, last = listed(after, g.Lane, g.Position, cursor)
				g.Secret = secret
				return g, err
			})
		return nil
	})
	if len(glimpses) == partRows {
		next = &last
	}
	return slices.DeleteFunc(glimpses, func(g rules.Glimpse) bool { return !wasThere(g.Place, after.State, upTo) }), next, err
}

// scan visits, part by part, the messages that a queue has in these states when it begins.
func (e *Engine) scan(ctx context.Context, queueID int64, states []model.State, visit func([]rules.Glimpse) error) error {
	upTo, err := e.LastPosition(ctx, queueID)
	for _, state := range states {
		for after := (&model.Place{State: state, QueueID: queueID}); err == nil && after != nil; {
			var glimpses []rules.Glimpse
			if glimpses, after, err = e.glimpse(ctx, *after, upTo); err == nil {
				err = visit(glimpses)
			}
		}
	}
	return err
}
