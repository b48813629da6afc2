//go:build fault

// Package faults breaks a cluster in one way at a time, mends it, and times what its clients would notice.
package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/server/e2e/fault/traffic"
	"github.com/warrenmq/warren/server/e2e/wire"
)

// Node is a node with the wire that leads to its database.
type Node struct {
	*cluster.Node
	Wire *wire.Wire
}

// Target is a cluster under load.
type Target struct {
	T        testing.TB
	Nodes    []Node
	Database *cluster.Database
	Disk     *cluster.Disk
	Traffic  *traffic.Traffic
	Random   *rand.Rand
	Timings  Timings
}

// Fault is one way to break a cluster.
type Fault struct {
	Name string
	// share is how often it comes in a round: less for those that take long.
	share  int
	inject func(*Target)
}

var all = []Fault{
	{"node killed", 6, killNode},
	{"all nodes but one killed", 1, killAllButOne},
	{"node frozen", 2, freezeNode},
	{"node frozen holding a queue's lock", 1, freezeNodeHoldingLock},
	{"connections cut during commit", 6, cutCommits},
	{"LISTEN lost", 2, loseListen},
	{"PostgreSQL crashed", 4, crashDatabase},
	{"failover after a crash", 1, failOverAfterCrash},
	{"failover from a silent primary", 1, failOverFromSilence},
	{"database disk full", 1, fillDisk},
}

// Schedule returns count faults in a random order, of which the first are one of each kind.
func Schedule(random *rand.Rand, count int) []Fault {
	var schedule []Fault
	for len(schedule) < count {
		var round []Fault
		for _, fault := range all {
			for i := range fault.share {
				if i == 0 || len(schedule) > 0 {
					round = append(round, fault)
				}
			}
		}
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		schedule = append(schedule, round...)
	}
	return schedule[:count]
}

// Inject lets traffic flow for a moment, applies the fault, and returns when every node serves again.
func (t *Target) Inject(fault Fault) {
	t.T.Helper()
	t.pause(200*time.Millisecond, 700*time.Millisecond)
	fault.inject(t)
	for _, node := range t.Nodes {
		node.RequireRunning()
	}
	t.timeUntilServing(t.Nodes)
}

// pick returns a random node, and the rest.
func (t *Target) pick() (Node, []Node) {
	order := make([]Node, len(t.Nodes))
	for i, j := range t.Random.Perm(len(order)) {
		order[i] = t.Nodes[j]
	}
	return order[0], order[1:]
}

// pause is the length of a fault, or of the calm between two.
func (t *Target) pause(shortest, longest time.Duration) {
	time.Sleep(shortest + time.Duration(t.Random.Int64N(int64(longest-shortest))))
}
