//go:build fault

package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/server/e2e/fault/traffic"
)

// Measure is a time that docs/production/guarantees.md puts a limit on.
type Measure struct {
	Name  string
	Limit time.Duration
}

var (
	recovery       = Measure{"all nodes serving, after the database's return", 5 * time.Second}
	silentRecovery = Measure{"all nodes serving, after a silent primary is replaced", 5 * time.Second}
	refusal        = Measure{"a 503 or 504, while the database is away", 5 * time.Second}
	frozenStall    = Measure{"a queue stalled by a frozen node", 10 * time.Second}
	killedStall    = Measure{"a queue stalled by a killed node", 5 * time.Second}
	wakeUp         = Measure{"a waiting get woken without LISTEN", 5 * time.Second}
)

// Timings holds every sample of each measure.
type Timings map[Measure][]time.Duration

func (ts Timings) add(measure Measure, sample time.Duration) {
	ts[measure] = append(ts[measure], sample)
}

// Err names the measures that went over their limits.
func (ts Timings) Err() (err error) {
	for measure, samples := range ts {
		if longest := slices.Max(samples); longest > measure.Limit {
			err = errors.Join(err, fmt.Errorf("%s: %s is over the limit of %s", measure.Name, longest, measure.Limit))
		}
	}
	return err
}

func (ts Timings) String() string {
	var text strings.Builder
	for _, measure := range slices.SortedFunc(maps.Keys(ts), func(a, b Measure) int { return strings.Compare(a.Name, b.Name) }) {
		samples := slices.Sorted(slices.Values(ts[measure]))
		fmt.Fprintf(&text, "\n%-54s median %5.2f s, longest %5.2f s of %3d; limit %s", measure.Name,
			samples[len(samples)/2].Seconds(), slices.Max(samples).Seconds(), len(samples), measure.Limit)
	}
	return text.String()
}

// timeUntilServing waits until each of the nodes has published to every queue and taken from one.
func (t *Target) timeUntilServing(nodes []Node) time.Duration {
	t.T.Helper()
	started := time.Now()
	var probes errgroup.Group
	for _, node := range nodes {
		probes.Go(func() error {
			return cluster.Retry(func() error { return t.Traffic.Probe(node.URL()) })
		})
	}
	if err := probes.Wait(); err != nil {
		t.T.Fatalf("a node has not served for %s: %v", cluster.Patience, err)
	}
	return time.Since(started)
}

// timeRefusals requires of every node a 503 or a 504, and that it soon says it is not ready.
func (t *Target) timeRefusals() {
	t.T.Helper()
	for _, node := range t.Nodes {
		started := time.Now()
		t.requireRefusal(t.Traffic.Probe(node.URL()))
		t.Timings.add(refusal, time.Since(started))
	}
	for _, node := range t.Nodes {
		cluster.Await(t.T, "/readyz to fail", func() error {
			if node.Ready() == nil {
				return errors.New("it answers 200 without a database")
			}
			return nil
		})
	}
}

func (t *Target) requireRefusal(err error) {
	t.T.Helper()
	problem, ok := errors.AsType[*traffic.Problem](err)
	if !ok || problem.Status != http.StatusServiceUnavailable && problem.Status != http.StatusGatewayTimeout {
		t.T.Errorf("a write that the database cannot take got %v, want a 503 or a 504", err)
	}
}
