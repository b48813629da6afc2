package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const defaultPatience = 30 * time.Second

// Options let a caller watch a run. All may be left out.
type Options struct {
	// Progress is called once a second.
	Progress func(Progress)
	// Ready is called just before the clock starts: after the warm-up, with the consumers waiting, or
	// after a backlog is filled.
	Ready func(context.Context) error
	// Patience is how long a run waits while nothing moves: 30 s by default.
	Patience time.Duration
}

type run struct {
	Workload
	options  Options
	topology Topology
	template template
	began    time.Time
	// fail ends the run with an error.
	fail context.CancelCauseFunc

	producers []Producer
	consumers []Consumer
	consuming sync.WaitGroup

	// room is what is left of the workload's window.
	room *semaphore.Weighted
	// issued is the next sequence number.
	issued                                       atomic.Int64
	confirmed, acked, requeued, doubled, corrupt atomic.Int64
	wasAcked, wasRequeued                        bitset
	latencies                                    atomic.Pointer[latencies]
}

type latencies struct{ confirm, receipt *Histogram }

// Run drives a topology that was declared for the workload, and leaves its queues empty.
func Run(ctx context.Context, topology Topology, w Workload, options Options) (Result, error) {
	options.Patience = cmp.Or(options.Patience, defaultPatience)
	r := &run{
		Workload: w, options: options, topology: topology, template: newTemplate(w.Size),
		began: time.Now(), room: semaphore.NewWeighted(w.window()),
	}
	r.latencies.Store(&latencies{NewHistogram(), NewHistogram()})

	working, stop := context.WithCancelCause(ctx)
	r.fail = stop
	result, err := r.measure(working)
	// The first failure is the cause of those that follow it.
	err = cmp.Or(context.Cause(working), err)
	stop(nil)
	r.disconnect()

	if err == nil || errors.Is(err, errStalled) {
		result.Faults, err = r.audit(ctx, err)
	}
	return result, err
}

func (r *run) measure(ctx context.Context) (Result, error) {
	if err := r.prepare(ctx); err != nil {
		return Result{}, err
	}
	if r.options.Ready != nil {
		if err := r.options.Ready(ctx); err != nil {
			return Result{}, err
		}
	}
	if r.Backlog > 0 {
		if err := r.connectConsumers(ctx); err != nil {
			return Result{}, err
		}
	}
	ackedBefore, requeuedBefore := r.acked.Load(), r.requeued.Load()
	start := time.Now()
	var end time.Time
	timeline, err := r.watch(Measuring, func() (err error) {
		if r.Backlog > 0 {
			r.startConsumers(ctx)
		} else if err := r.publishFor(ctx, r.Duration); err != nil {
			return err
		}
		end, err = r.drain(ctx)
		return err
	})
	if err != nil {
		end = time.Now()
	}
	seconds, acked := end.Sub(start).Seconds(), r.acked.Load()-ackedBefore
	return Result{
		Seconds: seconds, PerSecond: float64(acked) / seconds, Timeline: timeline,
		Published: r.confirmed.Load() - ackedBefore/int64(r.Fanout), Acked: acked, Requeued: r.requeued.Load() - requeuedBefore,
		Confirm: r.latencies.Load().confirm.Latency(), Receipt: r.latencies.Load().receipt.Latency(),
	}, err
}

// prepare does the untimed part of a run.
func (r *run) prepare(ctx context.Context) error {
	for range r.Producers {
		producer, err := r.topology.Producer(ctx)
		if err != nil {
			return fmt.Errorf("cannot connect a producer: %w", err)
		}
		r.producers = append(r.producers, producer)
	}
	if r.Backlog > 0 {
		_, err := r.watch(Filling, func() error { return r.fill(ctx) })
		return err
	}
	if err := r.connectConsumers(ctx); err != nil {
		return err
	}
	r.startConsumers(ctx)
	if r.Warmup == 0 {
		return nil
	}
	_, err := r.watch(WarmingUp, func() error {
		if err := r.publishFor(ctx, r.Warmup); err != nil {
			return err
		}
		_, err := r.drain(ctx)
		return err
	})
	r.latencies.Store(&latencies{NewHistogram(), NewHistogram()})
	return err
}

// disconnect ignores errors, since the audit shows whether anything was left undone.
func (r *run) disconnect() {
	r.consuming.Wait()
	for _, consumer := range r.consumers {
		_ = consumer.Close()
	}
	for _, producer := range r.producers {
		_ = producer.Close()
	}
}

// audit accounts for every confirmed message, once the clients have gone. It tells a broker that lost
// messages from one that only stalled.
func (r *run) audit(ctx context.Context, stall error) (Faults, error) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Patience)
	defer cancel()
	faults := Faults{Doubled: r.doubled.Load(), Corrupt: r.corrupt.Load()}
	remaining, err := r.topology.Remaining(ctx)
	if err != nil {
		return faults, cmp.Or(stall, err)
	}
	faults.Lost = max(0, r.owed()-remaining)
	switch {
	case faults != Faults{}:
		return faults, faults
	case stall == nil && remaining > 0:
		return faults, fmt.Errorf("the broker still holds %d messages after all were acked", remaining)
	}
	return faults, stall
}

func (r *run) owed() int64 { return r.confirmed.Load()*int64(r.Fanout) - r.acked.Load() }

// Pause waits for the duration, or returns why the context ended first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
