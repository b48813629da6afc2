package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/warrenmq/warren/api"
)

// DeleteMessages removes the messages that meet the filter, which must have a field.
//
// Like the other actions, it makes as many requests as the work takes, and adds up their counts. With
// an error it returns the counts so far. It does not repeat a request that may have been applied,
// and returns ErrOutcomeUnknown instead.
func (c *Client) DeleteMessages(ctx context.Context, queue string, r api.DeleteMessagesRequest) (api.DeleteMessagesResult, error) {
	done, skipped, err := act(ctx, c, queue, c.api.DeleteMessagesWithBody, &r, &r.Cursor, r.DryRun)
	return api.DeleteMessagesResult{Deleted: done, Skipped: skipped}, err
}

// MoveMessages takes messages to another queue, in order. It is an action like [Client.DeleteMessages].
func (c *Client) MoveMessages(ctx context.Context, queue string, r api.MoveMessagesRequest) (api.MoveMessagesResult, error) {
	done, skipped, err := act(ctx, c, queue, c.api.MoveMessagesWithBody, &r, &r.Cursor, r.DryRun)
	return api.MoveMessagesResult{Moved: done, Skipped: skipped}, err
}

// RescheduleMessages gives delayed messages a new time. It is an action like [Client.DeleteMessages].
func (c *Client) RescheduleMessages(ctx context.Context, queue string, r api.RescheduleMessagesRequest) (api.RescheduleMessagesResult, error) {
	done, skipped, err := act(ctx, c, queue, c.api.RescheduleMessagesWithBody, &r, &r.Cursor, r.DryRun)
	return api.RescheduleMessagesResult{Rescheduled: done, Skipped: skipped}, err
}

// ReplayMessages makes ready copies of done messages. It is an action like [Client.DeleteMessages].
func (c *Client) ReplayMessages(ctx context.Context, queue string, r api.ReplayMessagesRequest) (api.ReplayMessagesResult, error) {
	done, skipped, err := act(ctx, c, queue, c.api.ReplayMessagesWithBody, &r, &r.Cursor, r.DryRun)
	return api.ReplayMessagesResult{Replayed: done, Skipped: skipped}, err
}

// Redrive gives dead messages another try. It is an action like [Client.DeleteMessages].
func (c *Client) Redrive(ctx context.Context, queue string, r api.RedriveRequest) (api.RedriveResult, error) {
	done, skipped, err := act(ctx, c, queue, c.api.RedriveWithBody, &r, &r.Cursor, r.DryRun)
	return api.RedriveResult{Moved: done, Skipped: skipped}, err
}

// action is a method of the generated client.
type action[Params any] func(ctx context.Context, vhost, queue string, params *Params, contentType string, body io.Reader, editors ...api.RequestEditorFn) (*http.Response, error)

// acted is the answer to any action, which has one of the first four counts.
type acted struct {
	Deleted     int64   `json:"deleted"`
	Moved       int64   `json:"moved"`
	Rescheduled int64   `json:"rescheduled"`
	Replayed    int64   `json:"replayed"`
	Skipped     int64   `json:"skipped"`
	NextCursor  *string `json:"next_cursor"`
}

// act sends the body until the action is over. The cursor points into the body.
func act[Params any](ctx context.Context, c *Client, queue string, send action[Params], body any, cursor **string, dryRun *bool) (done, skipped int64, err error) {
	changes := dryRun == nil || !*dryRun
	for {
		// encoding/json would replace invalid UTF-8, and the filter would then match other messages.
		encoded, err := jsonv2.Marshal(body)
		if err != nil {
			return done, skipped, invalid("the request cannot be written as JSON: %v", err)
		}
		// Even a delete is unsafe to repeat: it would take MaxMessages more, and messages that came since.
		part, err := do[acted](ctx, c, request{name: queue, unsafeToRepeat: changes, send: func(ctx context.Context) (*http.Response, error) {
			return send(ctx, c.vhost, queue, nil, jsonType, bytes.NewReader(encoded))
		}})
		if changes && done > 0 && errors.Is(err, ErrUnavailable) {
			err = conclude(ctx, err, true) // it must not promise that nothing was applied
		}
		done, skipped = done+part.Deleted+part.Moved+part.Rescheduled+part.Replayed, skipped+part.Skipped
		if *cursor = part.NextCursor; err != nil || *cursor == nil {
			return done, skipped, err
		}
	}
}
