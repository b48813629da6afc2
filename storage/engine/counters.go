package engine

import (
	"strconv"
	"time"

	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// addToCounters adds each row of $1 to the newest of its subject and slot. A floor falls to what has entered its lane, and
// then rises to the first message that is there. One that another transaction is claiming still is, so a rollback strands nothing.
const addToCounters = `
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
		position = greatest(c.position, d.position), used_at = greatest(c.used_at, d.used_at), refilled_at = greatest(c.refilled_at, d.refilled_at),
		floors = ARRAY(
			SELECT (SELECT r.position FROM warren.ready r
			        WHERE r.queue_id = c.subject_id AND r.lane = l.lane::integer AND r.position >= least(l.old, l.new) ORDER BY r.position LIMIT 1)
			FROM unnest(c.floors, d.floors) WITH ORDINALITY AS l (old, new, lane))
	WHEN NOT MATCHED THEN INSERT VALUES (
		d.subject_id, 0, 0, d.ready, d.leased, d.delayed, d.dead, d.bytes, d.published, d.delivered, d.acked, d.dead_lettered, d.moved,
		d.rejected, d.expired, d.maxlen, d.purged, d.position, d.used_at, d.refilled_at, d.slot, d.floors)`

// writeTallies comes after the rows have been written, since the floors depend on them.
func (r *reading) writeTallies(p *pg.Pipeline, tallies map[int64]*rules.Tally) {
	if len(tallies) == 0 {
		return
	}
	// A warren.counters[] as text.
	text := []byte{'{'}
	for id, t := range tallies {
		text = append(text, `"(`...)
		for _, number := range [...]int64{
			id, 0, 0, t.Ready, t.Unacked, t.Delayed, t.Dead, t.Bytes, t.Published, t.Delivered, t.Acked, t.DeadLettered, t.Moved,
			t.Rejected, t.Expired, t.Maxlen, t.Purged, t.LastPosition,
		} {
			text = append(strconv.AppendInt(text, number, 10), ',')
		}
		for _, moment := range [...]time.Time{t.UsedAt, t.RefilledAt} {
			if !moment.IsZero() {
				text = moment.UTC().AppendFormat(text, time.RFC3339Nano)
			}
			text = append(text, ',')
		}
		slot := r.slot
		if r.locked[id] {
			slot = 0
		}
		text = append(appendArray(append(strconv.AppendInt(text, int64(slot), 10), `,\"`...), t.Floors), `\")",`...)
	}
	text[len(text)-1] = '}'
	p.Add(addToCounters, string(text))
}
