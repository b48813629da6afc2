package scenario

import (
	"context"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const shallow, shallowReleased, deep = "50,000 messages", "50,000 messages, last release", "5 million messages"

var backlog = Scenario{
	Section: report.Section{
		Name: "backlog", Title: "Draining a backlog",
		Summary: "The queue is filled, and then 4 consumers empty it in batches of 100. The memory is the peak over both.",
		Goals: []report.Goal{
			{Text: "Draining 5 million, against 50,000", Figure: key(deep, rate), Over: key(shallow, rate), AtLeast: 0.8},
			{Text: "Memory with 5 million, against 50,000", Figure: key(deep, memory), Over: key(shallow, memory), AtMost: 1.25},
			{Text: "Draining 50,000, against the last release", Figure: key(shallow, rate), Over: key(shallowReleased, rate), AtLeast: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		list := entries(bench.Batched(), warren.named(shallow), release.named(shallowReleased), warren.named(deep))
		list[0].workload.Backlog, list[1].workload.Backlog = s.shrunk(50_000), s.shrunk(50_000)
		list[2].workload.Backlog, list[2].long = s.shrunk(5_000_000), true
		return s.race(ctx, list, func(l lap) error {
			_, peak, err := l.broker.(*peer.Node).Memory()
			s.add(l.name, memory, peak/mebibyte)
			return err
		})
	},
}
