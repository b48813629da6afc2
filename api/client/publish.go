package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"

	"github.com/warrenmq/warren/api"
)

const jsonType = "application/json"

// Publish returns once the message is committed to every queue that it was routed to. Its retries
// cannot double the message; the result is marked Duplicate if one found that an earlier try had worked.
func (c *Client) Publish(ctx context.Context, exchange string, message Message) (api.PublishResult, error) {
	body, err := c.encodeAlone(message)
	if err != nil {
		return api.PublishResult{}, err
	}
	return do[api.PublishResult](ctx, c, request{name: exchange, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.PublishWithBody(ctx, c.vhost, exchange, nil, jsonType, bytes.NewReader(body))
	}})
}

// PublishBatch publishes up to 1,000 messages in order, all or none, and retries as Publish does.
// One key covers the whole batch, so its messages need none of their own.
func (c *Client) PublishBatch(ctx context.Context, exchange string, messages []Message) ([]api.PublishResult, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	encoded := make([][]byte, len(messages))
	for i, message := range messages {
		var err error
		if encoded[i], err = encode(message); err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return c.publishEncoded(ctx, exchange, encoded)
}

// publishEncoded sends one batch under a new key, which its retries share.
func (c *Client) publishEncoded(ctx context.Context, exchange string, messages [][]byte) ([]api.PublishResult, error) {
	var params api.PublishBatchParams
	opening := []byte("{")
	if c.retryFor > 0 {
		params.IdempotencyKey = new(rand.Text())
		opening = fmt.Appendf(opening, `"dedup_window_ms":%d,`, milliseconds(c.keyWindow()))
	}
	body := slices.Concat(opening, []byte(`"messages":[`), bytes.Join(messages, []byte(",")), []byte("]}"))
	answer, err := do[api.PublishBatchResult](ctx, c, request{name: exchange, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.PublishBatchWithBody(ctx, c.vhost, exchange, &params, jsonType, bytes.NewReader(body))
	}})
	if err == nil && len(answer.Results) != len(messages) {
		return nil, fmt.Errorf("the answer did not come from Warren's API: it confirms %d of %d messages", len(answer.Results), len(messages))
	}
	return answer.Results, err
}
