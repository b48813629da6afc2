// Package dispatch shares each queue's messages among a node's waiters in turn: gets, long polls and streams alike.
// A queue's waiters stand in a line, which one step of the engine at a time may borrow. They hold no connection.
package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/warrenmq/warren/server/internal/budget"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// Why a waiter was turned away.
var (
	ErrQueueGone    = errors.New("the queue has been deleted")
	ErrHolderGone   = errors.New("the channel or consumer has ended")
	ErrSoleConsumer = errors.New("a consumer has the queue to itself")
	ErrNoRoom       = errors.New("the node has no memory for the next message")
	ErrDraining     = errors.New("the node is shutting down")
)

// Engine is where a dispatcher's messages come from.
type Engine interface {
	Look(vhost model.VhostRef, look engine.Look) error
	Poll(ctx context.Context, queueIDs []int64) (worthALook []int64, err error)
}

// Dispatcher serves all of a node's waiters. It is safe for concurrent use.
type Dispatcher struct {
	engine Engine
	bytes  *budget.Pool
	peers  Peers

	mu      sync.Mutex
	lines   map[int64]*line
	byName  map[queueName]*line
	holders map[int64][]*waiter
	loans   map[*rules.Claim]*loan
	// rivals holds when another node last went hungry on a queue, until this one has given way.
	rivals    map[int64]time.Time
	claimTime time.Duration
	draining  bool
}

type queueName struct{ vhost, queue string }

// New returns a dispatcher whose deliveries fit in the pool of bytes.
func New(source Engine, bytes *budget.Pool, peers Peers) *Dispatcher {
	return &Dispatcher{
		engine: source, bytes: bytes, peers: peers,
		lines: map[int64]*line{}, byName: map[queueName]*line{}, holders: map[int64][]*waiter{}, rivals: map[int64]time.Time{},
		loans: map[*rules.Claim]*loan{},
	}
}

// Announce is Wake on every node.
func (d *Dispatcher) Announce(ids []int64) {
	d.Wake(ids)
	d.peers.Wake(ids)
}

// Wake has the waiters on these queues, and those of these channels and consumers, look again.
func (d *Dispatcher) Wake(ids []int64) {
	if len(ids) == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wake(ids)
}

func (d *Dispatcher) wake(ids []int64) {
	for _, id := range ids {
		if l := d.lines[id]; l != nil {
			l.woken, l.empty = true, false
			d.stir(l)
		}
		for _, w := range d.holders[id] {
			w.nudge()
			d.stir(w.line)
		}
	}
}

// Poll finds what wake-ups were lost for, with one statement for all queues. It also forgets the lines that nobody
// stands in, which are kept until now for the worker who comes straight back.
func (d *Dispatcher) Poll(ctx context.Context) {
	d.mu.Lock()
	maps.DeleteFunc(d.lines, func(_ int64, l *line) bool { return l.deserted() })
	maps.DeleteFunc(d.byName, func(_ queueName, l *line) bool { return l.deserted() })
	maps.DeleteFunc(d.rivals, func(_ int64, since time.Time) bool { return time.Since(since) > rivalMemory })
	queueIDs := slices.Collect(maps.Keys(d.lines))
	d.mu.Unlock()
	if len(queueIDs) == 0 {
		return
	}
	worthALook, err := d.engine.Poll(ctx, queueIDs)
	if err != nil {
		worthALook = queueIDs // so that the gets hear of the failure
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range worthALook {
		if l := d.lines[id]; l != nil {
			for w := range l.all() {
				if w.full {
					w.nudge()
				}
			}
			d.stir(l)
		}
	}
}

// Drain ends every wait: gets come back with what they have, and streams with ErrDraining.
func (d *Dispatcher) Drain() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = true
	for _, l := range d.lines {
		for w := range l.all() {
			if w.stream {
				d.dismiss(w, ErrDraining)
			} else {
				d.stopWaiting(w)
			}
		}
	}
}
