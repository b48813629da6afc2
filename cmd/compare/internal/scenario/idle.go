package scenario

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	statements = "SQL statements a second"
	// countStatements leaves out its own calls.
	countStatements = `SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%'`
)

var polls = Scenario{
	Section: report.Section{
		Name: "polls", Title: "Idle long polls",
		Summary: "10,000 gets wait on 1,000 empty queues, each on its own connection. Afterwards they must deliver what is published. " +
			"The count is of the waiting; a get that times out and is sent again costs statements of its own.",
		Goals: []report.Goal{
			{Text: "Memory with 10,000 idle long polls, MiB", Figure: key(warren.name, memory), AtMost: 500},
			{Text: "SQL statements a second with them", Figure: key(warren.name, statements), AtMost: 10},
		},
	},
	run: func(ctx context.Context, s *session) error {
		w := bench.Single()
		w.Consumers, w.Queues, w.Warmup = s.shrunk(10_000), s.shrunk(1000), 0
		w.Rate, w.Duration = 500, s.Duration
		return s.withCountedNode(ctx, func(node *peer.Node) error {
			topology, err := node.Declare(ctx, w)
			if err != nil {
				return err
			}
			_, err = bench.Run(ctx, topology, w, bench.Options{Ready: func(ctx context.Context) error {
				start := time.Now()
				if err := awaitWaiters(ctx, node, w.Consumers); err != nil {
					return err
				}
				s.add(warren.name, "Until all are waiting, s", time.Since(start).Seconds())
				return s.watchIdle(ctx, node)
			}})
			return err
		})
	},
}

var idle = Scenario{
	Section: report.Section{
		Name: "idle", Title: "An idle node",
		Summary: "A node that has started and has no clients. The memory is its resident set, without PostgreSQL's.",
		Goals:   []report.Goal{{Text: "Memory of an idle node, MiB", Figure: key(warren.name, memory), AtMost: 40}},
	},
	run: func(ctx context.Context, s *session) error {
		return s.withCountedNode(ctx, func(node *peer.Node) error { return s.watchIdle(ctx, node) })
	},
}

func awaitWaiters(ctx context.Context, node *peer.Node, want int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("the node never had %d gets waiting", want))
	defer cancel()
	for {
		metrics, err := node.Text(ctx, "/metrics")
		if err != nil || strings.Contains(metrics, fmt.Sprintf("\nwarren_waiting_gets %d\n", want)) {
			return err
		}
		if err := bench.Pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// withCountedNode gives the function a node whose statements PostgreSQL counts.
func (s *session) withCountedNode(ctx context.Context, use func(*peer.Node) error) error {
	return s.lab.With(func(site *peer.Site) error {
		if err := site.StartPostgres(ctx, map[string]string{"shared_preload_libraries": "pg_stat_statements"}); err != nil {
			return err
		}
		node, err := site.Warren(ctx, peer.Setup{})
		if err != nil {
			return err
		}
		if _, err := node.Exec(ctx, "CREATE EXTENSION pg_stat_statements"); err != nil {
			return err
		}
		return use(node)
	})
}

// watchIdle lets the last requests arrive, and then measures a node that is left alone.
func (s *session) watchIdle(ctx context.Context, node *peer.Node) error {
	if err := bench.Pause(ctx, s.Idle/2); err != nil {
		return err
	}
	before, err := node.Number(ctx, countStatements)
	if err := errors.Join(err, bench.Pause(ctx, s.Idle)); err != nil {
		return err
	}
	after, err := node.Number(ctx, countStatements)
	if err != nil {
		return err
	}
	now, _, err := node.Memory()
	s.add(warren.name, memory, now/mebibyte)
	s.add(warren.name, statements, (after-before)/s.Idle.Seconds())
	return err
}
