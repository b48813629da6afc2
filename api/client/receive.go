package client

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/warrenmq/warren/api"
)

const (
	// pollWait is the length of one long poll, well under the idle timeouts of proxies.
	pollWait = 20 * time.Second
	// maxReasonBytes keeps a long error from having its reject refused.
	maxReasonBytes = 1024
)

// GetOptions say what Get takes.
type GetOptions struct {
	// MaxMessages is from 1 to 1,000: 1 if zero.
	MaxMessages int
	// Wait is how long to wait for the first message, up to 45 seconds.
	Wait time.Duration
	// Lease is how long each delivery may stay unacked: the queue's lease_ms if zero.
	Lease time.Duration
}

// Get takes messages under a lease, or none if none is ready in time. The caller must settle each
// with Ack, Reject or Release. Most programs want [Client.Work] instead.
func (c *Client) Get(ctx context.Context, queue string, options GetOptions) ([]*Delivery, error) {
	answer, err := do[getResult](ctx, c, c.getRequest(queue, options))
	return answer.Deliveries, err
}

type getResult struct {
	Deliveries []*Delivery `json:"deliveries"`
	Lost       []string    `json:"lost"`
}

func (c *Client) getRequest(queue string, options GetOptions, ack ...string) request {
	return request{name: queue, wait: options.Wait, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.GetMessages(ctx, c.vhost, queue, nil, api.GetRequest{
			Ack:         ack,
			MaxMessages: optional(options.MaxMessages),
			WaitMs:      optional(milliseconds(options.Wait)),
			LeaseMs:     optional(milliseconds(options.Lease)),
		})
	}}
}

// Ack removes up to 1,000 delivered messages for good. With ErrLeaseLost, the [*Error] lists the
// tags that held no lease, and the others were applied. Reject, Release and Extend do likewise.
func (c *Client) Ack(ctx context.Context, queue string, tags ...string) error {
	return c.settle(ctx, queue, tags, func(ctx context.Context) (*http.Response, error) {
		return c.api.Ack(ctx, c.vhost, queue, nil, api.AckRequest{DeliveryTags: tags})
	})
}

// Reject returns messages whose work failed to the queue, after its retry_backoff. The next delivery
// shows the cause, which may be nil, as LastError. See [Permanent] and [RetryAfter] for other fates.
func (c *Client) Reject(ctx context.Context, queue string, cause error, tags ...string) error {
	body := api.RejectRequest{DeliveryTags: tags}
	if cause != nil {
		reason := strings.ToValidUTF8(cause.Error(), "\uFFFD")
		body.Reason = optional(strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""))
	}
	if chosen, ok := errors.AsType[*fate](cause); ok {
		body.Park, body.DelayMs = optional(chosen.park), chosen.delayMs
	}
	return c.settle(ctx, queue, tags, func(ctx context.Context) (*http.Response, error) {
		return c.api.Reject(ctx, c.vhost, queue, nil, body)
	})
}

// Release hands back messages whose work was not started, with no delivery spent and no backoff.
func (c *Client) Release(ctx context.Context, queue string, tags ...string) error {
	return c.ReleaseAfter(ctx, queue, 0, tags...)
}

// ReleaseAfter is Release for messages that are to be ready again only after a delay.
func (c *Client) ReleaseAfter(ctx context.Context, queue string, delay time.Duration, tags ...string) error {
	return c.settle(ctx, queue, tags, func(ctx context.Context) (*http.Response, error) {
		return c.api.Release(ctx, c.vhost, queue, nil, api.ReleaseRequest{DeliveryTags: tags, DelayMs: optional(milliseconds(max(delay, 0)))})
	})
}

// Extend makes leases end after the given time from now: the queue's lease_ms if zero.
func (c *Client) Extend(ctx context.Context, queue string, lease time.Duration, tags ...string) error {
	return c.settle(ctx, queue, tags, func(ctx context.Context) (*http.Response, error) {
		return c.api.Extend(ctx, c.vhost, queue, nil, api.ExtendRequest{DeliveryTags: tags, LeaseMs: optional(milliseconds(lease))})
	})
}

func (c *Client) settle(ctx context.Context, queue string, tags []string, send func(context.Context) (*http.Response, error)) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := do[struct{}](ctx, c, request{name: queue, send: send})
	return err
}

// fate is an error that says what a reject should do.
type fate struct {
	error
	park    bool
	delayMs *int64
}

func (f *fate) Unwrap() error { return f.error }

// Permanent marks a failure that another try would not mend. The message is dead-lettered, or
// parked if its queue has no dead-letter exchange. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &fate{error: err, park: true}
}

// RetryAfter marks a failure whose message should return after the delay, whatever the queue's
// retry_backoff. RetryAfter(delay, nil) is nil.
func RetryAfter(delay time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &fate{error: err, delayMs: new(milliseconds(max(delay, 0)))}
}

// snooze is the error that Snooze returns.
type snooze time.Duration

func (s snooze) Error() string { return "snoozed for " + time.Duration(s).String() }

// Snooze is for a [Handler] to return, to say "not now". Its message comes again after the delay. That is not a failure,
// so no delivery is spent. The message keeps its place, and so holds back the later ones with its ordering key.
func Snooze(delay time.Duration) error { return snooze(delay) }
