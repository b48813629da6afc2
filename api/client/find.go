package client

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/warrenmq/warren/api"
)

// Found is a message as it lies in a queue or in its history.
type Found struct {
	api.Message
}

// Body returns the payload's bytes, as [Delivery.Body] does.
func (f Found) Body() []byte { return f.delivery().Body() }

// Decode unmarshals the payload, which must be JSON, into target.
func (f Found) Decode(target any) error { return f.delivery().Decode(target) }

func (f Found) delivery() *Delivery {
	return &Delivery{Delivery: api.Delivery{Payload: f.Payload, PayloadBase64: f.PayloadBase64}}
}

// Find yields the messages of a queue that meet the filter, and changes nothing. It looks at every
// state unless the filter has States. An error is the last thing that it yields.
//
// The server searches by one state or by all, and not by handle. So with Handles or several States,
// all that meets the other fields is fetched, and sifted here.
func (c *Client) Find(ctx context.Context, queue string, filter api.MessageFilter) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		if i := slices.IndexFunc(filter.States, func(state api.MessageState) bool { return !state.Valid() }); i >= 0 {
			yield(Found{}, invalid("States has %q, which is not a state; leave it nil to look at all", filter.States[i]))
			return
		}
		unseen := slices.Clone(filter.Handles)
		if isEmpty(filter.States) || isEmpty(unseen) {
			return
		}
		for found, err := range list[Found](ctx, c, queue, func(ctx context.Context, limit *int, cursor *string) (*http.Response, error) {
			return c.api.PeekMessages(ctx, c.vhost, queue, searchFor(filter, limit, cursor))
		}) {
			if err == nil && (!allows(filter.States, found.State) || !allows(unseen, found.Handle)) {
				continue
			}
			unseen = slices.DeleteFunc(unseen, func(handle string) bool { return handle == found.Handle })
			if !yield(found, err) || isEmpty(unseen) {
				return
			}
		}
	}
}

// A filter's list allows everything if it is nil, and nothing if it is empty.
func allows[T comparable](list []T, value T) bool { return list == nil || slices.Contains(list, value) }
func isEmpty[T any](list []T) bool                { return list != nil && len(list) == 0 }

func searchFor(f api.MessageFilter, limit *int, cursor *string) *api.PeekMessagesParams {
	state := api.MessageState("any")
	if len(f.States) == 1 {
		state = f.States[0]
	}
	text := func(moment *time.Time) *string {
		if moment == nil {
			return nil
		}
		return new(moment.UTC().Format(time.RFC3339Nano))
	}
	return &api.PeekMessagesParams{
		State: &state, Limit: limit, Cursor: cursor,
		MessageID: f.MessageID, OrderingKey: f.OrderingKey, RoutingKey: f.RoutingKey, Type: f.Type, CorrelationID: f.CorrelationID,
		Header: f.Header, Contains: f.Contains, ErrorContains: f.ErrorContains, Outcome: f.Outcome,
		PublishedAfter: text(f.PublishedAfter), PublishedBefore: text(f.PublishedBefore),
		FinishedAfter: text(f.FinishedAfter), FinishedBefore: text(f.FinishedBefore),
	}
}
