package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/warrenmq/warren/server/internal/auth"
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
		transfer := rules.Transfer{From: posted[i].Place, Chain: posted[i].OrderingKey, Refusal: rules.ErrHeld}
		if !posted[i].Held {
			transfer.Entry, transfer.Refusal = postedEntry(t, posted[i])
		}
		return transfer
	})
	var (
		kept    []int64
		reasons []string
	)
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
			kept, reasons, unblocked[key] = append(kept, posted[i].Position), append(reasons, "An earlier message with its ordering key is being kept."), true
		default:
			kept, reasons, refused[key] = append(kept, posted[i].Position), append(reasons, arrival.Err.Error()), true
			b.Metrics.OutboxRefusals.Inc()
		}
	}
	if kept != nil {
		err = b.Engine.Postpone(ctx, kept, reasons)
	}
	if maps.DeleteFunc(unblocked, func(key string, _ bool) bool { return key == "" || refused[key] }); len(unblocked) > 0 && err == nil {
		err = b.Engine.Hasten(ctx, task.Vhost.ID, slices.Collect(maps.Keys(unblocked)), len(kept) == len(arrivals))
	}
	return true, err
}

// DraftOf is a message from SQL as a node publishes it.
func DraftOf(posted engine.Posted) Draft {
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
	return draft
}

func postedEntry(t *topology.Table, posted engine.Posted) (rules.Entry, error) {
	// No user's name holds a control character, so a role's dedup keys never meet a user's.
	p := prepared{user: "\x01" + posted.Role}
	if err := p.add(new(DraftOf(posted))); err != nil {
		return rules.Entry{}, err
	}
	p.Entries[0].Message.PublishedAt = posted.PublishedAt
	return p.routeOne(t)
}

var errOutboxIsAdmins = model.Errorf(model.AccessRefused, "Only an administrator may list or discard the publishes from SQL that are being kept.")

// Kept is a message from SQL that has been refused.
type Kept = engine.Kept

// Kept lists a vhost's messages from SQL that have been refused, oldest first.
func (b *Broker) Kept(ctx context.Context, s auth.Scope, page model.Page) (listing model.Listing[Kept], err error) {
	if !s.User.IsAdmin() {
		return listing, errOutboxIsAdmins
	}
	after, err := strconv.ParseInt(cmp.Or(page.After, "0"), 10, 64)
	if err != nil {
		return listing, model.ErrBadCursor
	}
	kept, more, err := b.Engine.Kept(ctx, s.Vhost, after, page.Limit)
	if listing.Items = kept; more && err == nil {
		listing.Next = strconv.FormatInt(kept[len(kept)-1].Position, 10)
	}
	return listing, err
}

// DiscardKept drops those of the messages that are still being kept, and counts them.
func (b *Broker) DiscardKept(ctx context.Context, s auth.Scope, ids []string) (discarded int, err error) {
	if !s.User.IsAdmin() {
		return 0, errOutboxIsAdmins
	}
	if err := checkCount("ids", len(ids), 0); err != nil {
		return 0, err
	}
	numbers := make([]int64, len(ids))
	for i, id := range ids {
		if numbers[i], err = strconv.ParseInt(id, 10, 64); err != nil {
			return 0, model.Invalid("ids", "ids has %.40q, which is not the id of a kept publish.", id)
		}
	}
	vhost, err := b.Topology.Vhost(ctx, s)
	if err != nil {
		return 0, err
	}
	keys, err := b.Engine.DiscardKept(ctx, vhost.ID, numbers)
	if len(keys) > 0 {
		_ = b.Engine.Hasten(ctx, vhost.ID, slices.Compact(slices.Sorted(slices.Values(keys))), true) // or else they wait their usual time
	}
	return len(keys), err
}
