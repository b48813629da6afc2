package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/warrenmq/warren/api"
)

// answerPatience is how long one try may take, beyond any wait that it asked for.
const answerPatience = time.Minute

// request is one call to the API.
type request struct {
	// name is the queue or exchange that the call is about.
	name string
	send func(context.Context) (*http.Response, error)
	// wait is how long the server may hold the request on purpose.
	wait time.Duration
	// unsafeToRepeat allows a retry only while no try can have been applied.
	unsafeToRepeat bool
}

// noContent is the answer of a call that has none.
type noContent struct{}

// do makes the call, with retries, and decodes its answer.
func do[T any](ctx context.Context, c *Client, r request) (T, error) {
	var (
		none     T
		pauses   backoff
		giveUpAt time.Time
		inDoubt  bool
	)
	if err := errors.Join(CheckName(r.name), ctx.Err()); err != nil {
		return none, err
	}
	for {
		result, err := try[T](ctx, r)
		if err == nil {
			return result, nil
		}
		inDoubt = inDoubt || errors.Is(err, ErrOutcomeUnknown)
		if giveUpAt.IsZero() {
			giveUpAt = time.Now().Add(c.retryFor)
		}
		if !mayPass(err) || inDoubt && r.unsafeToRepeat || !time.Now().Before(giveUpAt) {
			return none, conclude(ctx, err, inDoubt)
		}
		if !sleep(ctx, min(pauses.next(err), time.Until(giveUpAt))) {
			return none, conclude(ctx, err, inDoubt)
		}
	}
}

// buffers hold answers until they are decoded, which would otherwise be a third of what the client allocates.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func try[T any](ctx context.Context, r request) (T, error) {
	var result T
	ctx, cancel := context.WithTimeout(ctx, r.wait+answerPatience)
	defer cancel()
	response, err := r.send(ctx)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if _, none := any(result).(noContent); none && response.StatusCode == http.StatusNoContent {
		return result, nil
	}
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(response.Body); err != nil {
		return result, newError(api.ProblemCodeOutcomeUnknown, err, "the answer was cut short: %v", err)
	}
	if err := unmarshal(body.Bytes(), &result); err != nil {
		return result, fmt.Errorf("the answer did not come from Warren's API: %w", err)
	}
	return result, nil
}

// mayPass reports whether the same request could succeed later. A full queue could too, but what
// to do about one is the publisher's decision.
func mayPass(err error) bool {
	return isAny(err, ErrUnavailable, ErrOutcomeUnknown, ErrTooManyRequests, errRequestTimeout)
}

var errRequestTimeout = kind(api.ProblemCodeRequestTimeout)

// conclude makes the last try's error speak for all the tries.
func conclude(ctx context.Context, last error, inDoubt bool) error {
	if inDoubt && !errors.Is(last, ErrOutcomeUnknown) {
		cause := last
		if errors.Is(last, ErrUnavailable) {
			cause = nil // its promise that nothing was applied no longer holds
		}
		doubt := newError(api.ProblemCodeOutcomeUnknown, cause, "%v (an earlier try may have been applied)", last)
		if refused, ok := errors.AsType[*Error](last); ok {
			doubt.DeliveryTags = refused.DeliveryTags
		}
		last = doubt
	}
	if ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), last)
	}
	return last
}

// backoff gives growing pauses, with jitter so that clients do not all return at once.
type backoff struct{ last time.Duration }

func (b *backoff) next(err error) time.Duration {
	const shortest, longest = 50 * time.Millisecond, 3 * time.Second
	b.last = min(max(2*b.last, shortest), longest)
	pause := b.last
	if refused, ok := errors.AsType[*Error](err); ok {
		pause = max(pause, refused.RetryAfter)
	}
	return pause + rand.N(pause/2)
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
