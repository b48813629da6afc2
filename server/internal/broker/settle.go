package broker

import (
	"context"
	"strings"
	"time"

	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// Rejection says what is to become of rejected messages.
type Rejection struct {
	Requeue *bool
	Park    bool
	DelayMs *int64
	Reason  *string
}

func (r Rejection) cause() model.Cause {
	switch {
	case r.Park:
		return model.Park
	case model.Or(r.Requeue, true):
		return model.Requeue
	}
	return model.Refuse
}

func (r Rejection) check() error {
	switch {
	case r.Park && model.Or(r.Requeue, false):
		return model.Invalid("park", "park and requeue cannot both be true. Leave requeue out to park the messages.")
	case model.Or(r.DelayMs, 0) > 0 && r.cause() != model.Requeue:
		return model.Invalid("delay_ms", "delay_ms has no meaning when requeue is false or park is true.")
	}
	return model.CheckRange("delay_ms", r.DelayMs, 0, model.MaxDelayMs)
}

// template is the Return for each of the leases. A reason is cut and cleaned, since refusing it would leave the message leased.
func (r Rejection) template() model.Return {
	template := model.Return{Cause: r.cause(), DelayMs: r.DelayMs}
	if r.Reason != nil {
		reason := strings.ReplaceAll(*r.Reason, "\x00", "\uFFFD")
		template.Reason = new(strings.ToValidUTF8(reason[:min(len(reason), model.MaxReasonBytes)], ""))
	}
	return template
}

func returnsOf(leases []model.Lease, template model.Return) []model.Return {
	returns := make([]model.Return, len(leases))
	for i, lease := range leases {
		returns[i], returns[i].Lease = template, lease
	}
	return returns
}

// parseTags returns the distinct leases that tags name on a queue, and the tags that could name none.
func parseTags(queueID int64, tags []string) (leases []model.Lease, malformed []string) {
	leases = make([]model.Lease, 0, len(tags))
	seen := make(map[model.Lease]bool, len(tags))
	for _, tag := range tags {
		lease, ok := model.ParseTag(queueID, tag)
		if !ok {
			malformed = append(malformed, tag)
		} else if !seen[lease] {
			seen[lease], leases = true, append(leases, lease)
		}
	}
	return leases, malformed
}

// settleTags applies the well-formed tags, and returns how many were good, and the rest.
func settleTags(queueID int64, tags []string, apply func([]model.Lease) (storage.Lost, error)) (good int, lostTags []string, err error) {
	leases, lostTags := parseTags(queueID, tags)
	if len(leases) == 0 {
		return 0, lostTags, nil
	}
	lost, err := apply(leases)
	if err != nil {
		return 0, nil, err
	}
	for _, lease := range leases {
		if lost[lease] {
			lostTags = append(lostTags, lease.Tag())
		} else {
			good++
		}
	}
	return good, lostTags, nil
}

// settle is the frame of ack, reject, release and extend: the good tags are applied, and any others are an error.
func (b *Broker) settle(s Scope, queue string, tags []string, apply func(model.QueueRef, []model.Lease) (storage.Lost, error)) (good int, err error) {
	if err := checkCount("delivery_tags", len(tags), 1); err != nil {
		return 0, err
	}
	err = b.reading(s, queue, func(ref model.QueueRef) (err error) {
		var lost []string
		good, lost, err = settleTags(ref.ID, tags, func(leases []model.Lease) (storage.Lost, error) { return apply(ref, leases) })
		if lost != nil {
			return model.LeasesLost(lost)
		}
		return err
	})
	return good, err
}

// Ack removes messages for good.
func (b *Broker) Ack(s Scope, queue string, tags []string) (int, error) {
	return b.settle(s, queue, tags, func(ref model.QueueRef, leases []model.Lease) (storage.Lost, error) {
		return b.acks.Do(ref.VhostID, leases)
	})
}

// Reject returns messages to their queue, or lets them die.
func (b *Broker) Reject(s Scope, queue string, tags []string, rejection Rejection) (int, error) {
	if err := rejection.check(); err != nil {
		return 0, err
	}
	rejected, err := b.giveBack(s, queue, tags, rejection.template())
	b.Metrics.Rejected.Add(float64(rejected))
	return rejected, err
}

// Release returns messages to their queue as if they had not been delivered.
func (b *Broker) Release(s Scope, queue string, tags []string) (int, error) {
	return b.giveBack(s, queue, tags, model.Return{Cause: model.Release})
}

func (b *Broker) giveBack(s Scope, queue string, tags []string, template model.Return) (int, error) {
	return b.settle(s, queue, tags, func(ref model.QueueRef, leases []model.Lease) (storage.Lost, error) {
		return b.returns.Do(ref.VhostID, returnsOf(leases, template))
	})
}

// Extend sets leases to end leaseMs from now, or the queue's lease_ms for nil.
func (b *Broker) Extend(ctx context.Context, s Scope, queue string, tags []string, leaseMs *int64) (deadline time.Time, err error) {
	if err := checkLease(leaseMs); err != nil {
		return deadline, err
	}
	_, err = b.settle(s, queue, tags, func(ref model.QueueRef, leases []model.Lease) (lost storage.Lost, err error) {
		lost, deadline, err = b.Store.Extend(ctx, ref.ID, leases, leaseMs)
		return lost, err
	})
	return deadline, err
}

func checkLease(leaseMs *int64) error {
	return model.CheckRange("lease_ms", leaseMs, model.MinLeaseMs, model.MaxLeaseMs)
}

func (b *Broker) flushAcks(_ int32, calls [][]model.Lease) ([]storage.Lost, error) {
	return settleOnce(calls, func(lease model.Lease) model.Lease { return lease }, func(leases []model.Lease) (storage.Lost, error) {
		lost, wakes, err := b.Store.Ack(context.Background(), leases)
		if err == nil {
			b.Wake(wakes)
			b.Metrics.Acked.Add(float64(len(leases) - len(lost)))
		}
		return lost, err
	})
}

func (b *Broker) flushReturns(_ int32, calls [][]model.Return) ([]storage.Lost, error) {
	return settleOnce(calls, func(r model.Return) model.Lease { return r.Lease }, func(returns []model.Return) (storage.Lost, error) {
		lost, wakes, err := b.Store.GiveBack(context.Background(), returns)
		b.Wake(wakes)
		return lost, err
	})
}

// settleOnce merges calls. A lease that two of them name goes to the first, and is lost to the second.
func settleOnce[T any](calls [][]T, leaseOf func(T) model.Lease, apply func([]T) (storage.Lost, error)) ([]storage.Lost, error) {
	if len(calls) == 1 {
		lost, err := apply(calls[0])
		return []storage.Lost{lost}, err
	}
	var merged []T
	firstCall := map[model.Lease]int{}
	for i, call := range calls {
		for _, item := range call {
			if _, taken := firstCall[leaseOf(item)]; !taken {
				firstCall[leaseOf(item)], merged = i, append(merged, item)
			}
		}
	}
	lost, err := apply(merged)
	results := make([]storage.Lost, len(calls))
	for i, call := range calls {
		for _, item := range call {
			if lease := leaseOf(item); lost[lease] || firstCall[lease] != i {
				if results[i] == nil {
					results[i] = storage.Lost{}
				}
				results[i][lease] = true
			}
		}
	}
	return results, err
}
