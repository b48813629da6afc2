package storage

import (
	"cmp"
	"time"
)

// arrivals are messages about to be inserted. Each is sent once, however many queues it goes to:
// its copies are those from firsts[n] to lasts[n].
type arrivals struct {
	messages      messageArray
	firsts, lasts []int32
	// These have an element for each copy. waitsMs is its delay, or its TTL, where -1 is none.
	queueIDs, waitsMs []int64
	lanes             []int32
	last              *Entry
}

const (
	selectCopies = `
		FROM (SELECT message, generate_series(first, last) AS copy
		      FROM (SELECT unnest($1::warren.message[]) AS message, unnest($2::integer[]) AS first, unnest($3::integer[]) AS last) m) copies`
	insertReady = `
		INSERT INTO warren.ready
		SELECT ($4::bigint[])[copy], nextval('warren.positions'), now(), now() + warren.ms(nullif(($5::bigint[])[copy], -1)),
		       ($6::integer[])[copy], 0, message` + selectCopies
	insertDelayed = `
		INSERT INTO warren.delayed
		SELECT ($4::bigint[])[copy], nextval('warren.positions'), now() + warren.ms(($5::bigint[])[copy]), NULL, 0, message` + selectCopies
	placeDropped = `
		SELECT warren.place(array_agg(ROW('publish', ($4::bigint[])[copy], NULL, message, 0, NULL, NULL, 'maxlen')::warren.move ORDER BY copy))` + selectCopies
)

// add adds one copy. Those of an entry must be added one after the other.
func (a *arrivals) add(entry *Entry, bodyID int64, publishedAt time.Time, queue *target) {
	a.queueIDs = append(a.queueIDs, queue.id)
	a.waitsMs = append(a.waitsMs, cmp.Or(entry.DelayMs, queue.ttlOf(&entry.Message)))
	a.lanes = append(a.lanes, queue.laneOf(&entry.Message))
	number := int32(len(a.queueIDs))
	if entry != a.last {
		a.messages.add(&entry.Message, bodyID, publishedAt)
		a.firsts, a.lasts, a.last = append(a.firsts, number), append(a.lasts, number), entry
	}
	a.lasts[len(a.lasts)-1] = number
}

func (a *arrivals) storeReady(p *pipeline) {
	if len(a.firsts) > 0 {
		p.add(insertReady, []byte(a.messages.encoded), a.firsts, a.lasts, a.queueIDs, a.waitsMs, a.lanes)
	}
}

func (a *arrivals) storeDelayed(p *pipeline) {
	if len(a.firsts) > 0 {
		p.add(insertDelayed, []byte(a.messages.encoded), a.firsts, a.lasts, a.queueIDs, a.waitsMs)
	}
}

func (a *arrivals) storeDropped(p *pipeline) {
	if len(a.firsts) > 0 {
		p.add(placeDropped, []byte(a.messages.encoded), a.firsts, a.lasts, a.queueIDs)
	}
}
