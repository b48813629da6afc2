package broker

import (
	"context"
	"slices"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
)

// AnyState stands for every state in a search.
const AnyState model.State = "any"

// Search lists the messages of a queue that are in a state and meet a filter, and changes nothing. The state may be "".
func (b *Broker) Search(ctx context.Context, s auth.Scope, queue string, state model.State, filter Filter, page model.Page) (listing model.Listing[model.Peeked], err error) {
	states := []model.State{state}
	switch {
	case state == AnyState:
		states = model.States
	case state == "" && filter.NeedsDone():
		states[0] = model.Done
	case state == "":
		states[0] = model.Ready
	case !slices.Contains(model.States, state):
		return listing, model.Invalid("state", "state is %q, and must be %s.", state, oneOf(append(slices.Clip(model.States), AnyState)))
	}
	after, ok := model.ParseCursor(page.After)
	if !ok {
		return listing, model.ErrBadCursor
	}
	if err := filter.check(); err != nil {
		return listing, err
	}
	ref, err := b.Topology.Readable(s, queue)
	if err != nil {
		return listing, err
	}
	found, next, err := b.Engine.Search(ctx, filter.selection(ref.ID, states), after, page.Limit)
	if listing.Items = found; next != nil {
		listing.Next = next.Cursor()
	}
	return listing, err
}

// LongestLines lists the ordering keys that have the most messages in a queue.
func (b *Broker) LongestLines(ctx context.Context, s auth.Scope, queue string) ([]model.Line, error) {
	const most = 100
	ref, err := b.Topology.Readable(s, queue)
	if err != nil {
		return nil, err
	}
	return b.Engine.LongestLines(ctx, ref.ID, most)
}

// Purge discards a queue's messages in the given states, or the ready, blocked and delayed ones for nil.
func (b *Broker) Purge(ctx context.Context, s auth.Scope, name string, states []model.State) (int64, error) {
	if states == nil {
		states = engine.Waiting
	}
	if err := checkAmong("states", states, append(slices.Clip(engine.Waiting), model.Dead, model.Done)); err != nil {
		return 0, err
	}
	ref, err := b.Topology.Readable(s, name)
	if err != nil {
		return 0, err
	}
	return b.Engine.Purge(ctx, s.Ref(ref.VhostID), ref, states)
}
