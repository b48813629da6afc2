package scenario

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
	driver "github.com/warrenmq/warren/cmd/internal/bench/warren"
)

const (
	alone, besideDelayed, besideParked = "Nothing else", "A million delayed", "A million parked"
	millionReady                       = "A million ready"
	countsTime                         = "Reading the counts, p50, ms"
)

var beside = Scenario{
	Section: report.Section{
		Name: "beside", Title: "Beside a million other messages",
		Summary: "Batches of 100 through a queue that also holds delayed or parked messages, and the time that `GET` of the queue takes. " +
			"Rates are multiples of the rate with nothing else in the queue.",
		Baselines: ratesAgainst([]string{alone, besideDelayed, besideParked}),
		Goals: []report.Goal{
			{Text: "Beside a million delayed, against none", Figure: key(besideDelayed, rate), Over: key(alone, rate), AtLeast: 0.9},
			{Text: "Beside a million parked, against none", Figure: key(besideParked, rate), Over: key(alone, rate), AtLeast: 0.9},
			{Text: "Counts of a million ready messages, ms", Figure: key(millionReady, countsTime), AtMost: 50},
			{Text: "Counts of a million delayed messages, ms", Figure: key(besideDelayed, countsTime), AtMost: 50},
			{Text: "Counts of a million parked messages, ms", Figure: key(besideParked, countsTime), AtMost: 50},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.lab.With(func(site *peer.Site) error { return s.runBeside(ctx, site) })
	},
}

// crowdedQueue is a queue in a database of its own. Filling one takes too long to repeat for each round.
type crowdedQueue struct {
	name string
	node *peer.Node
	*driver.Topology
}

func (s *session) runBeside(ctx context.Context, site *peer.Site) error {
	w, million := s.timed(bench.Batched()), int64(s.shrunk(1_000_000))
	var all []crowdedQueue
	for _, name := range []string{alone, besideDelayed, besideParked} {
		q, err := newCrowdedQueue(ctx, site, name, w)
		if err != nil {
			return err
		}
		all = append(all, q)
	}
	delayed, parked := all[1], all[2]
	if err := delayed.fill(ctx, million, w.Size, filler{DelayMs: (24 * time.Hour).Milliseconds()}); err != nil {
		return err
	}
	if err := parked.fill(ctx, million, w.Size, filler{}); err != nil {
		return err
	}
	for range s.Rounds {
		if err := s.timeCounts(ctx, parked, millionReady, api.Counts{Ready: million}); err != nil {
			return err
		}
	}
	if err := parked.settleAll(ctx, "reject"); err != nil {
		return err
	}
	for _, q := range all {
		if err := q.node.Tidy(ctx); err != nil {
			return err
		}
	}
	counts := []api.Counts{{}, {Delayed: million}, {Dead: million}}
	for range s.Rounds {
		for i, q := range all {
			result, err := bench.Run(ctx, q, w, bench.Options{})
			if err != nil {
				return fmt.Errorf("%s: %w", q.name, err)
			}
			s.add(q.name, rate, result.PerSecond)
			if err := s.timeCounts(ctx, q, q.name, counts[i]); err != nil {
				return err
			}
			if err := q.node.Tidy(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func newCrowdedQueue(ctx context.Context, site *peer.Site, name string, w bench.Workload) (crowdedQueue, error) {
	node, err := site.Warren(ctx, peer.Setup{})
	if err != nil {
		return crowdedQueue{}, err
	}
	topology, err := node.Declare(ctx, w)
	if err != nil {
		return crowdedQueue{}, err
	}
	q := crowdedQueue{name, node, topology.(*driver.Topology)}
	// With one delivery allowed, a reject parks a message.
	return q, node.Call(ctx, http.MethodPatch, q.QueuePath(0), map[string]int{"max_deliveries": 1}, nil)
}

const fillBatch, fillClients = 1000, 3

// filler is a message for a crowded queue, which fill gives its route and its payload.
type filler struct {
	RoutingKey  string `json:"routing_key"`
	Payload     string `json:"payload"`
	DelayMs     int64  `json:"delay_ms,omitzero"`
	OrderingKey string `json:"ordering_key,omitzero"`
	// MessageID, if set, is followed in each message by its number, from 0.
	MessageID string `json:"message_id,omitzero"`
}

func (q crowdedQueue) fill(ctx context.Context, count int64, size int, like filler) error {
	like.RoutingKey, like.Payload = "0", strings.Repeat("x", size)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fillClients)
	for first := int64(0); first < count; first += fillBatch {
		messages := make([]filler, min(count-first, fillBatch))
		for i := range messages {
			if messages[i] = like; like.MessageID != "" {
				messages[i].MessageID += strconv.FormatInt(first+int64(i), 10)
			}
		}
		body := map[string][]filler{"messages": messages}
		group.Go(func() error {
			return q.node.Call(ctx, http.MethodPost, q.node.Path("exchanges", q.Exchange, "publish-batch"), body, nil)
		})
	}
	return group.Wait()
}

// settleAll takes every ready message, and sends an "ack" for it, or a "reject", which parks it.
func (q crowdedQueue) settleAll(ctx context.Context, verb string) error {
	group, ctx := errgroup.WithContext(ctx)
	for range fillClients {
		group.Go(func() error {
			for {
				tags, err := q.get(ctx, api.GetRequest{MaxMessages: new(fillBatch)})
				if err != nil || tags == nil {
					return err
				}
				if err := q.node.Call(ctx, http.MethodPost, q.QueuePath(0)+"/"+verb, map[string][]string{"delivery_tags": tags}, nil); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

func (s *session) timeCounts(ctx context.Context, q crowdedQueue, subject string, want api.Counts) error {
	times, err := timeCalls(5, func(int) error {
		var queue api.Queue
		if err := q.node.Call(ctx, http.MethodGet, q.QueuePath(0), nil, &queue); err != nil {
			return err
		}
		if queue.Counts != want {
			return fmt.Errorf("%s: the counts are %+v, not %+v", subject, queue.Counts, want)
		}
		return nil
	})
	if err == nil {
		s.add(subject, countsTime, times.P50)
	}
	return err
}
