package rules

import (
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// pending is how the step has changed a queue and its sole consumer so far.
type pending struct {
	queue *Tally
	// soleLeases is the change in the number of leases that the sole consumer holds.
	soleLeases int64
}

// gate says how many messages a queue may deliver, by its settings.
func (state *State) gate(q *Queue, change pending) model.Gate {
	bucket, totals := q.Bucket, q.Totals.Add(change.queue.Totals)
	if !change.queue.Bucket.At.IsZero() {
		bucket = change.queue.Bucket
	}
	// A single active consumer waits until all leases are its own, since one of another's may come back.
	if sole := state.Holders[q.SoleConsumer]; *q.Settings.SingleActiveConsumer && sole != nil && totals.Unacked > sole.Leased-sole.Lapsed+change.soleLeases {
		return model.Gate{}
	}
	return q.Settings.Gate(totals, bucket, state.Now)
}

// mayCount tells whether a claim has what it takes to pass its queue's gate.
func (c *Claim) mayCount(q *Queue) bool { return !q.Settings.IsGated() || c.Gated && q.Locked }

func (s *Step) gateOf(q *queue) model.Gate {
	if slices.Contains(s.changes.Demoted, q.SoleConsumer) {
		return model.Gate{}
	}
	return s.gate(q.Queue, pending{&q.tally, q.soleLeases})
}

// spend takes deliveries out of a queue's rate limit.
func (s *Step) spend(q *queue, deliveries int64) {
	if limit := q.Settings.RateLimit; limit != nil && deliveries > 0 {
		q.tally.Bucket = limit.Refilled(q.Bucket, s.Now)
		q.tally.Bucket.Tokens -= float64(deliveries)
	}
}

// demote makes a single active consumer that has let a lease lapse the last standby.
func (s *Step) demote(q *queue, holder int64) {
	if *q.Settings.SingleActiveConsumer && holder != 0 && holder == q.SoleConsumer && !slices.Contains(s.changes.Demoted, holder) {
		s.changes.Demoted = append(s.changes.Demoted, holder)
		s.elect(q.ID)
	}
}

func (s *Step) elect(queueID int64) {
	if !slices.Contains(s.changes.Elections, queueID) {
		s.changes.Elections, s.changes.Wake = append(s.changes.Elections, queueID), append(s.changes.Wake, queueID)
	}
}
