package e2e

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestShutdownRepeatsNoWork(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	node, leaving := ownNode(t, database)
	_, staying := ownNode(t, database)
	staying.DeclareQueue("idle", nil)
	staying.DeclareQueue("rpc", nil)
	for _, queue := range []string{"resumed", "abandoned"} {
		staying.DeclareQueue(queue, obj{"auto_delete": true, "lease_ms": hourMs})
	}
	staying.Send("resumed", 1)
	resumed, abandoned := leaving.Consume("resumed", `{"exclusive":true}`), leaving.Consume("abandoned", nil)
	held := resumed.Delivery()
	waiter := leaving.Begin("queues/idle/get", longPoll)
	awaitWaiters(t, leaving, 1)
	call := leaving.Begin(callPath, `{"routing_key":"rpc","payload":1,"wait_ms":45000}`)
	request := staying.Take("rpc")

	began := time.Now()
	stopNode(t, node)
	waiter.Answer().Want(200).Has(`{"deliveries":[]}`)
	resumed.Cancelled("shutdown")
	abandoned.Cancelled("shutdown")
	replies := call.Answer().Want(202).Text("reply_queue")
	staying.Consume("resumed", `{"exclusive":true}`)
	reply(t, staying, request, 2)
	wantReady(t, staying, replies, "2")

	const grace = 15 * time.Second
	apitest.Within(t, grace+apitest.Patience, "the abandoned queue is gone", func() bool {
		return staying.Get("queues/abandoned").Status == 404
	})
	wantElapsed(t, began, grace)
	staying.Ack("resumed", held)
}

func TestDrainingNodeIsNotReadyButServes(t *testing.T) {
	t.Parallel()
	node, c := ownNode(t, storagetest.URL(t), func(config *server.Config) { config.DrainDelay = time.Hour })
	c.DeclareQueue("q", nil)
	c.Get("/readyz").Want(200)
	// The delay lasts until the test cuts it short, so no check races with its end.
	ctx, cutShort := context.WithCancel(t.Context())
	defer cutShort()
	stopped := make(chan error, 1)
	go func() { stopped <- node.Shutdown(ctx) }()

	c.Await("/readyz", `{"code":"unavailable"}`)
	c.Get("/healthz").Want(200)
	c.Send("q", 1)
	c.Ack("q", c.Take("q"))
	cutShort()
	if err := <-stopped; err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestNodeStopsAfterItsDrainDelay(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	node, _ := ownNode(t, storagetest.URL(t), func(config *server.Config) { config.DrainDelay = delay })
	began := time.Now()
	stopNode(t, node)
	wantElapsed(t, began, delay)
}

func TestShutdownKeepsExactlyWhatItConfirmed(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	node, c := ownNode(t, database)
	c.DeclareQueue("q", nil)
	var confirmed atomic.Int64
	apitest.Together(t, 5, func(i int) {
		if i == 0 {
			apitest.Eventually(t, "publishing is under way", func() bool { return confirmed.Load() > 20 })
			stopNode(t, node)
			return
		}
		for !t.Failed() {
			answer, err := c.Try(t.Context(), "POST", publishPath, `{"routing_key":"q","payload":1}`)
			if err != nil || answer.Status == 503 {
				return
			}
			answer.Want(200)
			confirmed.Add(1)
		}
	})
	_, c = ownNode(t, database)
	c.Get("queues/q").Has(counts(int(confirmed.Load()), 0, 0, 0))
}
