package broker

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// Peek lists a queue's messages in one state, and changes nothing.
func (b *Broker) Peek(ctx context.Context, s auth.Scope, queue string, state model.State, page model.Page) (listing model.Listing[model.Peeked], err error) {
	if _, known := (model.Totals{}).ByState()[state]; !known {
		return listing, model.Invalid("state", "state is %q, and must be ready, blocked, unacked, delayed or dead.", state)
	}
	after, ok := model.ParseCursor(page.After)
	if !ok {
		return listing, model.ErrBadCursor
	}
	ref, err := b.Topology.Readable(s, queue)
	if err != nil {
		return listing, err
	}
	after.QueueID, after.State = ref.ID, state
	found, next, err := b.Engine.Peek(ctx, engine.Peek{After: after, Limit: page.Limit, Whole: true, RoomBytes: model.MaxResponseBytes})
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
		states = []model.State{model.Ready, model.Blocked, model.Delayed}
	}
	for _, state := range states {
		if state != model.Ready && state != model.Blocked && state != model.Delayed && state != model.Dead {
			return 0, model.Invalid("states", "states holds %q, and may hold only ready, blocked, delayed and dead.", state)
		}
	}
	ref, err := b.Topology.Readable(s, name)
	if err != nil {
		return 0, err
	}
	return b.Engine.Purge(ctx, s.Ref(ref.VhostID), ref.ID, slices.Compact(slices.Sorted(slices.Values(states))))
}

// RedriveRequest selects messages to redrive. Nil means not stated.
type RedriveRequest struct {
	State       model.State
	MessageIDs  []string
	MaxMessages *int
}

func (r RedriveRequest) check() error {
	if r.State != model.Dead && r.State != model.Ready {
		return model.Invalid("state", "state is %q, and must be dead or ready.", r.State)
	}
	err := cmp.Or(checkCount("message_ids", len(r.MessageIDs), 0), model.CheckRange("max_messages", r.MaxMessages, 1, math.MaxInt64))
	for _, id := range r.MessageIDs {
		err = cmp.Or(err, model.CheckKey("message_ids", id))
	}
	return err
}

// Redriven counts what a redrive did.
type Redriven struct{ Moved, Skipped int }

// Redrive makes parked messages ready again, or returns ready and blocked dead letters to where they last died.
func (b *Broker) Redrive(ctx context.Context, s auth.Scope, queue string, request RedriveRequest) (done Redriven, err error) {
	if err := request.check(); err != nil {
		return done, err
	}
	ref, err := b.Topology.Readable(s, queue)
	if err != nil {
		return done, err
	}
	// Only those that are there now, or messages that die again at once would keep this going.
	upTo, err := b.Engine.LastPosition(ctx, ref.ID)
	states := []model.State{request.State}
	if request.State == model.Ready {
		states = append(states, model.Blocked) // after the first of each key
	}
	most, stayed := model.Or(request.MaxMessages, math.MaxInt), map[string]bool{}
	for _, state := range states {
		for next := (&model.Place{State: state, QueueID: ref.ID}); err == nil && next != nil && done.Moved < most; {
			var found []model.Peeked
			peek := engine.Peek{After: *next, Limit: min(most-done.Moved, model.MaxBatch), UpTo: &upTo, IDs: request.MessageIDs, RoomBytes: 4 * engine.StepBytes}
			if found, next, err = b.Engine.Peek(ctx, peek); len(found) > 0 && err == nil {
				err = b.redrive(s.Ref(ref.VhostID), queue, found, stayed, &done)
			}
		}
	}
	if done.Moved > 0 {
		err = model.Interrupted(err)
	}
	return done, err
}

// redrive moves one part. It notes the chains in which a message has stayed, so that no later one overtakes it.
// Past a bound on those, every further message with an ordering key stays.
func (b *Broker) redrive(vhost model.VhostRef, queue string, found []model.Peeked, stayed map[string]bool, done *Redriven) error {
	const mostChains = 10_000
	move := make(rules.Move, len(found))
	for i, each := range found {
		move[i] = rules.Redrive(queue, each)
		move[i].Held = move[i].Chain != "" && (stayed[move[i].Chain] || len(stayed) >= mostChains)
	}
	outcome, err := b.Engine.Do(vhost, move)
	for i, arrival := range outcome.Arrivals {
		if arrival.Err == nil {
			done.Moved++
		} else if !errors.Is(arrival.Err, rules.ErrMoved) {
			if done.Skipped++; !move[i].Held {
				stayed[move[i].Chain] = true
			}
		}
	}
	return err
}
