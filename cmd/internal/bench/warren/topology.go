package warren

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

// topologyCalls is how many queues are declared or deleted at once.
const topologyCalls = 8

// Topology is a direct exchange and its queues, under a random name that starts with "bench-".
type Topology struct {
	server   Server
	workload bench.Workload
	// Exchange starts the name of each queue too.
	Exchange string
	links    atomic.Int64
}

// Declare implements bench.Broker. The topology is a *Topology.
func (s Server) Declare(ctx context.Context, w bench.Workload) (bench.Topology, error) {
	t := &Topology{server: s, workload: w, Exchange: "bench-" + strings.ToLower(rand.Text()[:8])}
	if err := s.Call(ctx, http.MethodPut, s.Path("exchanges", t.Exchange), nil, nil); err != nil {
		return nil, fmt.Errorf("cannot declare the exchange %s: %w", t.Exchange, err)
	}
	settings := map[string]int64{}
	if w.Retain > 0 {
		settings["retain_ms"] = w.Retain.Milliseconds()
	}
	err := t.eachQueue(ctx, func(ctx context.Context, queue int) error {
		if err := s.Call(ctx, http.MethodPut, t.QueuePath(queue), settings, nil); err != nil {
			return err
		}
		binding := map[string]string{"source": t.Exchange, "destination": t.QueueName(queue), "routing_key": strconv.Itoa(queue / w.Fanout)}
		return s.Call(ctx, http.MethodPost, s.Path("bindings"), binding, nil)
	})
	if err != nil {
		_ = bench.Discard(ctx, t) // it would most likely fail for the same reason
		return nil, fmt.Errorf("cannot declare the queues %s.*: %w", t.Exchange, err)
	}
	return t, nil
}

// Delete implements bench.Topology.
func (t *Topology) Delete(ctx context.Context) error {
	err := t.server.Call(ctx, http.MethodDelete, t.server.Path("exchanges", t.Exchange), nil, nil)
	if err == nil {
		err = t.eachQueue(ctx, func(ctx context.Context, queue int) error {
			return t.server.Call(ctx, http.MethodDelete, t.QueuePath(queue), nil, nil)
		})
	}
	if err != nil {
		return fmt.Errorf("cannot delete the exchange and queues %s*: %w", t.Exchange, err)
	}
	return nil
}

// Remaining implements bench.Topology.
func (t *Topology) Remaining(ctx context.Context) (int64, error) {
	var remaining int64
	query := url.Values{"prefix": {t.Exchange + "."}, "limit": {"1000"}}
	for {
		var page api.QueueList
		if err := t.server.Call(ctx, http.MethodGet, t.server.Path("queues")+"?"+query.Encode(), nil, &page); err != nil {
			return 0, fmt.Errorf("cannot count the messages: %w", err)
		}
		for _, queue := range page.Items {
			remaining += queue.Counts.Ready + queue.Counts.Blocked + queue.Counts.Unacked
		}
		if page.NextCursor == nil {
			return remaining, nil
		}
		query.Set("cursor", *page.NextCursor)
	}
}

// QueuePath returns the path of one of the queues.
func (t *Topology) QueuePath(queue int) string { return t.server.Path("queues", t.QueueName(queue)) }

// QueueName returns the name of one of the queues.
func (t *Topology) QueueName(queue int) string { return t.Exchange + "." + strconv.Itoa(queue) }

// nextLink leads to the next node in turn.
func (t *Topology) nextLink() link {
	server := t.server
	if turn := int(t.links.Add(1)) % (len(server.OtherURLs) + 1); turn > 0 {
		server.URL = server.OtherURLs[turn-1]
	}
	return link{server: server}
}

func (t *Topology) eachQueue(ctx context.Context, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(topologyCalls)
	for queue := range t.workload.QueueCount() {
		group.Go(func() error { return do(ctx, queue) })
	}
	return group.Wait()
}
