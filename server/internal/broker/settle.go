package broker

import (
	"strings"
	"time"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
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

func ack(leases []model.Lease) rules.Command { return rules.Ack(leases) }

func release(leases []model.Lease) rules.Command { return rules.Returning(model.Release, leases) }

// settleTags runs a command on the leases that the tags name, and returns the tags that held none.
func (b *Broker) settleTags(s auth.Scope, ref model.QueueRef, tags []string, command func([]model.Lease) rules.Command) (outcome rules.Outcome, lost []string, err error) {
	leases, lost := parseTags(ref.ID, tags)
	if len(leases) > 0 {
		outcome, err = b.Engine.Do(s.Ref(ref.VhostID), command(leases))
	}
	for _, lease := range outcome.Lost {
		lost = append(lost, lease.Tag())
	}
	return outcome, lost, err
}

// settle is the frame of ack, reject, release and extend: the good tags are applied, and any others are an error.
func (b *Broker) settle(s auth.Scope, queue string, tags []string, command func([]model.Lease) rules.Command) (outcome rules.Outcome, err error) {
	if err := checkCount("delivery_tags", len(tags), 1); err != nil {
		return outcome, err
	}
	err = b.reading(s, queue, func(ref model.QueueRef) (err error) {
		var lost []string
		if outcome, lost, err = b.settleTags(s, ref, tags, command); err == nil && lost != nil {
			return model.LeasesLost(lost)
		}
		return err
	})
	return outcome, err
}

// Ack removes messages for good.
func (b *Broker) Ack(s auth.Scope, queue string, tags []string) (int, error) {
	outcome, err := b.settle(s, queue, tags, ack)
	b.Metrics.Acked.Add(float64(outcome.Done))
	return outcome.Done, err
}

// Reject returns messages to their queue, or lets them die.
func (b *Broker) Reject(s auth.Scope, queue string, tags []string, rejection Rejection) (int, error) {
	if err := rejection.check(); err != nil {
		return 0, err
	}
	outcome, err := b.settle(s, queue, tags, func(leases []model.Lease) rules.Command { return rules.Return(rejection.template().For(leases)) })
	b.Metrics.Rejected.Add(float64(outcome.Done))
	return outcome.Done, err
}

// Release returns messages to their queue as if they had not been delivered, after a delay unless that is nil.
func (b *Broker) Release(s auth.Scope, queue string, tags []string, delayMs *int64) (int, error) {
	if err := model.CheckRange("delay_ms", delayMs, 0, model.MaxDelayMs); err != nil {
		return 0, err
	}
	outcome, err := b.settle(s, queue, tags, func(leases []model.Lease) rules.Command {
		return rules.Return(model.Return{Cause: model.Release, DelayMs: delayMs}.For(leases))
	})
	return outcome.Done, err
}

// Extend sets leases to end leaseMs from now, or the queue's lease_ms for nil.
func (b *Broker) Extend(s auth.Scope, queue string, tags []string, leaseMs *int64) (time.Time, error) {
	if err := checkLease(leaseMs); err != nil {
		return time.Time{}, err
	}
	outcome, err := b.settle(s, queue, tags, func(leases []model.Lease) rules.Command { return rules.Extend{Leases: leases, LeaseMs: leaseMs} })
	return outcome.Deadline, err
}

func checkLease(leaseMs *int64) error {
	return model.CheckRange("lease_ms", leaseMs, model.MinLeaseMs, model.MaxLeaseMs)
}
