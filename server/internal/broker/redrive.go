package broker

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// Peek lists a queue's messages in one state, and changes nothing. The page's After is an encoded place.
func (b *Broker) Peek(ctx context.Context, s Scope, queue string, state model.State, page model.Page) (listing Listing[storage.Found], err error) {
	if state != model.Ready && state != model.Unacked && state != model.Delayed && state != model.Dead {
		return listing, model.Invalid("state", "state is %q, and must be ready, unacked, delayed or dead.", state)
	}
	after, ok := storage.ParsePlace(page.After)
	if !ok {
		return listing, model.ErrBadCursor
	}
	ref, err := b.readable(s, queue)
	if err != nil {
		return listing, err
	}
	found, more, err := b.Store.Peek(ctx, storage.Peek{QueueID: ref.ID, State: state, After: after, Limit: page.Limit, Bodies: true})
	if listing.Items = found; more {
		listing.Next = found[len(found)-1].Place.String()
	}
	return listing, err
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

// Redrive makes parked messages ready again, or returns ready dead letters to where they last died.
func (b *Broker) Redrive(ctx context.Context, s Scope, queue string, request RedriveRequest) (done Redriven, err error) {
	if err := request.check(); err != nil {
		return done, err
	}
	ref, err := b.readable(s, queue)
	if err != nil {
		return done, err
	}
	// Only those that are there now, or messages that die again at once would keep this going.
	peek := storage.Peek{QueueID: ref.ID, State: request.State, IDs: request.MessageIDs}
	peek.UpTo, err = b.Store.LastPosition(ctx)
	most := model.Or(request.MaxMessages, math.MaxInt)
	for more := true; err == nil && more && done.Moved < most; {
		var found []storage.Found
		peek.Limit = min(most-done.Moved, model.MaxBatch)
		if found, more, err = b.Store.Peek(ctx, peek); len(found) > 0 && err == nil {
			peek.After = found[len(found)-1].Place
			err = b.redrive(ctx, ref, found, &done)
		}
	}
	if done.Moved > 0 && model.CodeOf(err) == model.Unavailable {
		err = storage.Interrupted(err)
	}
	return done, err
}

func (b *Broker) redrive(ctx context.Context, ref model.QueueRef, found []storage.Found, done *Redriven) error {
	if found[0].State == model.Dead {
		if err := b.Store.NoteRefill(ctx, ref.ID); err != nil {
			return err
		}
	}
	writes := make([]*storage.Write, len(found))
	for i, each := range found {
		entry := storage.Entry{Message: each.Message, Mandatory: true}
		entry.Message.MarkRedriven()
		if each.State == model.Dead {
			entry.Queues = []string{ref.Name}
		} else if deaths := slices.DeleteFunc(each.DeathList(), func(d model.Death) bool { return d.Queue == ref.Name }); len(deaths) > 0 {
			entry.Queues = []string{deaths[0].Queue}
			entry.Message.Exchange, entry.Message.RoutingKey = deaths[0].Exchange, deaths[0].RoutingKey
		}
		writes[i] = &storage.Write{Source: storage.SourceIn(ref.ID, each), Entries: []storage.Entry{entry}, KeepHeads: true}
	}
	outcomes, wakes, err := b.Store.Commit(ctx, ref.VhostID, writes, nil)
	if err != nil {
		return err
	}
	b.Wake(wakes)
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			done.Moved++
		} else if !errors.Is(outcome.Err, storage.ErrMoved) {
			done.Skipped++
		}
	}
	return nil
}
