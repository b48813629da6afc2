package remotecmd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/warrenmq/warren/api/client"
)

// heldBatch is the deliveries of one get while they are printed. However slowly they are read, it acks
// those that have been, and keeps the rest leased.
type heldBatch struct {
	client *client.Client
	// ctx outlives a signal, so that what was read is still acked.
	ctx      context.Context
	queue    string
	stopping chan struct{}
	keeper   sync.WaitGroup
	// ackErr is the keeper's until it has stopped.
	ackErr error

	mu             sync.Mutex
	waiting, toAck []string
}

func holdBatch(s *session, queue string, deliveries []*client.Delivery, lease time.Duration) *heldBatch {
	b := &heldBatch{client: s.client, ctx: context.WithoutCancel(s.ctx), queue: queue, stopping: make(chan struct{})}
	for _, delivery := range deliveries {
		b.waiting = append(b.waiting, delivery.DeliveryTag)
	}
	// The deadline is by the database's clock, so it is trusted only between these bounds.
	const shortest, longest = 30 * time.Millisecond, time.Second
	interval := min(max(time.Until(*deliveries[0].LeaseExpiresAt)/3, shortest), longest)
	b.keeper.Go(func() { b.keep(interval, lease) })
	return b
}

func (b *heldBatch) keep(interval, lease time.Duration) {
	for {
		select {
		case <-b.stopping:
			return
		case <-time.After(interval):
			_ = b.client.Extend(b.ctx, b.queue, lease, b.ackFinished()...) // a lost lease shows at its ack
		}
	}
}

// finishNext takes the first waiting delivery out of the batch, to be acked or else left leased.
func (b *heldBatch) finishNext(ack bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ack {
		b.toAck = append(b.toAck, b.waiting[0])
	}
	b.waiting = b.waiting[1:]
}

// ackFinished returns the tags that are still waiting.
func (b *heldBatch) ackFinished() []string {
	b.mu.Lock()
	finished, waiting := b.toAck, b.waiting
	b.toAck = nil
	b.mu.Unlock()
	if err := b.client.Ack(b.ctx, b.queue, finished...); err != nil && b.ackErr == nil {
		b.ackErr = fmt.Errorf("messages were printed but not acked, and may come again: %w", err)
	}
	return waiting
}

// settle acks what is finished, and releases the rest.
func (b *heldBatch) settle() error {
	close(b.stopping)
	b.keeper.Wait()
	waiting := b.ackFinished()
	return errors.Join(b.ackErr, b.client.Release(b.ctx, b.queue, waiting...))
}
