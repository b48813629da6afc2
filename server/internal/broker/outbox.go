package broker

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// RouteNewlyPosted routes the first messages that were published from SQL, from an outbox id on.
func (b *Broker) RouteNewlyPosted(ctx context.Context, floor int64) error {
	posted, err := b.Store.NewlyPosted(ctx, floor)
	return errors.Join(err, b.routePosted(ctx, posted))
}

// RetryPosted tries again the messages from SQL that were refused and are due.
func (b *Broker) RetryPosted(ctx context.Context, since time.Time) error {
	posted, err := b.Store.PostedToRetry(ctx, since)
	return errors.Join(err, b.routePosted(ctx, posted))
}

func (b *Broker) routePosted(ctx context.Context, all []storage.Posted) (err error) {
	var kept []*storage.Source
	for vhost, posted := range groupBy(all, func(p storage.Posted) string { return p.Vhost }) {
		outcomes, moveErr := b.move(ctx, vhost, len(posted), func(t *table, i int) (*storage.Write, error) { return postedWrite(t, posted[i]) })
		err = errors.Join(err, moveErr)
		for i, outcome := range outcomes {
			b.countReceipts(outcome.Receipts, b.Metrics.OutboxRouted)
			if outcome.Err != nil && !errors.Is(outcome.Err, storage.ErrMoved) {
				kept = append(kept, posted[i].Source)
			}
		}
	}
	if kept == nil {
		return err
	}
	b.Metrics.OutboxRefusals.Add(float64(len(kept)))
	return errors.Join(err, b.Store.Postpone(ctx, kept))
}

func postedWrite(t *table, posted storage.Posted) (*storage.Write, error) {
	draft := decode[Draft](posted.Options)
	draft.Exchange, draft.RoutingKey, draft.MessageID = posted.Exchange, posted.RoutingKey, &posted.MessageID
	// PostgreSQL's json lets through half a surrogate pair, which would spoil a consumer's whole response.
	if posted.IsJSON && isJSON(posted.Body) {
		draft.SetJSON(bytes.TrimSpace(posted.Body))
	} else {
		draft.SetRaw(posted.Body)
	}
	entry, label, err := draft.entry()
	if errors.Is(err, ErrTooDeep) {
		draft.Form = model.Binary // it is too late to refuse it, and any client can read bytes
		entry, label, err = draft.entry()
	}
	if err != nil {
		return nil, err
	}
	entry.Message.PublishedAt = posted.PublishedAt
	// No user's name holds a control character, so a role's dedup keys never meet a user's.
	write := &storage.Write{User: "\x01" + posted.Role, Source: posted.Source, Entries: []storage.Entry{entry}}
	return write, t.route(write, []routing.Label{label})
}
