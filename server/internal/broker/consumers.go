package broker

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
)

// Consumers lists the user's consumers, or all for an administrator: those of one queue, or of any for nil.
func (b *Broker) Consumers(ctx context.Context, s auth.Scope, queue *string, page model.Page) (model.Listing[model.Consumer], error) {
	if err := checkText("queue", queue); err != nil {
		return model.Listing[model.Consumer]{}, err
	}
	return model.List(page, func(page model.Page) ([]model.Consumer, error) { return b.Catalog.Consumers(ctx, s.Vhost, queue, page) },
		func(c model.Consumer) string { return c.Tag }, func(c model.Consumer) bool { return s.Owns(c.User) })
}

// Unsubscribe ends a consumer, whichever node holds its stream. Without requeue its leases stay good.
func (b *Broker) Unsubscribe(ctx context.Context, s auth.Scope, tag string, requeue bool) error {
	if err := model.CheckKey("tag", tag); err != nil {
		return err
	}
	consumer, found, err := b.Catalog.Consumer(ctx, s.Vhost, tag)
	if err != nil || !found {
		return err
	}
	if !s.Owns(consumer.User) {
		return model.Errorf(model.AccessRefused, "The consumer belongs to another user.")
	}
	if err = b.endConsumer(ctx, s.Ref(consumer.VhostID), consumer, requeue); err == nil {
		b.Topology.RemoveOrphans(ctx, s.Ref(consumer.VhostID))
	}
	return err
}

// liveConsumers are those whose streams this node holds.
type liveConsumers struct {
	mu        sync.Mutex
	renewedAt map[int64]time.Time
}

func (l *liveConsumers) add(id int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt[id] = time.Now()
}

func (l *liveConsumers) remove(id int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.renewedAt, id)
}

// neglected tells whether a consumer went unrenewed for so long that it may have timed out.
func (l *liveConsumers) neglected(id int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewedAt[id]) >= catalog.ConsumerTimeout
}

// RenewConsumers keeps this node's consumers alive, and has the streams of those that have ended find out.
func (b *Broker) RenewConsumers(ctx context.Context) error {
	b.live.mu.Lock()
	ids := slices.Collect(maps.Keys(b.live.renewedAt))
	b.live.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	started := time.Now()
	ended, err := b.Catalog.RenewConsumers(ctx, ids)
	if err != nil {
		return err
	}
	slices.Sort(ended)
	b.live.mu.Lock()
	for _, id := range ids {
		_, open := b.live.renewedAt[id]
		if _, gone := slices.BinarySearch(ended, id); open && !gone {
			b.live.renewedAt[id] = started
		}
	}
	b.live.mu.Unlock()
	b.Dispatcher.Wake(ended)
	return nil
}
