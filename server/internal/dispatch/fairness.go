package dispatch

import (
	"time"

	"github.com/warrenmq/warren/storage/rules"
)

// The node that takes a publish hears of it first, and would win every message. So a node that is woken and
// finds nothing says that it is hungry, and the others hold back until it says that it has been fed. Both
// words take as long to arrive, so the turns are alike however slow the database is.
const (
	// The hungry node's waiter may have left, so the wait for it ends after as long as several claims take.
	claimsPerTurn = 8
	shortestTurn  = 25 * time.Millisecond
	longestTurn   = time.Second
	rivalMemory   = time.Minute
)

// Peers wakes other nodes' waiters, and tells them how this one's fare on a queue. It must not block.
type Peers interface {
	Wake(ids []int64)
	Hungry(queueID int64)
	Fed(queueID int64)
}

// RivalHungry notes that another node's waiters on a queue are getting nothing.
// A node that is hungry itself does not give way, so some node always claims at once.
func (d *Dispatcher) RivalHungry(queueID int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[queueID]; l == nil || l.hungryAt.IsZero() {
		d.rivals[queueID] = time.Now()
	}
}

// RivalFed notes that the hungry node has had its turn.
func (d *Dispatcher) RivalFed(queueID int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.rivals, queueID)
	if l := d.lines[queueID]; l != nil && l.turnOver != nil {
		close(l.turnOver)
		l.turnOver = nil
	}
}

func (d *Dispatcher) owesTurn(l *line) bool {
	_, owed := d.rivals[l.queueID]
	return owed
}

// giveWay waits, without the mutex, if another node is owed the message that woke the line.
func (d *Dispatcher) giveWay(l *line) {
	if !d.owesTurn(l) || !l.woken {
		return
	}
	over, limit := make(chan struct{}), min(max(claimsPerTurn*d.claimTime, shortestTurn), longestTurn)
	l.turnOver = over
	d.mu.Unlock()
	select {
	case <-over:
	case <-time.After(limit):
		d.RivalFed(l.queueID)
	}
	d.mu.Lock()
	// To find nothing now is no cause for complaint.
	l.woken = false
}

// noteClaimTime keeps a moving average.
func (d *Dispatcher) noteClaimTime(took time.Duration) {
	d.claimTime += (min(took, longestTurn) - d.claimTime) / 4
}

func (d *Dispatcher) noteFairness(l *line, woken bool, answer rules.Answer) {
	switch fed := len(answer.Served) > 0; {
	case fed && !l.hungryAt.IsZero():
		l.hungryAt = time.Time{}
		d.peers.Fed(l.queueID)
	case !fed && woken && answer.Drained && answer.SoleConsumer == 0 && time.Since(l.hungryAt) >= shortestTurn:
		l.hungryAt = time.Now()
		delete(d.rivals, l.queueID)
		d.peers.Hungry(l.queueID)
	}
}
