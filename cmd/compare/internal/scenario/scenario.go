// Package scenario holds the experiments of docs/production/performance.md, and the goal that each one tests.
package scenario

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

// Metrics that several scenarios have.
const (
	rate     = "Messages a second"
	copyRate = "Copies a second"
	memory   = "Node's memory, MiB"

	mebibyte = 1 << 20
)

// Scenario is one experiment.
type Scenario struct {
	report.Section
	run func(context.Context, *session) error
}

// All lists the scenarios in the order of the page.
var All = []Scenario{
	batch, single, latency, overAMQP, held, backlog, beside, keys, blocked, history, queues, copies, nodes, distant, goClient,
	routing, fanout, transient, auth, polls, idle, soak,
}

// Settings say how long and how often things are measured.
type Settings struct {
	// LongRounds is for the runs that take a minute or more.
	Rounds, LongRounds                       int
	Warmup, Duration, Held, Idle, Soak, Rest time.Duration
	// Shrink divides the numbers of messages, queues, bindings and polls, to try a scenario out.
	Shrink int
	// Only, if set, leaves out the subjects whose names and systems contain none of these words.
	Only []string
}

// session is a scenario being run.
type session struct {
	Settings
	lab     *peer.Lab
	log     io.Writer
	outcome report.Outcome
}

// Run measures the scenario, and logs each sample.
func (s Scenario) Run(ctx context.Context, lab *peer.Lab, settings Settings, log io.Writer) (*report.Outcome, error) {
	running := &session{Settings: settings, lab: lab, log: log}
	if err := s.run(ctx, running); err != nil {
		return nil, err
	}
	if len(running.outcome.Figures) == 0 {
		return nil, fmt.Errorf("it has no subject named like %s", strings.Join(settings.Only, " or "))
	}
	return &running.outcome, nil
}

func (s *session) add(subject, metric string, sample float64) {
	s.outcome.Add(subject, metric, sample)
	fmt.Fprintf(s.log, "  %-34s %-38s %12.2f\n", subject, metric, sample)
}

// timed gives a workload the session's durations.
func (s *session) timed(w bench.Workload) bench.Workload {
	w.Warmup, w.Duration = s.Warmup, s.Duration
	return w
}

func (s *session) shrunk(n int) int { return max(1, n/s.Shrink) }

func (s *session) includes(subject string) bool {
	return len(s.Only) == 0 || slices.ContainsFunc(s.Only, func(word string) bool {
		return strings.Contains(strings.ToLower(subject), strings.ToLower(word))
	})
}

// withNode gives the function a node on an empty database.
func (s *session) withNode(ctx context.Context, use func(*peer.Node) error) error {
	return s.lab.With(func(site *peer.Site) error {
		node, err := site.Warren(ctx, peer.Setup{})
		if err != nil {
			return err
		}
		return use(node)
	})
}

func key(subject, metric string) report.Key { return report.Key{Subject: subject, Metric: metric} }

// ratesAgainst shows the rates of each group of subjects as multiples of the rate of its first.
func ratesAgainst(groups ...[]string) map[report.Key]report.Key {
	baselines := map[report.Key]report.Key{}
	for _, group := range groups {
		for _, subject := range group {
			for _, metric := range []string{rate, firstThird, finalThird} {
				baselines[key(subject, metric)] = key(group[0], rate)
			}
		}
	}
	return baselines
}

// timeCalls makes calls one after another, and returns their latency.
func timeCalls(n int, call func(i int) error) (bench.Latency, error) {
	times := bench.NewHistogram()
	for i := range n {
		start := time.Now()
		if err := call(i); err != nil {
			return bench.Latency{}, err
		}
		times.Record(time.Since(start))
	}
	return times.Latency(), nil
}
