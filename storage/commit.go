package storage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/warrenmq/warren/storage/model"
)

var (
	// ErrStaleRouting refuses a write that was routed by an old table, or for a vhost that is gone.
	ErrStaleRouting = errors.New("the routing has changed")
	// ErrMoved refuses a write whose source another transaction has taken.
	ErrMoved = errors.New("the message is no longer there")
)

// Write is what one caller wants done, all of it or none.
type Write struct {
	// Routing is the version that the entries were routed by. The zero value is not checked.
	Routing RoutingVersion
	// User is the scope of the entries' dedup keys.
	User string
	// ConfirmOn is the channel that numbers the entries, or 0.
	ConfirmOn int64
	Entries   []Entry
	Acks      []model.Lease
	Returns   []model.Return
	// Source is where the only entry's message is moved from. It is nil for a new message.
	Source *Source
	// KeepHeads makes a full drop-head queue refuse, like a reject-publish one.
	KeepHeads bool
	// MayName tells whether a refusal may name a queue. Nil allows any.
	MayName func(queue string) bool
}

// Entry is a routed message.
type Entry struct {
	Message model.Message
	// Queues may name some that do not exist.
	Queues    []string
	Mandatory bool
	DelayMs   int64
	Dedup     *Dedup
}

// Outcome is what became of a Write.
type Outcome struct {
	Receipts []model.Receipt
	// Err is why the write was refused. The others of its transaction are not affected.
	Err error
}

// Commit applies many callers' writes to one vhost in one transaction, of two round trips: the first
// takes the locks and reads, and the second stores what was admitted. The hand-over may be nil.
func (s *Store) Commit(ctx context.Context, vhostID int32, writes []*Write, handOver *HandOver) (outcomes []Outcome, wakes Wakes, err error) {
	w, handed := gather(vhostID, writes), &handing{}
	// A second more for each MiB, so that a slow link to the database can still carry the largest message.
	err = s.pipeFor(ctx, statementTimeout+time.Duration(w.largeBytes>>20)*time.Second, func(p *pipeline) error {
		state := lockAndRead(p, vhostID, w)
		if err := p.send(); err != nil {
			return err
		}
		state.routing.Epoch = s.Epoch()
		if len(w.returnsTo) > 0 {
			handOver = nil // a returned message comes before any new one
		}
		plan := newPlan(state, handOver)
		outcomes, wakes = make([]Outcome, len(writes)), nil
		for i, write := range writes {
			outcomes[i].Receipts, outcomes[i].Err = plan.admit(write)
		}
		plan.store(p, &wakes)
		handed = &plan.handed
		return nil
	})
	s.doubts.note(err, handed.queueIDs, handed.secret)
	return outcomes, wakes, err
}

// lockedState is what a commit has read under its locks.
type lockedState struct {
	vhostExists bool
	now         time.Time
	routing     RoutingVersion
	queues      map[string]*target
	// confirms holds the last number of each channel that is open.
	confirms map[int64]int64
	seen     map[[32]byte]firstUse
	leases   map[model.Lease]bool
	sources  map[Source]pgtype.TID
	bodies   map[*Entry]*newBody
}

// target is a queue that messages may enter.
type target struct {
	id          int64
	name        string
	durable     bool
	maxPriority int32
	ttlMs       int64 // -1 for none
	// settings has those that decide what a full queue does.
	settings model.QueueSettings
	load
	change change
	// grew says that a message of this commit now counts towards the limits.
	grew bool
	// empty says that a new message may go straight to a get: no other is ready, and no setting could come between.
	empty   bool
	leaseMs int32
	// taker is the last get that was given one.
	taker Taker
}

// ttlOf is the lower of a message's TTL and the queue's, or -1 if neither has one.
func (t *target) ttlOf(m *model.Message) int64 {
	if m.TTLMs == nil || t.ttlMs >= 0 && t.ttlMs < *m.TTLMs {
		return t.ttlMs
	}
	return *m.TTLMs
}

// laneOf is warren.lane for a message that has not been returned.
func (t *target) laneOf(m *model.Message) int32 {
	return 2*max(t.maxPriority-int32(model.Or(m.Priority, 0)), 0) + 2
}

// wanted is what a commit's writes refer to.
type wanted struct {
	names                           map[string]struct{}
	channels, dedupLocks, returnsTo []int64
	digests, leases                 [][]byte
	sources                         []Source
	large                           []*Entry
	largeBytes                      int
}

func gather(vhostID int32, writes []*Write) wanted {
	w := wanted{names: map[string]struct{}{}}
	for _, write := range writes {
		if write.ConfirmOn != 0 && !slices.Contains(w.channels, write.ConfirmOn) {
			w.channels = append(w.channels, write.ConfirmOn)
		}
		if write.Source != nil {
			w.sources = append(w.sources, *write.Source)
		}
		for i := range write.Acks {
			w.leases = append(w.leases, write.Acks[i][:])
		}
		for i := range write.Returns {
			lease := &write.Returns[i].Lease
			w.leases, w.returnsTo = append(w.leases, lease[:]), append(w.returnsTo, lease.QueueID())
		}
		for i := range write.Entries {
			entry := &write.Entries[i]
			for _, name := range entry.Queues {
				w.names[name] = struct{}{}
			}
			if entry.Dedup != nil {
				entry.Dedup.scope(vhostID, write.User, &entry.Message)
				for n := range entry.Dedup.digests {
					w.digests = append(w.digests, entry.Dedup.digests[n][:])
				}
				w.dedupLocks = append(w.dedupLocks, dedupLock(vhostID, &entry.Message))
			}
			if needsOwnRow(entry) {
				w.large, w.largeBytes = append(w.large, entry), w.largeBytes+entry.Message.Size
			}
		}
	}
	return w
}

// lockAndRead takes the locks in the order that every transaction keeps. The state is filled when they are sent.
func lockAndRead(p *pipeline, vhostID int32, w wanted) *lockedState {
	state := &lockedState{
		queues: make(map[string]*target, len(w.names)), confirms: map[int64]int64{},
		seen: map[[32]byte]firstUse{}, leases: map[model.Lease]bool{}, sources: map[Source]pgtype.TID{},
		bodies: map[*Entry]*newBody{},
	}
	// Large bodies go first, so that no lock is held while they travel. Any that is then refused is deleted again.
	for _, entry := range w.large {
		body := &newBody{expected: len(entry.Queues)}
		state.bodies[entry] = body
		p.add(`INSERT INTO warren.bodies VALUES (nextval('warren.positions'), $1, $2) RETURNING id`, body.expected, entry.Message.Body).into(&body.id)
	}
	if len(w.channels) > 0 {
		p.add(`SELECT warren.lock(1, $1)`, w.channels)
		p.add(`SELECT c.id, t.published FROM warren.channels c, warren.totals(c.id) t WHERE c.id = ANY ($1)`, w.channels).each(func(rows pgx.Rows) error {
			var id, last int64
			err := rows.Scan(&id, &last)
			state.confirms[id] = last
			return err
		})
	}
	if len(w.digests) > 0 {
		lockDedupKeys(p, w.dedupLocks, w.digests, state.seen)
	}
	p.add(`SELECT * FROM warren.lock_targets($1, $2, $3)`, vhostID, slices.Collect(maps.Keys(w.names)), w.returnsTo).each(func(rows pgx.Rows) error {
		t := &target{}
		s := &t.settings
		err := rows.Scan(&t.id, &t.name, &t.durable, &t.maxPriority, &t.ttlMs, &t.length, &t.bytes, &t.empty, &t.leaseMs,
			&s.MaxLength, &s.MaxBytes, &s.Overflow, &s.Exclusive, &s.AutoDelete, &s.ExpiresMs, &s.DeadLetterExchange)
		state.queues[t.name] = t
		return err
	})
	p.add(selectRoutingVersion, vhostID).each(func(rows pgx.Rows) error {
		state.vhostExists = true
		return rows.Scan(&state.routing.LogID, &state.now)
	})
	if len(w.leases) > 0 {
		p.add(`SELECT lease FROM warren.leased WHERE lease = ANY ($1) ORDER BY lease FOR UPDATE`, w.leases).each(func(rows pgx.Rows) error {
			var lease []byte
			if err := rows.Scan(&lease); err != nil {
				return err
			}
			state.leases[model.Lease(lease)] = true
			return nil
		})
	}
	lockSources(p, w.sources, state.sources)
	return state
}
