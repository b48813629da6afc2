package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// job is a delivery that a worker holds.
type job struct {
	*Delivery
	// ctx is the handler's. It ends if the lease is lost.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// renewed is on our own clock, which may disagree with the database's.
	renewed time.Time
	// ride, if set, may take its ack.
	ride *ride
}

// leases keeps a worker's deliveries leased until they are settled.
type leases struct {
	client *Client
	queue  string
	length time.Duration

	mu   sync.Mutex
	held map[string]*job
}

func (l *leases) hold(ctx context.Context, delivery *Delivery) *job {
	j := &job{Delivery: delivery, renewed: time.Now()}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[delivery.DeliveryTag] = j
	return j
}

// drop stops extending the leases, and ends their jobs' contexts with the cause.
func (l *leases) drop(cause error, tags ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tag := range tags {
		if j, ok := l.held[tag]; ok {
			j.cancel(cause)
			delete(l.held, tag)
		}
	}
}

// keep extends every lease three times in its length, so that one failure costs nothing.
func (l *leases) keep(ctx context.Context) {
	ticker := time.NewTicker(l.length / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			l.extendAll(ctx)
		}
	}
}

func (l *leases) extendAll(ctx context.Context) {
	l.mu.Lock()
	jobs := slices.Collect(maps.Values(l.held))
	l.mu.Unlock()
	for some := range slices.Chunk(jobs, maxPerRequest) {
		l.extend(ctx, some)
	}
}

func (l *leases) extend(ctx context.Context, jobs []*job) {
	tags := make([]string, len(jobs))
	for i, j := range jobs {
		tags[i] = j.DeliveryTag
	}
	start := time.Now()
	bounded, cancel := context.WithTimeout(ctx, max(l.length/3, time.Second))
	defer cancel()
	err := l.client.Extend(bounded, l.queue, l.length, tags...)
	if refused, ok := errors.AsType[*Error](err); ok && errors.Is(err, ErrLeaseLost) {
		l.drop(ErrLeaseLost, refused.DeliveryTags...)
		err = nil
	}
	if err != nil && ctx.Err() == nil {
		l.client.logger.Warn("warren: cannot extend leases", "queue", l.queue, "error", err)
	}
	for _, j := range jobs {
		if err == nil {
			j.renewed = start
		} else if time.Since(j.renewed) > l.length {
			l.drop(ErrLeaseLost, j.DeliveryTag) // someone else may have it by now
		}
	}
}
