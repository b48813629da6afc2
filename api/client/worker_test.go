package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/servertest"
)

// loop is Work or Subscribe.
type loop func(*client.Client, context.Context, string, client.Handler, client.WorkOptions) error

func forBothLoops(t *testing.T, test func(t *testing.T, run loop)) {
	t.Parallel()
	t.Run("Work", func(t *testing.T) { test(t, (*client.Client).Work) })
	t.Run("Subscribe", func(t *testing.T) { test(t, (*client.Client).Subscribe) })
}

// running is a worker on the queue "jobs".
type running struct {
	stop   context.CancelFunc
	result chan error
}

func (f *fixture) start(run loop, c *client.Client, options client.WorkOptions, handler client.Handler) running {
	ctx, stop := context.WithCancel(f.ctx)
	f.t.Cleanup(stop)
	worker := running{stop, make(chan error, 1)}
	go func() { worker.result <- run(c, ctx, "jobs", handler, options) }()
	return worker
}

func (f *fixture) finish(worker running) {
	f.t.Helper()
	worker.stop()
	f.must(receive(f.t, worker.result))
}

// passTo is a handler that reports each delivery and succeeds.
func passTo(seen chan<- *client.Delivery) client.Handler {
	return func(_ context.Context, d *client.Delivery) error {
		seen <- d
		return nil
	}
}

// blocked is a handler that reports its context, and waits for proceed or for that context.
func blocked(started chan<- context.Context, proceed <-chan struct{}) client.Handler {
	return func(ctx context.Context, _ *client.Delivery) error {
		started <- ctx
		select {
		case <-proceed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestHandlersRunConcurrentlyAndEachMessageOnce(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		const count, concurrency = 200, 4
		f.fill(count)
		var (
			active, arrivals atomic.Int32
			all              = make(chan struct{})
			seen             sync.Map
		)
		worker := f.start(run, f.Client, client.WorkOptions{Concurrency: concurrency, Prefetch: 20}, func(_ context.Context, d *client.Delivery) error {
			defer active.Add(-1)
			if n := active.Add(1); n > concurrency {
				t.Errorf("%d handlers run at once", n)
			}
			if arrivals.Add(1) == concurrency {
				close(all)
			}
			<-all
			if _, twice := seen.LoadOrStore(string(d.Body()), true); twice {
				t.Errorf("%s came twice", d.Body())
			}
			return nil
		})
		f.awaitCounts(api.Counts{})
		f.finish(worker)
		if arrivals.Load() != count {
			t.Errorf("%d messages were handled", arrivals.Load())
		}
	})
}

func TestAHandlersFailureDecidesTheMessagesFate(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		f.fill(5)
		retried := make(chan string, 5)
		worker := f.start(run, f.Client, client.WorkOptions{}, func(_ context.Context, d *client.Delivery) error {
			if d.DeliveryCount > 1 {
				retried <- *d.LastError
				return nil
			}
			switch string(d.Body()) {
			case "0":
				return errors.New("plain")
			case "1":
				panic("boom")
			case "2":
				return errors.New("\x00\xff" + strings.Repeat("é", 1<<20))
			case "3":
				return fmt.Errorf("wrapped: %w", client.Permanent(errors.New("hopeless")))
			}
			return client.RetryAfter(time.Hour, errors.New("later"))
		})
		f.awaitCounts(api.Counts{Delayed: 1, Dead: 1})
		f.finish(worker)
		for _, want := range []string{"plain", "panic: boom", "\uFFFD\uFFFD" + strings.Repeat("é", 510)} {
			if got := receive(t, retried); got != want {
				t.Errorf("the last error is %q, want %q", got, want)
			}
		}
	})
}

func TestWorkThatWasNotStartedSpendsNoDelivery(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t, api.DeclareQueueRequest{MaxDeliveries: new(1)})
		f.fill(1)
		tries := 0
		worker := f.start(run, f.Client, client.WorkOptions{}, func(context.Context, *client.Delivery) error {
			if tries++; tries < 3 {
				return client.ErrNotStarted
			}
			return nil
		})
		f.awaitCounts(api.Counts{})
		f.finish(worker)
	})
}

func TestLeasesAreExtendedForRunningAndWaitingMessages(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t, api.DeclareQueueRequest{LeaseMs: new(int64(1500))})
		f.fill(2)
		// Six extensions take two leases, which is past the second that the server may take to reclaim one.
		extensions, enough := 0, make(chan struct{})
		c := f.through("/extend", client.Config{}, func(request *http.Request) (*http.Response, error) {
			if extensions++; extensions == 6 {
				close(enough)
			}
			return deliver(request)
		})
		worker := f.start(run, c, client.WorkOptions{Prefetch: 2}, blocked(make(chan context.Context, 10), enough))
		f.awaitCounts(api.Counts{})
		f.finish(worker)
		if delivered := f.queue().DeliveredTotal; delivered != 2 {
			t.Errorf("two messages took %d deliveries", delivered)
		}
	})
}

func TestALostLeaseEndsTheHandlersContext(t *testing.T) {
	options := client.WorkOptions{Lease: 300 * time.Millisecond}
	t.Run("the server says so", func(t *testing.T) {
		f := setUp(t)
		f.fill(1)
		causes := make(chan error, 10)
		f.start((*client.Client).Work, f.Client, options, func(ctx context.Context, d *client.Delivery) error {
			_ = f.Ack(ctx, "jobs", d.DeliveryTag) // if this comes too late, the lease is lost all the same
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return nil
		})
		f.wantError(receive(t, causes), client.ErrLeaseLost)
	})
	t.Run("the server is out of reach", func(t *testing.T) {
		f := setUp(t)
		f.fill(1)
		started := make(chan context.Context, 100)
		f.start((*client.Client).Work, f.through("/extend", client.Config{RetryFor: -1}, unavailable), options, blocked(started, nil))
		ctx := receive(t, started)
		receive(t, ctx.Done())
		f.wantError(context.Cause(ctx), client.ErrLeaseLost)
	})
}

func TestStoppingFinishesStartedWorkAndReleasesTheRest(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t, api.DeclareQueueRequest{MaxDeliveries: new(1), LeaseMs: new(int64(3_600_000))})
		f.fill(10)
		started, proceed := make(chan context.Context, 10), make(chan struct{})
		worker := f.start(run, f.Client, client.WorkOptions{Concurrency: 2, Prefetch: 6}, blocked(started, proceed))
		first, _ := receive(t, started), receive(t, started)
		f.awaitCounts(api.Counts{Ready: 4, Unacked: 6})

		worker.stop()
		f.must(first.Err())
		close(proceed)
		f.finish(worker)

		if counts := f.queue().Counts; counts != (api.Counts{Ready: 8}) || len(started) > 0 {
			t.Fatalf("the queue has %+v, and %d more were started", counts, len(started))
		}
		for _, delivery := range f.take(8) {
			if delivery.DeliveryCount != 1 {
				t.Errorf("%s spent a delivery", delivery.Body())
			}
		}
	})
}

func TestStoppingDoesNotLoseAnAnswerOnItsWay(t *testing.T) {
	f := setUp(t, api.DeclareQueueRequest{LeaseMs: new(int64(3_600_000))})
	f.fill(1)
	ctx, stop := context.WithCancel(f.ctx)
	defer stop()
	c := f.through("/get", client.Config{}, func(request *http.Request) (*http.Response, error) {
		stop()
		return deliver(request)
	})
	f.must(c.Work(ctx, "jobs", func(context.Context, *client.Delivery) error { panic("started") }, client.WorkOptions{}))
	if d := f.take(1)[0]; d.DeliveryCount != 1 {
		t.Errorf("it came back as delivery %d", d.DeliveryCount)
	}
}

func TestTheShutdownGraceEndsSlowHandlers(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		f.fill(1)
		started := make(chan context.Context, 10)
		worker := f.start(run, f.Client, client.WorkOptions{ShutdownGrace: time.Millisecond}, blocked(started, nil))
		receive(t, started)
		f.finish(worker)
		if d := f.take(1)[0]; d.DeliveryCount != 2 || *d.LastError != "context canceled" {
			t.Errorf("got %+v", d)
		}
	})
}

func TestAWorkerOutlastsItsNodeAndRepeatsNoWork(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		node := servertest.StartOn(t, databaseURL)
		f.fill(1)
		started, proceed := make(chan context.Context, 10), make(chan struct{})
		worker := f.start(run, f.connect(client.Config{URL: node.URL()}), client.WorkOptions{Concurrency: 2}, blocked(started, proceed))
		receive(t, started)

		f.must(node.Shutdown(f.ctx))
		close(proceed)
		f.fill(1)
		servertest.StartOn(t, databaseURL, func(c *server.Config) { c.Listen = strings.TrimPrefix(node.URL(), "http://") })

		f.awaitCounts(api.Counts{})
		f.finish(worker)
		if len(started) != 1 {
			t.Errorf("two messages were started %d times", 1+len(started))
		}
	})
}

func TestAWorkerEndsWithItsQueue(t *testing.T) {
	forBothLoops(t, func(t *testing.T, run loop) {
		f := setUp(t)
		f.wantError(run(f.Client, f.ctx, "missing", nil, client.WorkOptions{}), client.ErrNotFound)

		f.fill(1)
		worker := f.start(run, f.Client, client.WorkOptions{}, passTo(make(chan *client.Delivery, 1)))
		f.awaitCounts(api.Counts{})
		f.done(f.API().DeleteQueue(f.ctx, f.vhost, "jobs", nil))
		f.wantError(receive(t, worker.result), client.ErrNotFound)
	})
}

func TestBadWorkOptionsAreRefused(t *testing.T) {
	f := setUp(t)
	for _, options := range []client.WorkOptions{
		{Concurrency: -1}, {Concurrency: 4, Prefetch: 2}, {Lease: 30}, {Lease: 24 * time.Hour}, {ShutdownGrace: -1}, {Exclusive: true},
	} {
		f.wantError(f.Work(f.ctx, "jobs", nil, options), client.ErrInvalidRequest)
	}
}
