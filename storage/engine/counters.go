package engine

import (
	"strconv"
	"time"

	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// addToCounters adds each row of $1 to the newest of its subject and slot. A floor falls to what has entered its lane, and
// then rises to the first message that is there. One that another transaction is claiming still is, so a rollback strands nothing.
func addToCounters(more string) string {
	return `
	MERGE INTO warren.counters c
	USING (SELECT d.*, (SELECT ctid FROM warren.counters WHERE subject_id = d.subject_id AND slot = d.slot ORDER BY generation DESC LIMIT 1) AS address
	       FROM unnest($1::warren.counters[]) d OFFSET 0) d
	ON c.ctid = d.address
	WHEN MATCHED THEN UPDATE SET
		writes = c.writes + 1, generation = (c.writes + 1) / 32,
		ready = c.ready + d.ready, leased = c.leased + d.leased, delayed = c.delayed + d.delayed, dead = c.dead + d.dead, bytes = c.bytes + d.bytes,
		published = c.published + d.published, delivered = c.delivered + d.delivered, acked = c.acked + d.acked,
		dead_lettered = c.dead_lettered + d.dead_lettered, moved = c.moved + d.moved,
		rejected = c.rejected + d.rejected, expired = c.expired + d.expired, maxlen = c.maxlen + d.maxlen, purged = c.purged + d.purged,
		done = c.done + d.done, deleted = c.deleted + d.deleted,
		blocked = c.blocked + d.blocked, retrying = c.retrying + d.retrying, tokens = coalesce(d.tokens, c.tokens), tokens_at = coalesce(d.tokens_at, c.tokens_at),
		position = greatest(c.position, d.position), used_at = greatest(c.used_at, d.used_at), refilled_at = greatest(c.refilled_at, d.refilled_at),
		floors = ARRAY(
			SELECT (SELECT r.position FROM warren.ready r
			        WHERE r.queue_id = c.subject_id AND r.lane = l.lane::integer AND r.position >= least(l.old, l.new) ORDER BY r.position LIMIT 1)
			FROM unnest(c.floors, d.floors) WITH ORDINALITY AS l (old, new, lane))` + more + `
	WHEN NOT MATCHED THEN INSERT VALUES (
		d.subject_id, 0, 0, d.ready, d.leased, d.delayed, d.dead, d.bytes, d.published, d.delivered, d.acked, d.dead_lettered, d.moved,
		d.rejected, d.expired, d.maxlen, d.purged, d.position, d.blocked, d.retrying, d.done, d.deleted, d.used_at, d.refilled_at, d.tokens_at,
		d.slot, d.floors, d.line_floor, d.blocked_floor, d.promoted_floor, d.tokens)`
}

var (
	addPlain = addToCounters("")
	// addKeyed also moves the floors of ordering keys. That of promoted messages stays below the blocked ones, or it would
	// fall back, and walk the same rows again, each time that an old one is promoted.
	addKeyed = addToCounters(`,
		line_floor = (SELECT version FROM warren.lines
		              WHERE queue_id = c.subject_id AND version >= least(c.line_floor, d.line_floor) ORDER BY version LIMIT 1),
		blocked_floor = (SELECT b.position FROM warren.blocked b
		                 WHERE queue_id = c.subject_id AND b.position >= least(c.blocked_floor, d.blocked_floor) ORDER BY b.position LIMIT 1),
		promoted_floor = least(c.blocked_floor, (
			SELECT joined FROM warren.ready WHERE queue_id = c.subject_id
			  AND joined BETWEEN least(c.promoted_floor, d.promoted_floor) AND coalesce(c.blocked_floor, 9223372036854775807) ORDER BY joined LIMIT 1))`)
)

// writeTallies comes after the rows have been written, since the floors depend on them.
func (r *reading) writeTallies(p *pg.Pipeline, tallies map[int64]*rules.Tally) {
	if len(tallies) == 0 {
		return
	}
	sql, text := addPlain, []byte{'{'}
	for id, t := range tallies {
		slot := r.slot
		if r.locked[id] {
			slot = 0
		}
		if text = append(appendCounters(text, id, slot, t), ','); t.Keyed {
			sql = addKeyed
		}
	}
	text[len(text)-1] = '}'
	p.Add(sql, string(text))
}

// appendCounters writes an element of a warren.counters[] as text, where an empty field is NULL.
func appendCounters(text []byte, id int64, slot int32, t *rules.Tally) []byte {
	text = append(text, `"(`...)
	for _, number := range [...]int64{
		id, 0, 0, t.Ready, t.Unacked, t.Delayed, t.Dead, t.Bytes, t.Published, t.Delivered, t.Acked, t.DeadLettered, t.Moved,
		t.Rejected, t.Expired, t.Maxlen, t.Purged, t.LastPosition, t.Blocked, t.Retrying, t.Done, t.Deleted,
	} {
		text = append(strconv.AppendInt(text, number, 10), ',')
	}
	for _, moment := range [...]time.Time{t.UsedAt, t.RefilledAt, t.Bucket.At} {
		if !moment.IsZero() {
			text = moment.UTC().AppendFormat(text, time.RFC3339Nano)
		}
		text = append(text, ',')
	}
	text = append(appendArray(append(strconv.AppendInt(text, int64(slot), 10), `,\"`...), t.Floors), `\",`...)
	for _, floor := range [...]int64{t.LineFloor, t.BlockedFloor, t.PromotedFloor} {
		if floor != 0 {
			text = strconv.AppendInt(text, floor, 10)
		}
		text = append(text, ',')
	}
	if !t.Bucket.At.IsZero() {
		text = strconv.AppendFloat(text, t.Bucket.Tokens, 'g', -1, 64)
	}
	return append(text, `)"`...)
}
