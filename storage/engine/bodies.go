package engine

import (
	"maps"
	"slices"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// inlineBytes is the most that a body, or the headers, may take in each copy's own row. Larger ones are stored once, in
// warren.bodies, with a count of the rows that refer to them.
const inlineBytes = 1024

// bodies keeps those counts right through one attempt at a step.
type bodies struct {
	// stored point at the ids of the rows that the attempt has inserted, and expected has the counts that they were given.
	stored   []*int64
	expected []int
}

// storeApart inserts what is large in new messages, and gives the messages its ids.
func storeApart(p *pg.Pipeline, entries []*rules.Entry) *bodies {
	b := &bodies{}
	for _, entry := range entries {
		store := func(id *int64, body []byte) {
			b.stored, b.expected = append(b.stored, id), append(b.expected, len(entry.Queues))
			p.Add(`INSERT INTO warren.bodies VALUES (nextval('warren.row_ids'), $1, $2) RETURNING id`, len(entry.Queues), body).Into(id)
		}
		m := &entry.Message
		if len(entry.Queues) > 0 && m.BodyID == 0 && len(m.Body) > inlineBytes {
			store(&m.BodyID, m.Body)
		}
		if len(entry.Queues) > 0 && m.HeadersID == 0 && len(m.Headers)+len(m.BCC) > inlineBytes {
			store(&m.HeadersID, slices.Concat(m.Headers, []byte{0}, m.BCC))
		}
	}
	return b
}

// forget takes the ids back, since the messages may be submitted again.
func (b *bodies) forget() {
	for _, id := range b.stored {
		*id = 0
	}
}

// recount corrects the counts for the rows that have come and gone, and deletes what no row refers to.
func (b *bodies) recount(p *pg.Pipeline, changes rules.Changes) {
	differences := map[int64]int32{}
	note := func(m *model.Message, difference int32) {
		for _, id := range [...]int64{m.BodyID, m.HeadersID} {
			if id != 0 {
				differences[id] += difference
			}
		}
	}
	for i, id := range b.stored {
		differences[*id] = -int32(b.expected[i])
	}
	for i := range changes.Added {
		note(changes.Added[i].Message, 1)
	}
	for _, row := range slices.Concat(changes.Removed, changes.Acked) {
		note(row.Message, -1)
	}
	if maps.DeleteFunc(differences, func(_ int64, difference int32) bool { return difference == 0 }); len(differences) == 0 {
		return
	}
	ids := slices.Collect(maps.Keys(differences))
	p.Add(`SELECT FROM warren.bodies WHERE id = ANY ($1) ORDER BY id FOR UPDATE`, ids)
	p.Add(`
		MERGE INTO warren.bodies b
		USING (SELECT difference, (SELECT ctid FROM warren.bodies WHERE id = d.id) AS address
		       FROM unnest($1::bigint[], $2::integer[]) AS d (id, difference) OFFSET 0) d
		ON b.ctid = d.address
		WHEN MATCHED AND b.copies + d.difference <= 0 THEN DELETE
		WHEN MATCHED THEN UPDATE SET copies = b.copies + d.difference`, ids, column(ids, func(id *int64) int32 { return differences[*id] }))
}
