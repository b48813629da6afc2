package scenario

import (
	"context"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const bareHTTP, throughClient = "Bare HTTP", "The Go client"

var goClient = Scenario{
	Section: report.Section{
		Name: "client", Title: "The Go client",
		Summary: "Batches of 100 through `PublishBatch` and `Work`, with a `Prefetch` of 100 and every other setting at its default. " +
			"Rates are multiples of the rate of the bare HTTP driver, which the other tables use.",
		Baselines: ratesAgainst([]string{bareHTTP, throughClient}),
		Goals: []report.Goal{
			{Text: "The Go client, against bare HTTP", Figure: key(throughClient, rate), Over: key(bareHTTP, rate), AtLeast: 0.9},
		},
	},
	run: func(ctx context.Context, s *session) error {
		client := system{throughClient, warren.product, func(ctx context.Context, site *peer.Site) (bench.Broker, error) {
			return site.GoClient(ctx)
		}}
		return s.race(ctx, entries(s.timed(bench.Batched()), warren.named(bareHTTP), client), s.addCPU)
	},
}
