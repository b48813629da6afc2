package topology

import (
	"context"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// ErrNeedsForce ends the transaction of an edit that NeedsForce. LossOf then counts, once the queue's lock has been given up.
var ErrNeedsForce = model.Errorf(model.Conflict, "The change would discard messages.")

// NeedsForce tells whether an edit discards messages or cuts history short.
func NeedsForce(c model.QueueChange) bool { return discards(c) || historyCut(c) > 0 }

// overfills ignores a queue that only a requeue has taken past its limit, which no other change should act on.
func overfills(c model.QueueChange) bool {
	settings, totals := c.Queue.Settings, c.Queue.Totals
	return settings.DropsMoreThan(c.Before) && !settings.Holds(totals.Length(), totals.Bytes)
}

func discards(c model.QueueChange) bool {
	return overfills(c) && c.Queue.Settings.DeadLetterExchange == nil
}

func historyCut(c model.QueueChange) int64 {
	if c.Queue.Settings.RetainsLessThan(c.Before) {
		return c.Queue.Totals.Done
	}
	return 0
}

// Loss counts the messages that an edit discards, and the done ones whose history it cuts short.
type Loss struct{ Messages, History int64 }

// LossOf is for an edit whose settings have not been applied.
func (t *Service) LossOf(ctx context.Context, c model.QueueChange) (loss Loss, err error) {
	if loss.History = historyCut(c); discards(c) {
		loss.Messages, err = t.Engine.Excess(ctx, c.Queue)
	}
	return loss, err
}

// ApplySettings has the committed settings of queues act on their messages, and on the claims and waiters of every node.
// It goes on if the caller leaves.
func (t *Service) ApplySettings(ctx context.Context, changes ...model.QueueChange) (err error) {
	if len(changes) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if slices.ContainsFunc(changes, func(c model.QueueChange) bool { return c.Queue.Settings.IsGated() }) {
		err = t.Engine.AwaitClaims(ctx)
	}
	ids := make([]int64, len(changes))
	for i, c := range changes {
		ids[i] = c.Queue.ID
	}
	t.Wake(ids)
	for _, c := range changes {
		if err != nil {
			break
		}
		if err = t.conform(ctx, c); model.CodeOf(err) == model.NotFound { // it has been deleted since
			err = nil
		}
	}
	return err
}

// conform brings a queue's messages into line with its new settings.
func (t *Service) conform(ctx context.Context, c model.QueueChange) (err error) {
	if overfills(c) {
		err = t.Engine.Trim(ctx, c.Vhost, c.Queue)
	}
	if c.Queue.Settings.RetainsLessThan(c.Before) && err == nil {
		err = t.Engine.CutHistory(ctx, c.Queue.ID)
	}
	if err == nil {
		err = t.Engine.Realign(ctx, c.Vhost, c.Queue.ID, *c.Before.MaxUnackedPerKey, *c.Queue.Settings.MaxUnackedPerKey)
	}
	return err
}
