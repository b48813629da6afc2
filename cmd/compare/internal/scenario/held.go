package scenario

import (
	"context"

	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	whileHeld              = ", snapshot held"
	warrenHeld             = "Warren" + whileHeld
	firstThird, finalThird = "In the first third", "In the last third"
)

var held = Scenario{
	Section: report.Section{
		Name: "held", Title: "While an old snapshot is held",
		Summary: "Batches of 100 with 1% requeued, while another transaction keeps vacuum from removing any row, as a backup does. " +
			"Rates are multiples of the same system's rate with no snapshot held.",
		Baselines: ratesAgainst([]string{warren.name, warrenHeld},
			[]string{release.name, release.name + whileHeld}, []string{textbook.name, textbook.name + whileHeld}),
		Goals: []report.Goal{
			{Text: "With a snapshot held, against without", Figure: key(warrenHeld, rate), Over: key(warren.name, rate), AtLeast: 0.8},
			{Text: "With a snapshot held, the last third against the first", Figure: key(warrenHeld, finalThird), Over: key(warrenHeld, firstThird), AtLeast: 0.9},
			{Text: "With a snapshot held, against the last release", Figure: key(warrenHeld, rate), Over: key(release.name+whileHeld, rate), AtLeast: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		free := s.timed(bench.Batched())
		free.RequeuePercent = 1
		long := free
		long.Duration = s.Held
		var list []entry
		for _, system := range []system{warren, release, textbook} {
			list = append(list, entry{system: system, workload: free},
				entry{system: system.named(system.name + whileHeld), workload: long, long: true, ready: holdSnapshot})
		}
		return s.race(ctx, list, func(l lap) error {
			if third := len(l.Timeline) / 3; l.long && third > 0 {
				s.add(l.name, firstThird, mean(l.Timeline[:third]))
				s.add(l.name, finalThird, mean(l.Timeline[len(l.Timeline)-third:]))
				s.outcome.Trace(report.Series{Key: key(l.name, rate), StepSeconds: 1, Points: l.Timeline})
			}
			return nil
		})
	},
}

func holdSnapshot(ctx context.Context, broker bench.Broker) error {
	return broker.(interface{ HoldSnapshot(context.Context) error }).HoldSnapshot(ctx)
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
