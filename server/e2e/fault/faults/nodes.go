//go:build fault

package faults

import (
	"syscall"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/server/e2e/wire"
)

func killNode(t *Target) {
	victim, others := t.pick()
	t.kill([]Node{victim}, others)
}

func killAllButOne(t *Target) {
	survivor, others := t.pick()
	t.kill(others, []Node{survivor})
}

func (t *Target) kill(victims, survivors []Node) {
	for _, victim := range victims {
		victim.Kill()
	}
	t.Timings.add(killedStall, t.timeUntilServing(survivors))
	t.pause(0, 500*time.Millisecond)
	for _, victim := range victims {
		victim.Start()
	}
}

func freezeNode(t *Target) {
	victim, others := t.pick()
	victim.Signal(syscall.SIGSTOP)
	defer victim.Signal(syscall.SIGCONT)
	t.Timings.add(frozenStall, t.timeUntilServing(others))
	t.pause(200*time.Millisecond, 2*time.Second)
}

// lockHeldForAbsentClient is true when a session that holds a queue's lock has waited some time for the rest of its pipeline.
const lockHeldForAbsentClient = `SELECT EXISTS (
	SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND classid = warren.lock_class(5)::oid AND granted
	  AND wait_event = 'ClientRead' AND query_start < now() - interval '100 ms')`

// freezeNodeHoldingLock picks the worst moment, which chance would seldom find: the node has sent all but the
// last statement of each write. None of PostgreSQL's timeouts covers that.
func freezeNodeHoldingLock(t *Target) {
	victim, others := t.pick()
	thawed := make(chan struct{})
	defer close(thawed)
	started := time.Now()
	defer victim.Wire.Tamper(wire.Rule{Request: func(session *wire.Session, request wire.Request) []byte {
		if request.Statements < 2 {
			return request.Bytes
		}
		session.Send(request.Bytes[:request.LastStatement])
		<-thawed
		return request.Bytes[request.LastStatement:]
	}})()
	go func() { _ = t.Traffic.Probe(victim.URL()) }() // so that it has a write to send
	cluster.Await(t.T, "the node to hold a lock", func() error { return cluster.Holds(t.Database.URL(), lockHeldForAbsentClient) })
	victim.Signal(syscall.SIGSTOP)
	defer victim.Signal(syscall.SIGCONT)
	t.timeUntilServing(others)
	t.Timings.add(frozenStall, time.Since(started))
}
