package scenario

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	noKeys, fewKeys, someKeys, manyKeys = "No keys", "100 keys", "10,000 keys", "A million keys"
	draining                            = ", draining a million"

	behindNone, behindMillion = "Behind nothing", "Behind a million blocked"
	getTime, fedGets          = "A get, p50, ms", "Gets that were not empty, %"
)

var keys = Scenario{
	Section: report.Section{
		Name: "keys", Title: "Ordering keys",
		Summary: "Batches of 100, in which each message has one of so many ordering keys, at random. With few keys, and in a backlog, " +
			"most messages are blocked before they are delivered. Rates are multiples of the rate without keys.",
		Baselines: ratesAgainst([]string{noKeys, fewKeys, someKeys, manyKeys, someKeys + whileHeld}, []string{noKeys + draining, someKeys + draining, manyKeys + draining}),
		Goals: []report.Goal{
			{Text: "10,000 ordering keys, against none", Figure: key(someKeys, rate), Over: key(noKeys, rate), AtLeast: 0.6},
			{Text: "A million ordering keys, against none", Figure: key(manyKeys, rate), Over: key(noKeys, rate), AtLeast: 0.6},
			{Text: "10,000 keys with a snapshot held, against without", Figure: key(someKeys+whileHeld, rate), Over: key(someKeys, rate), AtLeast: 0.8},
		},
	},
	run: func(ctx context.Context, s *session) error {
		with := func(name string, keys int) entry {
			w := s.timed(bench.Batched())
			w.Keys = keys
			return entry{system: warren.named(name), workload: w}
		}
		held := with(someKeys+whileHeld, 10_000)
		held.workload.Duration, held.long, held.ready = s.Held, true, holdSnapshot
		list := []entry{with(noKeys, 0), with(fewKeys, 100), with(someKeys, 10_000), with(manyKeys, 1_000_000), held}
		for _, e := range []entry{with(noKeys+draining, 0), with(someKeys+draining, 10_000), with(manyKeys+draining, 1_000_000)} {
			e.workload.Backlog, e.long = s.shrunk(1_000_000), true
			list = append(list, e)
		}
		return s.race(ctx, list, nil)
	},
}

var blocked = Scenario{
	Section: report.Section{
		Name: "blocked", Title: "Behind one key with a million messages",
		Summary: "A message with a new key is published, and its get is timed, while another key's first message is unacked. Then eight workers " +
			"take ten messages at a time without waiting, from a queue in which a hundred keys always have a message ready or out.",
		Goals: []report.Goal{
			{Text: "A get behind a million blocked, against none", Figure: key(behindMillion, getTime), Over: key(behindNone, getTime), AtMost: 1.2},
			{Text: "Gets that were not empty while a key's head was ready, %", Figure: key(behindMillion, fedGets), AtLeast: 100},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.lab.With(func(site *peer.Site) error { return s.runBlocked(ctx, site) })
	},
}

func (s *session) runBlocked(ctx context.Context, site *peer.Site) error {
	w := bench.Batched()
	var both []crowdedQueue
	for i, name := range []string{behindNone, behindMillion} {
		q, err := newCrowdedQueue(ctx, site, name, w)
		if err != nil {
			return err
		}
		if err := q.fill(ctx, int64(1+i*s.shrunk(1_000_000)), w.Size, filler{OrderingKey: "deep"}); err != nil {
			return err
		}
		if _, err := q.get(ctx, api.GetRequest{LeaseMs: new(int64(3_600_000))}); err != nil {
			return err
		}
		if err := q.node.Tidy(ctx); err != nil {
			return err
		}
		both = append(both, q)
	}
	for _, measure := range []func(context.Context, crowdedQueue, int) error{s.timeFreshKeys, s.countFedGets} {
		for range s.Rounds {
			for _, q := range both {
				if err := measure(ctx, q, w.Size); err != nil {
					return fmt.Errorf("%s: %w", q.name, err)
				}
			}
		}
	}
	return nil
}

// get returns the tags of what it took.
func (q crowdedQueue) get(ctx context.Context, request api.GetRequest) (tags []string, err error) {
	var got struct {
		Deliveries []struct {
			Tag string `json:"delivery_tag"`
		} `json:"deliveries"`
	}
	err = q.node.Call(ctx, http.MethodPost, q.QueuePath(0)+"/get", request, &got)
	for _, delivery := range got.Deliveries {
		tags = append(tags, delivery.Tag)
	}
	return tags, err
}

func (q crowdedQueue) ack(ctx context.Context, tags []string) error {
	return q.node.Call(ctx, http.MethodPost, q.QueuePath(0)+"/ack", api.AckRequest{DeliveryTags: tags}, nil)
}

func (s *session) timeFreshKeys(ctx context.Context, q crowdedQueue, size int) error {
	times := bench.NewHistogram()
	for i := range s.shrunk(500) {
		if err := q.fill(ctx, 1, size, filler{OrderingKey: "fresh-" + strconv.Itoa(i)}); err != nil {
			return err
		}
		start := time.Now()
		tags, err := q.get(ctx, api.GetRequest{})
		if times.Record(time.Since(start)); err == nil {
			err = q.ack(ctx, tags) // which is refused if there was no message
		}
		if err != nil {
			return err
		}
	}
	s.add(q.name, getTime, times.Latency().P50)
	return nil
}

func (s *session) countFedGets(ctx context.Context, q crowdedQueue, size int) error {
	const workers, batch, busyKeys = 8, 10, 100
	// Each round of gets takes at most one message of a key for each worker, so no key runs dry.
	rounds := s.shrunk(50)
	for key := range busyKeys {
		if err := q.fill(ctx, int64(workers*rounds), size, filler{OrderingKey: "busy-" + strconv.Itoa(key)}); err != nil {
			return err
		}
	}
	var fed atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() (err error) {
			var tags []string
			for i := 0; i < rounds && err == nil; i++ {
				if tags, err = q.get(ctx, api.GetRequest{MaxMessages: new(batch), Ack: tags}); tags != nil {
					fed.Add(1)
				}
			}
			if err == nil && tags != nil {
				err = q.ack(ctx, tags)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.add(q.name, fedGets, 100*float64(fed.Load())/float64(workers*rounds))
	return nil
}
