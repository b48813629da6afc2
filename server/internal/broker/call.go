package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/dispatch"
	"github.com/warrenmq/warren/storage/model"
)

// replyQueueMs is how long a reply queue outlasts its call.
const replyQueueMs = 5 * 60 * 1000

// Called is the outcome of a call.
type Called struct {
	// Reply is nil if none came in time.
	Reply                                *model.Delivery
	ReplyQueue, CorrelationID, MessageID string
}

// Call publishes a request with a reply queue of its own, and waits for the reply.
func (b *Broker) Call(ctx context.Context, s auth.Scope, draft Draft, waitMs *int64) (called Called, err error) {
	if err := checkWait(waitMs); err != nil {
		return called, err
	}
	if draft.ReplyTo != nil {
		return called, model.Invalid("reply_to", "A call sets reply_to itself. To choose the reply queue, use publish.")
	}
	leave, err := b.admitWaiter(s)
	if err != nil {
		return called, err
	}
	defer leave()
	deadline := after(model.Or(waitMs, 20_000))

	ref, receipt, err := b.request(detached(ctx), s, draft)
	if err != nil {
		return called, err
	}
	called = Called{ReplyQueue: ref.Name, MessageID: receipt.MessageID, CorrelationID: model.Or(draft.CorrelationID, receipt.MessageID)}
	replies, err := b.take(ctx, s, ref, dispatch.Demand{Max: 1}, deadline, nil)
	switch {
	case len(replies) > 0:
		called.Reply = &replies[0]
		called.Reply.LeaseExpiresAt = time.Time{}
		b.Metrics.Acked.Inc()
		b.dropReplyQueue(ctx, ref) // and with it the reply's lease
	case errors.Is(err, dispatch.ErrQueueGone):
		return called, errAnswered
	case err != nil && !onlyEndsWait(err):
		return called, err
	}
	// The request was published, so whatever has ended the wait is no reason to send it again.
	return called, nil
}

var errAnswered = model.Errorf(model.Conflict, "The call's reply queue is gone: an earlier call with this dedup key took the reply, or it expired or was deleted.")

// request publishes a call, and returns its reply queue, or that of the first call if it is a duplicate.
func (b *Broker) request(ctx context.Context, s auth.Scope, draft Draft) (ref model.QueueRef, receipt model.Receipt, err error) {
	name := model.ReplyQueuePrefix + rand.Text()
	draft.MessageID = new(cmp.Or(model.Or(draft.MessageID, ""), uuid.NewString()))
	draft.ReplyTo, draft.CorrelationID, draft.Mandatory = &name, cmp.Or(draft.CorrelationID, draft.MessageID), new(true)
	p, err := b.permit(s, draft.Exchange, []Draft{draft}, "")
	if err != nil {
		return ref, receipt, err
	}
	if dedup := p.Entries[0].Dedup; dedup != nil {
		dedup.ReplyQueue = name
	}
	if ref, err = b.Catalog.CreateReplyQueue(ctx, s.Vhost, name, s.User.Name(), replyQueueMs); err != nil {
		return ref, receipt, err
	}
	receipts, err := b.commit(s, p)
	if err == nil && !receipts[0].Duplicate {
		return ref, receipts[0], nil
	}
	if model.CodeOf(err) != model.OutcomeUnknown {
		b.dropReplyQueue(ctx, ref)
	}
	if err != nil {
		return ref, receipt, err
	}
	if ref, err = b.Topology.LookUp(s, receipts[0].ReplyQueue); model.CodeOf(err) == model.NotFound {
		err = errAnswered
	}
	return ref, receipts[0], err
}

func (b *Broker) dropReplyQueue(ctx context.Context, ref model.QueueRef) {
	if err := b.Catalog.DeleteReplyQueue(detached(ctx), ref.ID); err != nil {
		b.Log.Warn("cannot delete a reply queue, so it will expire", "error", err)
	}
	b.Dispatcher.Wake([]int64{ref.ID})
}
