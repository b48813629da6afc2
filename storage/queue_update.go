package storage

import (
	"context"

	"github.com/warrenmq/warren/storage/model"
)

// QueueEdit returns a queue's new settings. It runs under the locks of the queue and of its vhost's topology.
type QueueEdit func(queue model.Queue, reach Reach) (model.QueueSettings, error)

// UpdateQueue replaces a queue's editable settings, and drops what a drop-head queue can then no longer hold.
// Without force, it refuses a change that would discard messages.
func (s *Store) UpdateQueue(ctx context.Context, vhost, name string, force bool, edit QueueEdit) error {
	var id, excess int64
	err := s.changeTopology(ctx, vhost, func(p *pipeline, vhostID int32) error {
		queue, err := lockQueue(p, vhost, name)
		if err != nil {
			return err
		}
		settings, err := edit(queue, Reach{p, vhostID})
		if err != nil {
			return err
		}
		id, excess = queue.ID, 0
		if settings.DeadLetterExchange == nil && queue.Settings.DeadLetterExchange != nil {
			if err := deadLetterExpired(p, id); err != nil {
				return err
			}
		}
		p.add(`UPDATE warren.queues SET (`+editableColumns+`) = (
			SELECT `+editableColumns+` FROM jsonb_populate_record(NULL::warren.queues, $2)) WHERE id = $1`, id, settings)
		if settings.DeadLetterExchange != nil && queue.Settings.DeadLetterExchange == nil {
			holdDedupKeys(p, id)
		}
		// A requeue may have taken the queue past its limit, which no other change should act on.
		if !settings.DropsMoreThan(queue.Settings) {
			return nil
		}
		p.add(`SELECT warren.excess($1)`, id).into(&excess)
		if err := p.send(); err != nil || excess == 0 || force || settings.DeadLetterExchange != nil {
			return err
		}
		refusal := model.Errorf(model.Conflict, "The change would discard %d of the messages in the queue %q, so nothing was changed. "+
			"To keep them, set overflow to reject-publish. To discard them, repeat the request with force=true.", excess, name)
		refusal.WouldDiscard = excess
		return refusal
	})
	if err != nil || excess == 0 {
		return err
	}
	if err = s.trim(ctx, vhost, name, id); model.CodeOf(err) == model.Unavailable {
		return Interrupted(err)
	}
	return err
}

// deadLetterExpired does now what upkeep would do too late, once the queue had no dead-letter exchange.
func deadLetterExpired(p *pipeline, id int64) (err error) {
	for more := true; more && err == nil; {
		p.add(`SELECT warren.dead_letter_expired(ARRAY[$1::bigint]) <> '{}'`, id).into(&more)
		err = p.send()
	}
	return err
}

// trim drops messages until a queue is within its limits, or is changed so that it no longer drops any.
func (s *Store) trim(ctx context.Context, vhost, name string, id int64) (err error) {
	for _, drop := range []string{`SELECT warren.drop_oversize($1, $2)`, `SELECT warren.drop_head($1, $2)`} {
		for dropped := chunk; err == nil && dropped == chunk; {
			err = s.pipe(ctx, func(p *pipeline) error {
				dropped = 0
				queue, err := lockQueue(p, vhost, name)
				if err == nil && queue.ID == id && queue.Settings.Drops() {
					p.add(drop, id, chunk).into(&dropped)
				}
				return err
			})
		}
	}
	return err
}
