package engine

import (
	"cmp"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// table says how the messages in one state are stored.
type table struct {
	state model.State
	name  string
	// key finds the row at the place k.
	key string
	// columns are those of a rules.Row: deliveries, until, expires_at, holder_id, joined, born and message.
	columns string
	// values make a row out of a copy c. See selectCopies.
	values string
}

const (
	atPosition = `queue_id = k.queue_id AND position = k.position`
	timeless   = `NULL::timestamptz, NULL::timestamptz, NULL::bigint`
	// unrouted are the columns of what is no warren.message yet.
	unrouted = `0, ` + timeless + `, NULL::bigint, NULL::bigint, NULL::warren.message`
	// leasePosition is the position in a row of warren.leased.
	leasePosition = `('x' || encode(substr(lease, 9, 8), 'hex'))::bit(64)::bigint`
	// delayedJoined covers the rows of schema version 6, where only its deliveries show that a message was returned.
	delayedJoined = `coalesce(joined, CASE WHEN deliveries > 0 THEN position END)`
)

// leaseOf is the lease of the place with an alias.
func leaseOf(alias string) string {
	return `int8send(` + alias + `.queue_id) || int8send(` + alias + `.position) || int8send(` + alias + `.secret)`
}

var tables = []table{
	{model.Unacked, "warren.leased", `lease = ` + leaseOf("k"), `deliveries, deadline, expires_at, holder_id, joined, born, message`,
		`queue_id, holder_id, until, expires_at, deliveries, ` + leaseOf("c") + `, message, joined, born`},
	{model.Ready, "warren.ready", atPosition + ` AND lane = k.lane`, `deliveries, ready_at, expires_at, NULL::bigint, joined, born, message`,
		`queue_id, position, until, expires_at, lane, deliveries, message, joined, born`},
	{model.Blocked, "warren.blocked", atPosition, `deliveries, ready_at, expires_at, NULL::bigint, NULL::bigint, born, message`,
		`queue_id, position, until, expires_at, deliveries, warren.line(queue_id, (message).ordering_key), message, born`},
	{model.Delayed, "warren.delayed", atPosition, `deliveries, due_at, expires_at, NULL::bigint, ` + delayedJoined + `, born, message`,
		`queue_id, position, until, expires_at, deliveries, message, joined, born`},
	{model.Dead, "warren.dead", atPosition, `deliveries, ` + timeless + `, NULL::bigint, born, message`,
		`queue_id, position, deliveries, message, born`},
	{model.Done, "warren.done", atPosition, `deliveries, ` + timeless + `, NULL::bigint, born, message`,
		`queue_id, position, until, deliveries, ($14::integer[])[n], message, born`},
	{model.DeadLetter, "warren.dead_letters", `position = k.position`, `deliveries, ` + timeless + `, joined, born, message`,
		`nextval('warren.row_ids'), now(), queue_id, $14, deliveries, ($15::jsonb -> queue_id::text ->> 0), ($15::jsonb -> queue_id::text ->> 1),
		 message, joined, born`},
	{model.Posted, "warren.outbox", `id = k.position`, unrouted, ``},
	{model.Scheduled, "warren.schedules", `version = k.position`, unrouted, ``},
}

// readRows locks the messages at these places, and reads as many as fit in a step. A row that a claim has is waited
// for, since the claim may not take it.
func (r *reading) readRows(p *pg.Pipeline, places []model.Place) {
	for _, t := range tables {
		var wanted []model.Place
		for _, place := range places {
			if place.State == t.state {
				wanted = append(wanted, place)
			}
		}
		if wanted == nil {
			continue
		}
		p.Add(`
			SELECT k.n, r.ctid, deliveries, until, expires_at, holder_id, (SELECT NOT auto_ack FROM warren.consumers WHERE id = holder_id),
			       pg_column_size(message), CASE WHEN k.n = min(k.n) OVER so_far OR sum(pg_column_size(message)) OVER so_far <= $5 THEN message END,
			       joined, born
			FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS k (queue_id, lane, position, secret, n),
			LATERAL (SELECT ctid, `+t.columns+` FROM `+t.name+` WHERE `+t.key+` LIMIT 1 FOR UPDATE) r (ctid, deliveries, until, expires_at, holder_id, joined, born, message)
			WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)`,
			column(wanted, func(p *model.Place) int64 { return p.QueueID }), column(wanted, func(p *model.Place) int32 { return p.Lane }),
			column(wanted, func(p *model.Place) int64 { return p.Position }), column(wanted, func(p *model.Place) int64 { return p.Secret }),
			rules.MostReadBytes,
		).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			row := &rules.Row{
				Place: wanted[decodeInt(raw[0])-1], Address: decodeAddress(raw[1]), Deliveries: int(decodeInt(raw[2])), Until: decodeTime(raw[3]),
				ExpiresAt: decodeTime(raw[4]), Holder: decodeInt(raw[5]), KeepsSlot: raw[6] != nil && raw[6][0] == 1, Bytes: int(decodeInt(raw[7])),
				Joined: decodeInt(raw[9]), Born: decodeInt(raw[10]),
			}
			if r.state.Rows[row.Place] == nil { // two commands may name it
				r.state.Rows[row.Place] = row
			}
			if raw[8] == nil && t.columns != unrouted {
				return nil
			}
			if row.Message = new(model.Message); raw[8] == nil {
				return nil
			}
			return decodeMessage(raw[8], nil, nil, row.Message)
		})
	}
}

const (
	// mostHeads bounds the ready messages that one step locks. A claim that is left out gets another step.
	mostHeads = StepBytes / rowBytes

	largeBody    = `(SELECT body FROM warren.bodies WHERE id = (message).body_id)`
	largeHeaders = `(SELECT body FROM warren.bodies WHERE id = (message).headers_id)`

	// isGated is model.QueueSettings.IsGated.
	isGated = `(paused OR single_active_consumer OR max_unacked IS NOT NULL OR rate_limit IS NOT NULL)`

	// selectHeads locks the first $2[n] ready messages of the queue $1[n], provided that its sole consumer is $3[n], and that
	// it is not gated unless $7[n] knows so. It passes over those that expired before the takers came, $4[n] ms ago, and leaves
	// them to upkeep. It reads them for as long as their weight stays within $5, except that $6 lets the very first through.
	selectHeads = `
		SELECT n, ctid, lane, position, deliveries, ready_at, expires_at, CASE WHEN fits THEN message END,
		       CASE WHEN fits AND (message).body_id IS NOT NULL THEN ` + largeBody + ` END,
		       CASE WHEN fits AND (message).headers_id IS NOT NULL THEN ` + largeHeaders + ` END, joined, born
		FROM (
			SELECT a.n, r.*, sum((message).weight) OVER so_far <= $5 OR $6 AND row_number() OVER so_far = 1 AS fits
			FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::integer[], $7::boolean[])
			     WITH ORDINALITY AS a (queue_id, want, sole_id, waited_ms, gated, n),
			LATERAL (
				SELECT r.* FROM warren.lanes(a.queue_id) l, LATERAL (
					SELECT ctid, lane, position, deliveries, ready_at, expires_at, message, joined, born FROM warren.ready
					WHERE queue_id = a.queue_id AND lane = l.lane AND position >= l.floor
					  AND (expires_at IS NULL OR expires_at > now() - warren.ms(a.waited_ms))
					ORDER BY position LIMIT a.want FOR UPDATE SKIP LOCKED) r
				WHERE (SELECT coalesce(sole_consumer_id, 0) = a.sole_id AND (a.gated OR NOT ` + isGated + `) FROM warren.queues WHERE id = a.queue_id)
				LIMIT a.want) r
			WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) weighed`
)

// readHeads finds the messages that claims may take. If the state has been read, it asks for no more than they can.
func (r *reading) readHeads(p *pg.Pipeline, claims []*rules.Claim, stateKnown bool) {
	var (
		asked         []*rules.Claim
		ids, soles    []int64
		wants, waited []int32
		gated         []bool
	)
	for _, claim := range claims {
		want, sole, knownGated := claim.Want(), int64(0), false
		if stateKnown {
			q := r.state.Queues[claim.QueueID]
			if claim.Exhausted = q == nil || q.Totals.Ready == 0; claim.Exhausted {
				continue
			}
			want, sole, knownGated = r.state.Demand(claim), q.SoleConsumer, q.Settings.IsGated()
		}
		if want == 0 || r.headRows >= mostHeads {
			continue
		}
		claim.Exhausted, r.headRows = true, r.headRows+want
		asked, ids, soles = append(asked, claim), append(ids, claim.QueueID), append(soles, sole)
		wants, waited, gated = append(wants, int32(want)), append(waited, int32(claim.Waited/time.Millisecond)), append(gated, knownGated)
	}
	if asked == nil {
		return
	}
	p.Add(selectHeads, ids, wants, soles, waited, r.room.Bytes, r.room.Oversize, gated).Each(func(rows pgx.Rows) error {
		raw := rows.RawValues()
		n := decodeInt(raw[0]) - 1
		claim, head := asked[n], &struct {
			rules.Row
			message model.Message
		}{Row: rules.Row{
			Place:   model.Place{State: model.Ready, QueueID: ids[n], Lane: int32(decodeInt(raw[2])), Position: decodeInt(raw[3])},
			Address: decodeAddress(raw[1]), Deliveries: int(decodeInt(raw[4])), Until: decodeTime(raw[5]), ExpiresAt: decodeTime(raw[6]),
			Joined: decodeInt(raw[10]), Born: decodeInt(raw[11]),
		}}
		claim.Heads = append(claim.Heads, &head.Row)
		claim.Exhausted = len(claim.Heads) < int(wants[n]) || int64(len(claim.Heads)) >= cmp.Or(r.state.Queues[ids[n]], &rules.Queue{}).Totals.Ready
		if raw[7] == nil {
			return nil
		}
		head.Message = &head.message
		err := decodeMessage(raw[7], raw[8], raw[9], head.Message)
		r.room = Room{Bytes: r.room.Bytes - int64(head.Message.Weight())}
		return err
	})
}
