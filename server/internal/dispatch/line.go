package dispatch

import (
	"container/list"
	"iter"
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
)

// crampedPause is how long a line waits for memory before it tries again.
const crampedPause = 20 * time.Millisecond

// line is the waiters on one queue, in the order they will be served. The dispatcher's mutex guards it.
type line struct {
	vhost   model.VhostRef
	queueID int64
	waiters list.List
	// serving says which of two goroutines are asking the engine for steps. stirred: one more step must begin.
	serving [2]bool
	stirred bool
	// loans counts the steps that have some of the waiters.
	loans int
	// woken: a message has become ready since the last claim began. empty: the last claim found no more, and none has
	// come since. drained: it also noted that a get waits, so that another get need not ask.
	woken, empty, drained bool
	// These are from the last answer. Until there is one, the leases are taken to be brief.
	soleConsumer, busyHolder    int64
	brief, deep, cramped, gated bool
	// opening wakes the line when its queue's rate limit allows another delivery.
	opening *time.Timer
	// hungryAt is when the line last told other nodes that it gets nothing, or zero if it has been fed since.
	hungryAt time.Time
	// turnOver is closed to end the wait, while the line gives way to another node.
	turnOver chan struct{}
}

// all yields the waiters, each of which may be dismissed meanwhile.
func (l *line) all() iter.Seq[*waiter] {
	return func(yield func(*waiter) bool) {
		for place := l.waiters.Front(); place != nil; {
			next := place.Next()
			if !yield(place.Value.(*waiter)) {
				return
			}
			place = next
		}
	}
}

// apart tells whether the line is kept out of steps that wait for the disk. A brief lease could run out meanwhile.
// A deep queue has nothing to hand over, and its claims are quicker on a core of their own.
func (l *line) apart() bool { return l.brief || l.deep }

func (l *line) deserted() bool { return l.serving == [2]bool{} && l.loans == 0 && l.waiters.Len() == 0 }

// stir makes sure that a claim for the line begins after this moment.
func (d *Dispatcher) stir(l *line) {
	l.stirred, l.drained = true, false
	if server := slices.Index(l.serving[:l.mostLoans()], false); server >= 0 && l.needsStep() {
		l.serving[server] = true
		go d.serve(l, server)
	}
}

// needsStep is false while a step has the waiters, since their line is stirred again when they are handed back.
func (l *line) needsStep() bool { return l.stirred && l.mayLend() }

// mostLoans lets one step on a backlog work in the database while the node is busy with another's messages.
func (l *line) mostLoans() int {
	if l.deep {
		return 2
	}
	return 1
}

func (l *line) mayLend() bool {
	return l.waiters.Len() > 0 && (l.loans == 0 || l.loans < l.mostLoans() && l.want() > 0)
}

func (d *Dispatcher) serve(l *line, server int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for l.needsStep() && server < l.mostLoans() {
		if l.cramped {
			d.mu.Unlock()
			time.Sleep(crampedPause)
			d.mu.Lock()
		}
		d.giveWay(l)
		look := engine.Look{QueueID: l.queueID, Want: l.want(), Apart: l.apart(), Second: server > 0, BusyHolder: l.busyHolder}
		look.Gated = l.gated && look.Want > 0
		l.cramped, l.busyHolder = false, 0

		d.mu.Unlock()
		err := d.engine.Look(l.vhost, look)
		d.mu.Lock()

		if err != nil {
			l.stirred = false // a stream waits for the database to come back, and the next poll
			for w := range l.all() {
				if !w.stream {
					d.dismiss(w, err)
				}
			}
		}
	}
	if l.serving[server] = false; l.stirred {
		d.stir(l)
	}
}

// want is how many messages one claim for the line could take.
func (l *line) want() (want int) {
	for w := range l.all() {
		if !w.asked {
			want += w.want()
		}
		if want >= model.MaxBatch {
			return model.MaxBatch
		}
	}
	return want
}

// needsAnother tells whether a waiter could use another claim, or is a get that has had no answer yet.
func (l *line) needsAnother(drained bool) bool {
	for w := range l.all() {
		if !w.asked && (!drained && w.want() > 0 || w.unanswered()) {
			return true
		}
	}
	return false
}
