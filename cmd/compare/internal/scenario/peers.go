package scenario

import (
	"context"

	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const receiptP50, receiptP99 = "Publish to receipt, p50, ms", "Publish to receipt, p99, ms"

var batch = Scenario{
	Section: report.Section{
		Name: "batch", Title: "Batches of 100", Bars: rate,
		Summary: "4 producers and 4 consumers, flat out. RabbitMQ's HTTP API has no batch publish.",
		Goals: []report.Goal{
			{Text: "Batches, against the last release", Figure: key(warren.name, rate), Over: key(release.name, rate), AtLeast: 1.2},
			{Text: "Batches, against a quorum queue", Figure: key(warren.name, rate), Over: key(quorum.name, rate), AtLeast: 2},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.race(ctx, entries(s.timed(bench.Batched()), warren, release, quorum, classic, jetStream, jetStreamFsync, textbook), s.addCPU)
	},
}

var single = Scenario{
	Section: report.Section{
		Name: "single", Title: "One message a request", Bars: rate,
		Summary: "64 producers and 64 consumers, flat out.",
		Goals: []report.Goal{
			{Text: "Single messages, against the last release", Figure: key(warren.name, rate), Over: key(release.name, rate), AtLeast: 1.35},
			{Text: "Single messages, against a quorum queue", Figure: key(warren.name, rate), Over: key(quorum.name, rate), AtLeast: 1},
			{Text: "Single messages, against RabbitMQ's HTTP API", Figure: key(warren.name, rate), Over: key(rabbitHTTP.name, rate), AtLeast: 10},
		},
	},
	run: func(ctx context.Context, s *session) error {
		list := entries(s.timed(bench.Single()), warren, release, quorum, classic, rabbitHTTP, jetStream, jetStreamFsync, textbook)
		return s.race(ctx, list, s.addCPU)
	},
}

var latency = Scenario{
	Section: report.Section{
		Name: "latency", Title: "Latency at 500 a second", Bars: receiptP99,
		Summary: "8 producers and 8 consumers, one message a request. Lower is better.",
		Goals: []report.Goal{
			{Text: "Latency at p99, against the last release", Figure: key(warren.name, receiptP99), Over: key(release.name, receiptP99), AtMost: 0.7},
			{Text: "Latency at p99, against a quorum queue", Figure: key(warren.name, receiptP99), Over: key(quorum.name, receiptP99), AtMost: 1.5},
		},
	},
	run: func(ctx context.Context, s *session) error {
		w := s.timed(bench.Single())
		w.Producers, w.Consumers, w.Rate = 8, 8, 500
		return s.race(ctx, entries(w, warren, release, quorum, jetStream), func(l lap) error {
			s.add(l.name, receiptP50, l.Receipt.P50)
			s.add(l.name, receiptP99, l.Receipt.P99)
			return nil
		})
	},
}
