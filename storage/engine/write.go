package engine

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// write adds the statements that store a step's changes: at most one of each kind for each table.
func (r *reading) write(p *pg.Pipeline, changes rules.Changes, bodies *bodies) {
	for _, t := range tables {
		var removed []pgtype.TID
		for _, row := range changes.Removed {
			if row.State == t.state {
				removed = append(removed, encodeAddress(row.Address))
			}
		}
		if removed != nil {
			p.Add(`DELETE FROM `+t.name+` WHERE ctid = ANY ($1)`, removed)
		}
	}
	writeLeases(p, changes)
	for _, t := range tables {
		r.insertRows(p, t, changes.Added)
	}
	writeLines(p, changes.Lines)
	writeTicks(p, changes.Ticked)
	if writeLapsed(p, changes); changes.Elections != nil {
		p.Add(`SELECT warren.elect($1, coalesce($2::bigint[], '{}'))`, changes.Elections, changes.Demoted)
	}
	r.writeKeys(p, changes.Keys)
	bodies.recount(p, changes)
	r.writeTallies(p, changes.Tallies)
}

// at is the time that a parameter gives in microseconds, where 0 is none.
func at(micros string) string {
	return `'epoch'::timestamptz + nullif(` + micros + `, 0) * interval '1 microsecond'`
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// selectCopies has a row for each copy. Each message is sent once, however many copies it has: those of $1[n] are
// numbered $2[n] to $3[n]. The other parameters have an element for each copy.
var selectCopies = ` FROM (
	SELECT message, n, ($4::bigint[])[n] AS queue_id, ($5::bigint[])[n] AS position, ($6::integer[])[n] AS lane, ($7::bigint[])[n] AS secret,
	       ($8::integer[])[n] AS deliveries, nullif(($9::bigint[])[n], 0) AS holder_id, nullif(($12::bigint[])[n], 0) AS joined,
	       ` + at(`($10::bigint[])[n]`) + ` AS until, ` + at(`($11::bigint[])[n]`) + ` AS expires_at, nullif(($13::bigint[])[n], 0) AS born
	FROM (SELECT message, generate_series(first, last) AS n
	      FROM (SELECT unnest($1::warren.message[]) AS message, unnest($2::integer[]) AS first, unnest($3::integer[]) AS last) m) copies) c`

func (r *reading) insertRows(p *pg.Pipeline, t table, added []rules.Row) {
	var (
		rows          []*rules.Row
		messages      []*model.Message
		firsts, lasts []int32
	)
	for i := range added {
		row := &added[i]
		if row.State != t.state {
			continue
		}
		if len(rows) == 0 || rows[len(rows)-1].Message != row.Message {
			messages, firsts, lasts = append(messages, row.Message), append(firsts, int32(len(rows)+1)), append(lasts, 0)
		}
		rows = append(rows, row)
		lasts[len(lasts)-1] = int32(len(rows))
	}
	if rows == nil {
		return
	}
	args := []any{
		encodeMessages(messages), firsts, lasts, of(rows, queueID), of(rows, position), of(rows, laneOf), of(rows, secret),
		of(rows, deliveries), of(rows, holder), of(rows, until), of(rows, expiresAt), of(rows, joined), of(rows, born),
	}
	if t.state == model.Done {
		args = append(args, of(rows, func(row *rules.Row) int32 { return int32(slices.Index(model.Outcomes, row.Outcome)) }))
	}
	if t.state == model.DeadLetter {
		// Each queue's exchange and routing key, as the rules saw them.
		routes := map[int64][2]*string{}
		for _, row := range rows {
			settings := &r.state.Queues[row.QueueID].Settings
			routes[row.QueueID] = [2]*string{settings.DeadLetterExchange, settings.DeadLetterRoutingKey}
		}
		args = append(args, r.vhostID, routes)
	}
	p.Add(`INSERT INTO `+t.name+` SELECT `+t.values+selectCopies, args...)
}

// of is column for rows, and these are the values that statements take.
func of[V any](rows []*rules.Row, value func(*rules.Row) V) []V {
	return column(rows, func(row **rules.Row) V { return value(*row) })
}

func queueID(r *rules.Row) int64      { return r.QueueID }
func position(r *rules.Row) int64     { return r.Position }
func joined(r *rules.Row) int64       { return r.Joined }
func born(r *rules.Row) int64         { return r.Born }
func laneOf(r *rules.Row) int32       { return r.Lane }
func expiresAt(r *rules.Row) int64    { return micros(r.ExpiresAt) }
func secret(r *rules.Row) int64       { return r.Secret }
func deliveries(r *rules.Row) int32   { return int32(r.Deliveries) }
func holder(r *rules.Row) int64       { return r.Holder }
func until(r *rules.Row) int64        { return micros(r.Until) }
func address(r *rules.Row) pgtype.TID { return encodeAddress(r.Address) }

// writeLeases moves and changes rows by their addresses, so that the messages need not travel again.
func writeLeases(p *pg.Pipeline, changes rules.Changes) {
	if rows := changes.Leased; rows != nil {
		p.Add(`
			WITH claimed AS (
				DELETE FROM warren.ready r
				USING unnest($1::tid[], $2::bigint[], $3::bigint[], $4::bigint[], $5::integer[]) AS c (address, holder_id, until, secret, deliveries)
				WHERE r.ctid = c.address RETURNING r.queue_id, r.position, r.expires_at, r.message, r.joined, r.born, c.*)
			INSERT INTO warren.leased SELECT queue_id, nullif(holder_id, 0), `+at("until")+`, expires_at, deliveries, `+leaseOf("claimed")+`, message, joined, born
			FROM claimed`,
			of(rows, address), of(rows, holder), of(rows, until), of(rows, secret), of(rows, deliveries))
	}
	if rows := changes.Renewed; rows != nil {
		p.Add(`
			UPDATE warren.leased l SET holder_id = nullif(c.holder_id, 0), deadline = `+at("c.until")+`
			FROM unnest($1::tid[], $2::bigint[], $3::bigint[]) AS c (address, holder_id, until) WHERE l.ctid = c.address`,
			of(rows, address), of(rows, holder), of(rows, until))
	}
}

func writeTicks(p *pg.Pipeline, ticked []*rules.Row) {
	if ticked != nil {
		p.Add(`
			UPDATE warren.schedules s SET version = DEFAULT, next_at = c.at, due_at = greatest(c.at, now()), last_at = clock_timestamp(), last_error = NULL
			FROM (SELECT unnest($1::tid[]) AS address, `+at(`unnest($2::bigint[])`)+` AS at) c WHERE s.ctid = c.address`, of(ticked, address), of(ticked, until))
	}
}

func writeLapsed(p *pg.Pipeline, changes rules.Changes) {
	if changes.Freed != nil {
		p.Add(`DELETE FROM warren.lapsed WHERE lease = ANY ($1)`, leaseColumn(changes.Freed))
	}
	var (
		leases  []model.Lease
		holders []int64
	)
	for lease, holder := range changes.Lapsed {
		leases, holders = append(leases, lease), append(holders, holder)
	}
	if leases != nil {
		p.Add(`INSERT INTO warren.lapsed SELECT unnest($1::bytea[]), unnest($2::bigint[])`, leaseColumn(leases), holders)
	}
}

func (r *reading) writeKeys(p *pg.Pipeline, keys []*rules.Key) {
	if keys == nil {
		return
	}
	var (
		replaced, digests, fingerprints     [][]byte
		expiries                            []int64
		counts                              []int32
		ids, replyQueues, queueIDs, answers []string
	)
	for _, key := range keys {
		if r.storedKeys[key.Digest] {
			replaced = append(replaced, key.Digest[:])
		}
		// One message's receipt has columns of its own.
		only, answer := model.Receipt{}, []byte(nil)
		if len(key.Receipts) == 1 && key.Receipts[0].Sequence == 0 {
			only = key.Receipts[0]
		} else {
			answer, _ = json.Marshal(key.Receipts) // plain fields cannot fail to encode
		}
		digests, fingerprints, expiries = append(digests, key.Digest[:]), append(fingerprints, key.Fingerprint), append(expiries, micros(key.ExpiresAt))
		ids, counts, replyQueues = append(ids, only.MessageID), append(counts, int32(only.QueueCount)), append(replyQueues, only.ReplyQueue)
		queueIDs, answers = append(queueIDs, string(appendArray(nil, key.QueueIDs))), append(answers, string(answer))
	}
	if replaced != nil {
		p.Add(`DELETE FROM warren.dedup_keys WHERE digest = ANY ($1)`, replaced)
	}
	p.Add(`
		INSERT INTO warren.dedup_keys
		SELECT unnest($1::bytea[]), `+at(`unnest($2::bigint[])`)+`, unnest($3::text[]), unnest($4::integer[]), nullif(unnest($5::text[]), ''),
		       nullif(unnest($6::text[]), '{}')::bigint[], unnest($7::bytea[]), nullif(unnest($8::text[]), '')`,
		digests, expiries, ids, counts, replyQueues, queueIDs, fingerprints, answers)
}

// appendArray writes a bigint[] as text, with NULL for 0.
func appendArray(text []byte, numbers []int64) []byte {
	text = append(text, '{')
	for i, number := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		if number == 0 {
			text = append(text, "NULL"...)
		} else {
			text = strconv.AppendInt(text, number, 10)
		}
	}
	return append(text, '}')
}
