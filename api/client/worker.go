package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// partingPatience bounds each step of handing work back. A lapsed lease returns it too, at the cost of a delivery.
const partingPatience = 5 * time.Second

const ackFailed = "warren: cannot ack finished work; it may be delivered again"

// Handler does the work of one message. Returning nil acks it; an error or a panic rejects it, as
// [Client.Reject] does, except that [ErrNotStarted] and [Snooze] release it. A message may come more than once, so
// the work should be safe to repeat.
//
// The context ends, with the cause ErrLeaseLost, if the message may have gone to someone else.
// When the worker is told to stop, it ends only after the ShutdownGrace.
type Handler func(ctx context.Context, delivery *Delivery) error

// WorkOptions tune Work and Subscribe.
type WorkOptions struct {
	// Concurrency is how many handlers run at once: 1 if zero, which keeps the queue's order.
	Concurrency int
	// Prefetch is how many messages are held, running or waiting their turn: Concurrency if zero.
	// Raise it for quick handlers, so that one request fetches many.
	Prefetch int
	// Lease is how soon messages return if this process dies: the queue's lease_ms if zero.
	// It does not limit a handler, whose lease is extended for as long as it runs.
	Lease time.Duration
	// ShutdownGrace is how long running handlers get once the worker is told to stop: 20 seconds if zero.
	ShutdownGrace time.Duration
	// Exclusive makes Subscribe the queue's only consumer, or fail with ErrResourceLocked. Work refuses it.
	Exclusive bool
}

func (o WorkOptions) withDefaults() (WorkOptions, error) {
	o.Concurrency = cmp.Or(o.Concurrency, 1)
	o.Prefetch = cmp.Or(o.Prefetch, o.Concurrency)
	o.ShutdownGrace = cmp.Or(o.ShutdownGrace, 20*time.Second)
	switch {
	case o.Concurrency < 0 || o.ShutdownGrace < 0:
		return o, invalid("Concurrency and ShutdownGrace cannot be negative")
	case o.Prefetch < o.Concurrency:
		return o, invalid("a Prefetch of %d cannot keep %d handlers busy", o.Prefetch, o.Concurrency)
	case o.Lease != 0 && o.Lease < 100*time.Millisecond:
		return o, invalid("a Lease of %s is under the minimum of 100ms", o.Lease)
	}
	return o, nil
}

// worker runs handlers on the deliveries that a source feeds it.
type worker struct {
	WorkOptions
	client  *Client
	queue   string
	handler Handler
	leases  *leases
	// singleActive is the queue's single_active_consumer.
	singleActive bool

	// lasting has the caller's values and outlives its cancellation, so that finished work is settled.
	lasting context.Context
	// handling is the parent of the handlers' contexts.
	handling context.Context

	waiting chan *job
	acks    chan string
	// unstarted are the tags that handlers gave back while the worker was stopping. They go ahead of those waiting.
	unstarted chan string
	// vacated is called when a job is no longer running or waiting.
	vacated func()
	// pauses lie between failures to reach the server.
	pauses backoff
}

// source feeds a worker, and hands back what the worker does not start.
type source interface {
	// feed returns when the context ends, or with an error that no retry can mend.
	feed(ctx context.Context) error
	// close is called once all finished work is settled, with the tags that handlers did not start.
	close(unstarted []string)
}

// work runs a worker from start to finish.
func (c *Client) work(ctx context.Context, queue string, handler Handler, options WorkOptions, open func(*worker) source) error {
	options, err := options.withDefaults()
	if err != nil {
		return err
	}
	w := &worker{
		WorkOptions: options, client: c, queue: queue, handler: handler,
		lasting:   context.WithoutCancel(ctx),
		waiting:   make(chan *job, options.Prefetch),
		acks:      make(chan string, options.Prefetch),
		unstarted: make(chan string, options.Concurrency),
		vacated:   func() {},
	}
	if err := w.learnQueue(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	w.leases = &leases{client: c, queue: queue, length: w.Lease, held: map[string]*job{}}
	return w.run(ctx, open(w))
}

// learnQueue reads the settings that a worker acts on, such as how often to extend a lease.
func (w *worker) learnQueue(ctx context.Context) error {
	return w.persist(ctx, func() (bool, error) {
		queue, err := w.client.Queue(ctx, w.queue)
		w.singleActive = queue.SingleActiveConsumer
		w.Lease = cmp.Or(w.Lease, time.Duration(queue.LeaseMs)*time.Millisecond)
		if err == nil && w.Lease == 0 {
			err = errors.New("the answer did not come from Warren's API: the queue has no lease_ms")
		}
		return true, err
	})
}

// run holds the order of a shutdown.
func (w *worker) run(ctx context.Context, from source) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keeping, stopKeeping := context.WithCancel(w.lasting)
	handling, stopHandling := context.WithCancel(w.lasting)
	defer stopHandling()
	w.handling = handling

	var keeper, acker, handlers sync.WaitGroup
	keeper.Go(func() { w.leases.keep(keeping) })
	acker.Go(w.sendAcks)
	for range w.Concurrency {
		handlers.Go(func() { w.handleUntil(ctx) })
	}

	err := from.feed(ctx)

	stop()
	grace := time.AfterFunc(w.ShutdownGrace, stopHandling)
	defer grace.Stop()
	handlers.Wait()
	close(w.acks)
	acker.Wait()
	close(w.unstarted)
	var unstarted []string
	for tag := range w.unstarted {
		unstarted = append(unstarted, tag)
	}
	from.close(unstarted)
	stopKeeping()
	keeper.Wait()
	return err
}

// persist repeats a step until it is done, the context ends, or it fails in a way that cannot pass.
func (w *worker) persist(ctx context.Context, step func() (done bool, err error)) error {
	for ctx.Err() == nil {
		done, err := step()
		switch {
		case ctx.Err() != nil:
		case err == nil:
			w.pauses = backoff{}
			if done {
				return nil
			}
		case mayPass(err):
			w.warn("warren: cannot receive messages; trying again", err)
			sleep(ctx, w.pauses.next(err))
		default:
			return err
		}
	}
	return nil
}

func (w *worker) handleUntil(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case j := <-w.waiting:
			if j.ctx.Err() != nil {
				w.release(j.DeliveryTag) // its lease is lost, and a stream keeps its slot until told
			} else {
				w.handle(ctx, j)
			}
			w.vacated()
		}
	}
}

func (w *worker) handle(ctx context.Context, j *job) {
	tag := j.DeliveryTag // the handler may change the delivery
	failure := w.call(j)
	switch delay, snoozed := errors.AsType[snooze](failure); {
	case failure == nil:
		if j.ride == nil || !j.ride.join(tag) {
			w.acks <- tag
		}
		return
	case snoozed:
		w.releaseAfter(time.Duration(delay), tag)
		return
	case errors.Is(failure, ErrNotStarted) && ctx.Err() != nil:
		w.unstarted <- tag // released now, it would come back on the stream, behind later ones
		return
	case errors.Is(failure, ErrNotStarted):
		w.release(tag)
		return
	}
	w.client.logger.Warn("warren: the handler failed", "queue", w.queue, "message_id", j.MessageID, "error", failure)
	if err := w.client.Reject(w.lasting, w.queue, failure, tag); err != nil && !errors.Is(err, ErrLeaseLost) {
		w.warn("warren: cannot reject a message; it returns when its lease ends", err)
	}
	w.leases.drop(nil, tag)
}

func (w *worker) call(j *job) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			w.client.logger.Error("warren: the handler panicked", "queue", w.queue, "error", err, "stack", string(debug.Stack()))
		}
	}()
	return w.handler(j.ctx, j.Delivery)
}

// sendAcks merges the acks that gather while one request is in flight.
func (w *worker) sendAcks() {
	for first := range w.acks {
		tags := []string{first}
		for len(w.acks) > 0 && len(tags) < maxPerRequest {
			tags = append(tags, <-w.acks)
		}
		if err := w.client.Ack(w.lasting, w.queue, tags...); err != nil {
			w.warn(ackFailed, err)
		}
		w.leases.drop(nil, tags...)
	}
}

// takeWaiting returns the tags of the jobs that no handler has started, and none now will.
func (w *worker) takeWaiting() (tags []string) {
	for {
		select {
		case j := <-w.waiting:
			tags = append(tags, j.DeliveryTag)
		default:
			return tags
		}
	}
}

func (w *worker) release(tags ...string) { w.releaseAfter(0, tags...) }

func (w *worker) releaseAfter(delay time.Duration, tags ...string) {
	ctx, cancel := context.WithTimeout(w.lasting, partingPatience)
	defer cancel()
	for some := range slices.Chunk(tags, maxPerRequest) {
		if err := w.client.ReleaseAfter(ctx, w.queue, delay, some...); err != nil && !isAny(err, ErrLeaseLost, ErrNotFound) {
			w.warn("warren: cannot release messages; they return when their leases end", err)
		}
	}
	w.leases.drop(nil, tags...)
}

func (w *worker) warn(message string, err error) {
	w.client.logger.Warn(message, "queue", w.queue, "error", err)
}
