package scenario

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	growth                        = "Growth of tables and indexes, MiB"
	middlePeak, lastPeak, resting = "Peak in the middle third, MiB", "Peak in the last third, MiB", "After resting, MiB"
	shortRun                      = "Warren, a short run"
	// soakSamples is how often sizes are read during the load.
	soakSamples = 120
)

var fanout = Scenario{
	Section: report.Section{
		Name: "fanout", Title: "A large message to many queues",
		Summary: "One message of 1 MiB of random text goes to 100 queues, and is then received intact from each.",
		Goals:   []report.Goal{{Text: "Stored for 1 MiB in 100 queues, MiB", Figure: key(warren.name, growth), AtMost: 2}},
	},
	run: func(ctx context.Context, s *session) error {
		w := bench.Batched()
		w.Producers, w.Batch, w.Size, w.Fanout, w.Backlog = 1, 1, mebibyte, 100, 1
		return s.withNode(ctx, func(node *peer.Node) error {
			topology, err := node.Declare(ctx, w)
			if err != nil {
				return err
			}
			before, err := node.StoredBytes(ctx)
			if err != nil {
				return err
			}
			result, err := bench.Run(ctx, topology, w, bench.Options{Ready: func(ctx context.Context) error {
				after, err := node.StoredBytes(ctx)
				s.add(warren.name, growth, (after-before)/mebibyte)
				return err
			}})
			s.add(warren.name, "Publish to confirm, ms", result.Confirm.Max)
			return err
		})
	},
}

var soak = Scenario{
	Section: report.Section{
		Name: "soak", Title: "A long run flat out",
		Summary: "Batches of 100, and then a rest with the queue still there. The sizes are of all tables and indexes together, under autovacuum alone. " +
			"Rates are multiples of a short run's.",
		Baselines: ratesAgainst([]string{shortRun, warren.name}),
		Goals: []report.Goal{
			{Text: "Peak size in the last third of a long run, against the middle", Figure: key(warren.name, lastPeak), Over: key(warren.name, middlePeak), AtMost: 1.25},
			{Text: "Size after resting, against that peak", Figure: key(warren.name, resting), Over: key(warren.name, lastPeak), AtMost: 0.5},
		},
	},
	run: func(ctx context.Context, s *session) error {
		if err := s.race(ctx, entries(s.timed(bench.Batched()), warren.named(shortRun)), nil); err != nil {
			return err
		}
		return s.withNode(ctx, func(node *peer.Node) error { return s.runSoak(ctx, node, warren.name, bench.Batched()) })
	},
}

func (s *session) runSoak(ctx context.Context, node *peer.Node, subject string, w bench.Workload) error {
	w.Warmup, w.Duration = 0, s.Soak
	topology, err := node.Declare(ctx, w)
	if err != nil {
		return err
	}
	var (
		result bench.Result
		sizes  []float64
	)
	step := s.Soak / soakSamples
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		result, err = bench.Run(running, topology, w, bench.Options{})
		return err
	})
	group.Go(func() error {
		for start := time.Now(); len(sizes) < soakSamples+int(s.Rest/step); {
			paused := bench.Pause(running, time.Until(start.Add(time.Duration(len(sizes)+1)*step)))
			size, err := node.StoredBytes(running)
			if err := errors.Join(paused, err); err != nil {
				return err
			}
			sizes = append(sizes, size/mebibyte)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	_, peak, err := node.Memory()
	s.add(subject, rate, result.PerSecond)
	s.add(subject, middlePeak, slices.Max(sizes[soakSamples/3:soakSamples*2/3]))
	s.add(subject, lastPeak, slices.Max(sizes[soakSamples*2/3:soakSamples]))
	s.add(subject, resting, sizes[len(sizes)-1])
	s.add(subject, memory, peak/mebibyte)
	s.outcome.Trace(report.Series{Key: key(subject, "Tables and indexes, MiB"), StepSeconds: step.Seconds(), Points: sizes})
	return err
}
