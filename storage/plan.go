package storage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/warrenmq/warren/storage/model"
)

const (
	// inlineBytes is the largest body that is kept in its message's row, and so copied on each move.
	inlineBytes = 1024
	// extraDrops bounds what one commit drops from a queue beyond the number it adds.
	extraDrops = 50_000
)

func needsOwnRow(entry *Entry) bool {
	return entry.Message.BodyID == 0 && entry.Message.Size > inlineBytes && len(entry.Queues) > 0
}

// change is what to add to a subject's totals.
type change struct{ ready, leased, delayed, dead, bytes, published int64 }

// plan collects what the admitted writes of a commit will store.
type plan struct {
	*lockedState
	// flush is whether anything admitted was promised to be on disk.
	flush          bool
	ready, delayed arrivals
	// oversize are copies that a drop-head queue could never hold. They die alone, and displace nothing.
	oversize arrivals
	handed   handing
	// copied and dropped name stored bodies once for each copy that they gain or lose.
	copied, dropped []int64
	keys            newDedupKeys
	acks, lost      [][]byte
	returns         []model.Return
	sourceTable     string
	sourceRows      []pgtype.TID
	// changes are those of channels and source queues. A target's are on the target.
	changes map[int64]*change
}

// newBody was stored with the number of copies that it was expected to have.
type newBody struct {
	id               int64
	expected, copies int
}

func newPlan(state *lockedState, handOver *HandOver) *plan {
	p := &plan{lockedState: state, handed: newHanding(handOver), changes: make(map[int64]*change, len(state.queues))}
	for _, queue := range state.queues {
		p.changes[queue.id] = &queue.change
	}
	return p
}

func (p *plan) changeOf(subjectID int64) *change {
	if p.changes[subjectID] == nil {
		p.changes[subjectID] = &change{}
	}
	return p.changes[subjectID]
}

func (p *plan) addEntry(entry *Entry, targets []*target) {
	if len(targets) == 0 {
		return
	}
	message := &entry.Message
	bodyID := message.BodyID
	if body := p.bodies[entry]; body != nil {
		bodyID, body.copies = body.id, len(targets)
	} else if bodyID != 0 {
		p.copied = append(p.copied, slices.Repeat([]int64{bodyID}, len(targets))...)
	}
	stamped := *message
	stamped.PublishedAt = cmp.Or(message.PublishedAt, p.now)
	for _, queue := range targets {
		fits := queue.holds(loadOf(message))
		if fits {
			queue.load, queue.grew = queue.plus(loadOf(message)), true
		}
		switch {
		case !fits:
			p.oversize.add(entry, bodyID, stamped.PublishedAt, queue)
		case entry.DelayMs > 0:
			p.delayed.add(entry, bodyID, stamped.PublishedAt, queue)
			queue.change.delayed++
			queue.change.bytes += int64(message.Size)
		case p.handed.give(&stamped, queue):
			p.handed.add(entry, bodyID, stamped.PublishedAt, queue)
			queue.change.leased++
		default:
			p.ready.add(entry, bodyID, stamped.PublishedAt, queue)
			queue.change.ready++
			queue.change.bytes += int64(message.Size)
		}
		queue.change.published++
		p.flush = p.flush || message.Persistent && queue.durable
	}
	if entry.Dedup != nil {
		p.keys.add(entry, targets)
	}
}

func (p *plan) addSettlements(write *Write) {
	for i, lease := range write.Acks {
		delete(p.leases, lease)
		p.acks, p.flush = append(p.acks, write.Acks[i][:]), true
	}
	for _, returned := range write.Returns {
		delete(p.leases, returned.Lease)
		p.returns, p.flush = append(p.returns, returned), true
	}
}

func (p *plan) addSource(source Source, message *model.Message) {
	p.sourceTable, p.sourceRows = source.table, append(p.sourceRows, p.sources[source])
	delete(p.sources, source)
	if message.BodyID != 0 {
		p.dropped = append(p.dropped, message.BodyID)
	}
	switch model.State(source.table) {
	case model.Ready:
		p.changeOf(source.queueID).ready--
		p.changeOf(source.queueID).bytes -= int64(message.Size)
	case model.Dead:
		p.changeOf(source.queueID).dead--
	}
}

// store adds the plan's statements to the pipeline.
func (p *plan) store(pipe *pipeline, wakes *Wakes) {
	if !p.flush {
		pipe.skipFlush()
	}
	if len(p.acks) > 0 {
		pipe.add(`SELECT wake FROM warren.ack($1)`, p.acks).wakes(wakes)
	}
	if len(p.returns) > 0 {
		pipe.add(`SELECT wake FROM `+giveBack, returnColumns(p.returns)...).wakes(wakes)
	}
	if len(p.lost) > 0 {
		pipe.add(`SELECT warren.free_slots($1)`, p.lost).wakes(wakes)
	}
	if len(p.sourceRows) > 0 {
		pipe.add(`DELETE FROM warren.`+p.sourceTable+` WHERE ctid = ANY ($1)`, p.sourceRows)
	}
	for _, body := range p.bodies {
		p.dropped = append(p.dropped, slices.Repeat([]int64{body.id}, body.expected-body.copies)...)
	}
	if len(p.dropped) > 0 {
		pipe.add(`SELECT warren.count_copies($1, 1), warren.count_copies($2, -1)`, p.copied, p.dropped)
	}
	p.keys.store(pipe)
	p.oversize.storeDropped(pipe)
	p.delayed.storeDelayed(pipe)
	p.handed.store(pipe)
	p.ready.storeReady(pipe)
	p.storeTotals(pipe)
	for _, queue := range p.queues {
		if queue.change.ready > 0 {
			*wakes = append(*wakes, queue.id)
		}
		if queue.grew && queue.settings.Drops() && !queue.holds(queue.load) {
			pipe.add(`SELECT warren.drop_head($1, $2)`, queue.id, queue.change.published+extraDrops)
		}
	}
}

func (p *plan) storeTotals(pipe *pipeline) {
	var changes []string
	for id, c := range p.changes {
		if *c != (change{}) {
			// A warren.change as text. What a commit leases, it has delivered.
			changes = append(changes, fmt.Sprintf(`"(%d,%d,%d,%d,%d,%d,%d,%d,%t)"`,
				id, c.ready, c.leased, c.delayed, c.dead, c.bytes, c.published, c.leased, c.ready > 0))
		}
	}
	if len(changes) > 0 {
		pipe.add(`SELECT warren.tally($1)`, "{"+strings.Join(changes, ",")+"}")
	}
	for id, c := range p.changes {
		if c.ready < 0 {
			pipe.add(`SELECT warren.raise_floors($1)`, id)
		}
	}
}
