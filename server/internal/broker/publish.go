package broker

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

const (
	// flushBytes is about how much one merged publish transaction carries.
	flushBytes = 2 << 20
	// checkedTries is how often a write insists on the latest routing. After that it settles for a table
	// read since the request began, so that a stream of binds cannot hold it up.
	checkedTries = 3
)

// writeKey keeps transient messages out of transactions that wait for the disk, and small ones from waiting behind huge ones.
type writeKey struct {
	vhost            string
	vhostID          int32
	transient, bulky bool
}

// Publish routes and stores one message.
func (b *Broker) Publish(s Scope, draft Draft) (model.Receipt, error) {
	receipts, err := b.publish(s, draft.Exchange, []Draft{draft}, "")
	if err != nil {
		return model.Receipt{}, err
	}
	return receipts[0], nil
}

// PublishBatch routes and stores all the messages, in order, or none.
func (b *Broker) PublishBatch(s Scope, exchange string, drafts []Draft) ([]model.Receipt, error) {
	if err := checkCount("messages", len(drafts), 1); err != nil {
		return nil, err
	}
	return b.publish(s, exchange, drafts, "messages")
}

func (b *Broker) publish(s Scope, exchange string, drafts []Draft, list string) ([]model.Receipt, error) {
	write, labels, err := b.prepare(s.User.Name(), drafts, list)
	if err != nil {
		return nil, err
	}
	if err := s.needPublish(exchange, labels); err != nil {
		return nil, err
	}
	return b.commit(s, write, labels)
}

// needPublish asks for write on the exchange, unless the messages can reach nothing but reply queues.
func (s Scope) needPublish(exchange string, labels []routing.Label) error {
	onlyReplies := exchange == model.DefaultExchange
	for _, label := range labels {
		onlyReplies = onlyReplies && isReplyQueue(label.Key) && len(label.Extra) == 0
	}
	if onlyReplies {
		return s.needEntry()
	}
	return s.need(auth.Write, "exchange", exchange)
}

// commit routes a write by the cached table, and by a fresh one whenever that proves wrong.
func (b *Broker) commit(s Scope, write *storage.Write, labels []routing.Label) ([]model.Receipt, error) {
	write.MayName = s.sees
	if s.Channel != nil && s.Channel.Confirm {
		write.ConfirmOn = s.Channel.ID
	}
	key := writeKey{vhost: s.Vhost, transient: len(write.Acks)+len(write.Returns) == 0}
	for i := range write.Entries {
		key.transient = key.transient && !write.Entries[i].Message.Persistent
	}
	t := b.routes.cached(s.Vhost)
	for try := 0; try <= checkedTries+1; try, t = try+1, nil {
		cached := t != nil
		if !cached {
			var err error
			if t, err = b.routes.fresh(s.Vhost); err != nil {
				return nil, err
			}
		}
		if err := t.route(write, labels); err != nil && cached {
			continue
		} else if err != nil {
			return nil, err
		}
		if try >= checkedTries {
			write.Routing = storage.RoutingVersion{}
		}
		key.vhostID, key.bulky = t.vhostID, writeSize(write) > flushBytes
		outcome, err := b.writes.Do(key, write)
		if err != nil {
			return nil, err
		}
		if !errors.Is(outcome.Err, storage.ErrStaleRouting) {
			b.countReceipts(outcome.Receipts, b.Metrics.Published)
			return outcome.Receipts, outcome.Err
		}
	}
	return nil, model.Errorf(model.Unavailable, "The vhost is being deleted and declared again. Try again.")
}

func writeSize(write *storage.Write) int {
	const perRow = 512
	size := perRow * (len(write.Acks) + len(write.Returns))
	for i := range write.Entries {
		entry := &write.Entries[i]
		size += entry.Message.Size + len(entry.Message.Headers) + perRow*max(1, len(entry.Queues))
	}
	return size
}

func (b *Broker) flushWrites(key writeKey, writes []*storage.Write) (outcomes []storage.Outcome, err error) {
	var wakes storage.Wakes
	served := b.Dispatcher.HandOver(key.vhost, func(handOver *storage.HandOver) error {
		outcomes, wakes, err = b.Store.Commit(context.Background(), key.vhostID, writes, handOver)
		return err
	})
	b.Wake(wakes)
	b.Gossip.Wake(served) // so that other nodes' waiters find nothing, and ask for their turn
	return outcomes, err
}

// countReceipts adds the messages that a queue took to the given counter, and the others to their own.
func (b *Broker) countReceipts(receipts []model.Receipt, taken prometheus.Counter) {
	for _, receipt := range receipts {
		switch {
		case receipt.Duplicate:
			b.Metrics.Duplicates.Inc()
		case receipt.QueueCount == 0:
			b.Metrics.Unroutable.Inc()
		default:
			taken.Inc()
		}
	}
}
