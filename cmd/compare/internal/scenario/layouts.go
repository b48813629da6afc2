package scenario

import (
	"context"
	"time"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

var copies = Scenario{
	Section: report.Section{
		Name: "copies", Title: "Fan-out to 10 queues",
		Summary: "4 producers send batches of 100, and each message goes to 10 queues that have one consumer each.",
		Goals: []report.Goal{
			{Text: "Fan-out to 10, against the last release", Figure: key(warren.name, copyRate), Over: key(release.name, copyRate), AtLeast: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		w := s.timed(bench.Batched())
		w.Fanout = 10
		return s.race(ctx, entries(w, warren, release), nil)
	},
}

var nodes = Scenario{
	Section: report.Section{
		Name: "nodes", Title: "Two nodes on one queue",
		Summary: "Batches of 100. The nodes share a database, and each has 2 of the producers and 2 of the consumers.",
		Goals: []report.Goal{
			{Text: "Two nodes, against the last release", Figure: key(warren.name, rate), Over: key(release.name, rate), AtLeast: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.race(ctx, entries(s.timed(bench.Batched()), bothVersions(peer.Setup{OtherNodes: 1})...), nil)
	},
}

var distant = Scenario{
	Section: report.Section{
		Name: "distant", Title: "A database 2 ms away",
		Summary: "A proxy adds 2 ms to each round trip between the node and PostgreSQL. The rate is of batches of 100. " +
			"The latency is of 50 messages a second, one a request, from 4 producers to 4 consumers.",
		Goals: []report.Goal{
			{Text: "Batches at 2 ms, against the last release", Figure: key(warren.name, rate), Over: key(release.name, rate), AtLeast: 1},
			{Text: "Latency at 2 ms, against the last release", Figure: key(warren.name, receiptP50), Over: key(release.name, receiptP50), AtMost: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		systems, flatOut := bothVersions(peer.Setup{RoundTrip: 2 * time.Millisecond}), s.timed(bench.Batched())
		slow := flatOut
		slow.Batch, slow.Rate = 1, 50
		return s.race(ctx, append(entries(flatOut, systems...), entries(slow, systems...)...), func(l lap) error {
			if l.workload.Rate > 0 {
				s.add(l.name, receiptP50, l.Receipt.P50)
			}
			return nil
		})
	},
}
