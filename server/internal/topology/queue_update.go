package topology

import (
	"cmp"
	"context"
	"errors"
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
	queue, err := t.Catalog.Queue(s.Vhost, name)
	if err == nil && queue.Settings.DeadLetterExchange != nil && patch.settings(queue.Settings).DeadLetterExchange == nil {
		err = t.Engine.ExpireNow(ctx, s.Ref(queue.VhostID), []int64{queue.ID}) // upkeep would come too late for the exchange
	}
	if err != nil {
		return queue, err
	}

	var change model.QueueChange
	s.User = s.User.Current() // a later check must not ask the database while the queue is locked
	err = t.Catalog.UpdateQueue(ctx, s.Vhost, name, func(current model.Queue, reach catalog.Reach) (model.QueueSettings, error) {
		settings := patch.settings(current.Settings)
		err := cmp.Or(s.NeedUse(current.QueueRef), settings.Check(), needDeadLetterRights(s, name, settings))
		if err == nil && settings.Refuses() && !current.Settings.Refuses() {
			err = needRightToStop(s, reach, name, false)
		}
		change = current.Changed(s.Vhost, settings)
		if err == nil && !force && NeedsForce(change) {
			err = ErrNeedsForce
		}
		return settings, err
	})
	switch {
	case errors.Is(err, ErrNeedsForce):
		return queue, t.refuseLoss(ctx, change)
	case err != nil:
		return queue, err
	}
	if err = t.ApplySettings(ctx, change); err == nil {
		queue, err = t.Catalog.Queue(s.Vhost, name)
	}
	if model.CodeOf(err) == model.NotFound { // the change was made, and the queue has since expired or been deleted
		return change.Queue, nil
	}
	return queue, model.Interrupted(err)
}

// refuseLoss names all that force would cost.
func (t *Service) refuseLoss(ctx context.Context, change model.QueueChange) error {
	loss, err := t.LossOf(ctx, change)
	if err != nil {
		return err
	}
	var (
		losses []string
		advice string
	)
	if discards(change) {
		losses, advice = append(losses, fmt.Sprintf("discard %d of the messages", loss.Messages)), "To keep the messages that do not fit, set overflow to reject-publish. "
	}
	if loss.History > 0 {
		losses = append(losses, fmt.Sprintf("cut short the history of the %d done messages", loss.History))
	}
	refusal := model.Errorf(model.Conflict, "The change would %s in the queue %q, so nothing was changed. %s"+
		"To make the change all the same, repeat the request with force=true.", strings.Join(losses, " and "), change.Queue.Name, advice)
	refusal.WouldDiscard, refusal.WouldErase = loss.Messages+loss.History, loss.History
	return refusal
}
