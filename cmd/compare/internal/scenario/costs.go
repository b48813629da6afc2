package scenario

import (
	"context"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	oneQueue, manyQueues          = "One queue", "1,000 queues"
	manyReleased                  = "1,000 queues, last release"
	onDisk, inMemory              = "Persistent", "Transient"
	aloneOnDisk, aloneInMemory    = "Persistent, one producer", "Transient, one producer"
	open, withPassword, withToken = "No authentication", "Password", "Token"
)

var queues = Scenario{
	Section: report.Section{
		Name: "queues", Title: "Many busy queues",
		Summary: "64 producers send one message a request, to each queue in turn. One queue has 64 consumers; 1,000 have one each. " +
			"Rates are multiples of Warren's with one queue.",
		Baselines: ratesAgainst([]string{oneQueue, manyQueues, manyReleased}),
		Goals: []report.Goal{
			{Text: "1,000 busy queues, against one", Figure: key(manyQueues, rate), Over: key(oneQueue, rate), AtLeast: 0.5},
			{Text: "1,000 busy queues, against the last release", Figure: key(manyQueues, rate), Over: key(manyReleased, rate), AtLeast: 1},
		},
	},
	run: func(ctx context.Context, s *session) error {
		list := entries(s.timed(bench.Single()), warren.named(oneQueue), warren.named(manyQueues), release.named(manyReleased))
		list[1].workload.Queues, list[2].workload.Queues = s.shrunk(1000), s.shrunk(1000)
		return s.race(ctx, list, nil)
	},
}

var transient = Scenario{
	Section: report.Section{
		Name: "transient", Title: "Transient messages",
		Summary: "One message a request, from 64 producers to 64 consumers, and from one to one. " +
			"A transient message is confirmed without waiting for the disk. Rates are multiples of the persistent rate with as many producers.",
		Baselines: ratesAgainst([]string{onDisk, inMemory}, []string{aloneOnDisk, aloneInMemory}),
		Goals: []report.Goal{
			{Text: "Transient against persistent, 64 producers", Figure: key(inMemory, rate), Over: key(onDisk, rate), AtLeast: 1.05},
			{Text: "Transient against persistent, one producer", Figure: key(aloneInMemory, rate), Over: key(aloneOnDisk, rate), AtLeast: 1.05},
		},
	},
	run: func(ctx context.Context, s *session) error {
		crowd := s.timed(bench.Single())
		alone := crowd
		alone.Producers, alone.Consumers = 1, 1
		list := append(entries(crowd, warren.named(onDisk), warren.named(inMemory)),
			entries(alone, warren.named(aloneOnDisk), warren.named(aloneInMemory))...)
		list[1].workload.Transient, list[3].workload.Transient = true, true
		return s.race(ctx, list, func(l lap) error {
			s.add(l.name, "Publish to confirm, p50, ms", l.Confirm.P50)
			return nil
		})
	},
}

var auth = Scenario{
	Section: report.Section{
		Name: "auth", Title: "Authentication",
		Summary: "64 producers and 64 consumers, one message a request, as an ordinary user whose rights are checked each time. " +
			"Rates are multiples of the rate with no authentication.",
		Baselines: ratesAgainst([]string{open, withPassword, withToken}),
		Goals: []report.Goal{
			{Text: "With a password, against no authentication", Figure: key(withPassword, rate), Over: key(open, rate), AtLeast: 0.95},
			{Text: "With a token, against no authentication", Figure: key(withToken, rate), Over: key(open, rate), AtLeast: 0.95},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.race(ctx, entries(s.timed(bench.Single()), warren.named(open),
			warrenWith(withPassword, peer.Setup{Login: peer.PasswordLogin}), warrenWith(withToken, peer.Setup{Login: peer.TokenLogin})), nil)
	},
}
