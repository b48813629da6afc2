package broker

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/warrenmq/warren/server/internal/topology"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// RoutePosted routes a vhost's first messages that were published from SQL, and tells whether there may be more.
// Those that are refused are kept, and tried again later. Each holds back the later ones with its ordering key.
func (b *Broker) RoutePosted(ctx context.Context, task *engine.Task) (more bool, err error) {
	posted, err := b.Engine.Posted(ctx, task)
	if err != nil || posted == nil {
		return false, err
	}
	arrivals, err := b.move(task.Vhost, len(posted), func(t *topology.Table, i int) rules.Transfer {
		return rules.Transfer{From: posted[i].Place, Chain: posted[i].OrderingKey, Held: posted[i].Held, Entry: postedEntry(t, posted[i])}
	})
	var kept []model.Place
	// unblocked has the ordering keys whose kept messages may be next in turn, and refused those whose turn has just failed.
	unblocked, refused := map[string]bool{}, map[string]bool{}
	for i, arrival := range arrivals {
		switch key := posted[i].OrderingKey; {
		case arrival.Err == nil:
			b.countReceipts([]model.Receipt{arrival.Receipt}, b.Metrics.OutboxRouted)
			if task.Chore == engine.RefusedPosts {
				unblocked[key] = true
			}
		case errors.Is(arrival.Err, rules.ErrMoved):
		case errors.Is(arrival.Err, rules.ErrHeld):
			kept, unblocked[key] = append(kept, posted[i].Place), true
		default:
			kept, refused[key] = append(kept, posted[i].Place), true
			b.Metrics.OutboxRefusals.Inc()
		}
	}
	if kept != nil {
		err = b.Engine.Postpone(ctx, kept)
	}
	if maps.DeleteFunc(unblocked, func(key string, _ bool) bool { return key == "" || refused[key] }); len(unblocked) > 0 && err == nil {
		err = b.Engine.Hasten(ctx, task.Vhost.ID, slices.Collect(maps.Keys(unblocked)), len(kept) == len(arrivals))
	}
	return true, err
}

// postedEntry gives one that no queue can take if the message cannot be routed.
func postedEntry(t *topology.Table, posted engine.Posted) rules.Entry {
	draft := decode[Draft](posted.Options)
	draft.Exchange, draft.RoutingKey, draft.MessageID = posted.Exchange, posted.RoutingKey, &posted.MessageID
	// PostgreSQL's json lets through half a surrogate pair, which would spoil a consumer's whole response.
	if posted.IsJSON && isJSON(posted.Body) {
		draft.SetJSON(bytes.TrimSpace(posted.Body))
	} else {
		draft.SetRaw(posted.Body)
	}
	if draft.checkDepth() != nil {
		draft.Form = model.Binary // it is too late to refuse it, and any client can read bytes
	}
	// No user's name holds a control character, so a role's dedup keys never meet a user's.
	p := prepared{user: "\x01" + posted.Role}
	if t == nil || p.add(&draft) != nil || p.route(t) != nil {
		return rules.Entry{Mandatory: true}
	}
	p.Entries[0].Message.PublishedAt = posted.PublishedAt
	return p.Entries[0]
}
