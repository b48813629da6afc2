package topology

import (
	"cmp"
	"context"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
)

// Patch gives a queue's settings with some of them changed.
type Patch func(model.QueueSettings) model.QueueSettings

// settings applies the patch. A dead_letter_routing_key goes with its exchange, unless the patch states one.
func (patch Patch) settings(current model.QueueSettings) model.QueueSettings {
	if patch(current).DeadLetterExchange == nil {
		current.DeadLetterRoutingKey = nil
	}
	return patch(current).WithDefaults()
}

// UpdateQueue changes the editable settings of a live queue, and drops what a drop-head queue can then no longer hold.
// Without force, it refuses to discard messages or history.
func (t *Service) UpdateQueue(ctx context.Context, s auth.Scope, name string, force bool, patch Patch) (model.Queue, error) {
	if err := s.Need(auth.Configure, "queue", name); err != nil {
		return model.Queue{}, err
	}
	queue, err := t.Catalog.Queue(ctx, s.Vhost, name)
	if err == nil && queue.Settings.DeadLetterExchange != nil && patch.settings(queue.Settings).DeadLetterExchange == nil {
		err = t.Engine.ExpireNow(ctx, s.Ref(queue.VhostID), []int64{queue.ID}) // upkeep would come too late for the exchange
	}
	if err != nil {
		return queue, err
	}

	var (
		overfull, refused bool
		before            model.QueueSettings
	)
	s.User = s.User.Current() // a later check must not ask the database while the queue is locked
	err = t.Catalog.UpdateQueue(ctx, s.Vhost, name, func(current model.Queue, reach catalog.Reach) (model.QueueSettings, error) {
		settings := patch.settings(current.Settings)
		err := cmp.Or(s.NeedUse(current.QueueRef), settings.Check(), needDeadLetterRights(s, name, settings))
		if err == nil && settings.Refuses() && !current.Settings.Refuses() {
			err = needRightToStop(s, reach, name, false)
		}
		if done := current.Totals.Done; err == nil && !force && done > 0 && settings.RetainsLessThan(current.Settings) {
			refusal := model.Errorf(model.Conflict, "The change would cut short the history of the %d done messages in the queue %q, so nothing was changed. "+
				"To make it all the same, repeat the request with force=true.", done, name)
			refusal.WouldDiscard, err = done, refusal
		}
		// A requeue may have taken the queue past its limit, which no other change should act on.
		overfull = settings.DropsMoreThan(current.Settings) && !settings.Holds(current.Totals.Length(), current.Totals.Bytes)
		if refused = err == nil && overfull && !force && settings.DeadLetterExchange == nil; refused {
			err = model.Errorf(model.Conflict, "The change would discard messages.")
		}
		queue, queue.Settings, before = current, settings, current.Settings
		return settings, err
	})
	switch {
	case refused:
		return queue, t.wouldDiscard(ctx, queue)
	case err != nil:
		return queue, err
	}
	if err = t.applySettings(context.WithoutCancel(ctx), s.Ref(queue.VhostID), queue, before, overfull); err == nil {
		queue, err = t.Catalog.Queue(ctx, s.Vhost, name)
	}
	return queue, model.Interrupted(err)
}

// applySettings has a queue's new settings act on its messages, and on the claims and waiters of every node.
func (t *Service) applySettings(ctx context.Context, vhost model.VhostRef, queue model.Queue, before model.QueueSettings, overfull bool) (err error) {
	if queue.Settings.IsGated() {
		err = t.Engine.AwaitClaims(ctx)
	}
	t.Wake([]int64{queue.ID})
	if overfull && err == nil {
		err = t.Engine.Trim(ctx, vhost, queue)
	}
	if queue.Settings.RetainsLessThan(before) && err == nil {
		err = t.Engine.CutHistory(ctx, queue.ID)
	}
	if err == nil {
		err = t.Engine.Realign(ctx, vhost, queue.ID, *before.MaxUnackedPerKey, *queue.Settings.MaxUnackedPerKey)
	}
	return err
}

// wouldDiscard counts the messages once the queue's lock has been given up.
func (t *Service) wouldDiscard(ctx context.Context, queue model.Queue) error {
	excess, err := t.Engine.Excess(ctx, queue)
	if err != nil {
		return err
	}
	refusal := model.Errorf(model.Conflict, "The change would discard %d of the messages in the queue %q, so nothing was changed. "+
		"To keep them, set overflow to reject-publish. To discard them, repeat the request with force=true.", excess, queue.Name)
	refusal.WouldDiscard = excess
	return refusal
}
