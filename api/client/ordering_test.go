package client_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

func TestASnoozedMessageKeepsItsPlaceAndSpendsNoDelivery(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		const delay = 200 * time.Millisecond
		_, err := f.PublishBatch(f.ctx, client.DefaultExchange, []client.Message{
			{RoutingKey: "jobs", OrderingKey: "k", Payload: "first"},
			{RoutingKey: "jobs", OrderingKey: "k", Payload: "second", DeliverAt: time.Now().Add(-time.Hour)},
			{RoutingKey: "jobs", OrderingKey: "k", Payload: "later", DeliverAt: time.Now().Add(time.Hour)},
		})
		f.must(err)
		var snoozed sync.Once
		began, seen := time.Now(), make(chan string, 3)
		worker := f.start(run, f.Client, client.WorkOptions{Concurrency: 4}, func(_ context.Context, d *client.Delivery) (err error) {
			seen <- fmt.Sprintf("%s %s %d", *d.OrderingKey, d.Body(), d.DeliveryCount)
			snoozed.Do(func() { err = fmt.Errorf("wrapped: %w", client.Snooze(delay)) })
			return err
		})
		for _, want := range []string{"k first 1", "k first 1", "k second 1"} {
			if got := receive(t, seen); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if time.Since(began) < delay {
			t.Error("the message did not wait")
		}
		f.awaitCounts(api.Counts{Delayed: 1})
		f.finish(worker)
	})
}
