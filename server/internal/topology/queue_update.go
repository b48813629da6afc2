package topology

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
		overfull, drops, refused bool
		erases                   int64
		before                   model.QueueSettings
	)
	s.User = s.User.Current() // a later check must not ask the database while the queue is locked
	err = t.Catalog.UpdateQueue(ctx, s.Vhost, name, func(current model.Queue, reach catalog.Reach) (model.QueueSettings, error) {
		settings := patch.settings(current.Settings)
		err := cmp.Or(s.NeedUse(current.QueueRef), settings.Check(), needDeadLetterRights(s, name, settings))
		if err == nil && settings.Refuses() && !current.Settings.Refuses() {
			err = needRightToStop(s, reach, name, false)
		}
		// A requeue may have taken the queue past its limit, which no other change should act on.
		overfull = settings.DropsMoreThan(current.Settings) && !settings.Holds(current.Totals.Length(), current.Totals.Bytes)
		drops = overfull && settings.DeadLetterExchange == nil
		if erases = 0; settings.RetainsLessThan(current.Settings) {
			erases = current.Totals.Done
		}
		if refused = err == nil && !force && (drops || erases > 0); refused {
			err = model.Errorf(model.Conflict, "The change would discard messages.")
		}
		queue, queue.Settings, before = current, settings, current.Settings
		return settings, err
	})
	switch {
	case refused:
		return queue, t.wouldDiscard(ctx, queue, drops, erases)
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

// wouldDiscard names all that force would cost. It counts the drops once the queue's lock has been given up.
func (t *Service) wouldDiscard(ctx context.Context, queue model.Queue, drops bool, erases int64) (err error) {
	var (
		excess int64
		losses []string
		advice string
	)
	if drops {
		if excess, err = t.Engine.Excess(ctx, queue); err != nil {
			return err
		}
		losses, advice = append(losses, fmt.Sprintf("discard %d of the messages", excess)), "To keep the messages that do not fit, set overflow to reject-publish. "
	}
	if erases > 0 {
		losses = append(losses, fmt.Sprintf("cut short the history of the %d done messages", erases))
	}
	refusal := model.Errorf(model.Conflict, "The change would %s in the queue %q, so nothing was changed. %s"+
		"To make the change all the same, repeat the request with force=true.", strings.Join(losses, " and "), queue.Name, advice)
	refusal.WouldDiscard, refusal.WouldErase = excess+erases, erases
	return refusal
}
