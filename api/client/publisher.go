package client

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/warrenmq/warren/api"
)

const (
	// A Publisher holds this many unconfirmed messages, or bytes of them, before Publish blocks.
	maxUnconfirmed      = 4096
	maxUnconfirmedBytes = 32 << 20
	// fullBatchBytes is the size at which a batch takes no more messages.
	fullBatchBytes = 1 << 20
)

// Publisher publishes to one exchange in the background, in order. What gathers while one request
// is in flight goes in the next, so it adds no delay when idle and batches under load. It is safe
// for concurrent use.
type Publisher struct {
	client   *Client
	exchange string
	room     *semaphore.Weighted
	abort    context.CancelFunc
	finished chan struct{}

	mu     sync.Mutex
	closed bool
	queued chan outgoing
}

// outgoing is a message on its way or, without a body, a marker that Flush waits for.
type outgoing struct {
	body    []byte
	confirm func(api.PublishResult, error)
}

// weight has a floor, so that one semaphore bounds both the bytes and the count.
func (o outgoing) weight() int64 {
	return int64(min(max(len(o.body), maxUnconfirmedBytes/maxUnconfirmed), maxUnconfirmedBytes))
}

// NewPublisher starts a Publisher, which must be closed.
func (c *Client) NewPublisher(exchange string) *Publisher {
	ctx, abort := context.WithCancel(context.Background())
	p := &Publisher{
		client: c, exchange: exchange, abort: abort,
		room:     semaphore.NewWeighted(maxUnconfirmedBytes),
		finished: make(chan struct{}),
		queued:   make(chan outgoing, maxUnconfirmed),
	}
	go p.run(ctx)
	return p
}

// Publish hands over a message, waiting only if too many are unconfirmed. Unless it returns an
// error, confirm is called exactly once with the outcome. One message's refusal fails no other,
// unless an answer was lost as well: then all that shared its request get ErrOutcomeUnknown.
//
// Confirms are called in order, on the Publisher's goroutine, so they must not call the Publisher.
// If confirm is nil, a failure is logged.
func (p *Publisher) Publish(ctx context.Context, message Message, confirm func(api.PublishResult, error)) error {
	body, err := encode(message)
	if err != nil {
		return err
	}
	if confirm == nil {
		confirm = p.logFailure
	}
	return p.enqueue(ctx, outgoing{body, confirm})
}

func (p *Publisher) logFailure(_ api.PublishResult, err error) {
	if err != nil {
		p.client.logger.Error("warren: a publish failed", "exchange", p.exchange, "error", err)
	}
}

// Flush waits until every message handed over so far has had its confirm called.
func (p *Publisher) Flush(ctx context.Context) error {
	reached := make(chan struct{})
	if err := p.enqueue(ctx, outgoing{confirm: func(api.PublishResult, error) { close(reached) }}); err != nil {
		return err
	}
	select {
	case <-reached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close sends what remains and stops. If the context ends first, the rest fail with
// context.Canceled. Either way, every confirm has been called when it returns.
func (p *Publisher) Close(ctx context.Context) error {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		close(p.queued)
	}
	p.mu.Unlock()

	defer p.abort()
	select {
	case <-p.finished:
		return nil
	case <-ctx.Done():
		p.abort()
		<-p.finished
		return ctx.Err()
	}
}

func (p *Publisher) enqueue(ctx context.Context, message outgoing) error {
	if err := p.room.Acquire(ctx, message.weight()); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		p.room.Release(message.weight())
		return ErrClosed
	}
	p.queued <- message // the semaphore has kept it a place
	return nil
}

func (p *Publisher) run(ctx context.Context) {
	defer close(p.finished)
	var (
		batch []outgoing
		size  int
	)
	for next := range p.queued {
		isMarker := next.body == nil
		if !isMarker {
			batch, size = append(batch, next), size+len(next.body)
		}
		if len(batch) > 0 && (isMarker || len(p.queued) == 0 || len(batch) == maxPerRequest || size >= fullBatchBytes) {
			p.send(ctx, batch)
			batch, size = nil, 0
		}
		if isMarker {
			p.finish(next, api.PublishResult{}, nil)
		}
	}
}

// send confirms each message of the batch.
func (p *Publisher) send(ctx context.Context, batch []outgoing) {
	bodies := make([][]byte, len(batch))
	for i, message := range batch {
		bodies[i] = message.body
	}
	results, err := p.client.publishEncoded(ctx, p.exchange, bodies)
	if len(batch) > 1 && isAny(err, ErrInvalidRequest, ErrTooLarge, ErrUnroutable, ErrQueueFull) {
		if !errors.Is(err, ErrOutcomeUnknown) {
			// A batch is all or nothing, so halve it until the message at fault stands alone.
			p.send(ctx, batch[:len(batch)/2])
			p.send(ctx, batch[len(batch)/2:])
			return
		}
		// The halves would have new keys, and no refusal rules out an unanswered try: that may still be
		// on its way. The refusal is not wrapped, since it is untrue of most of these messages.
		err = newError(api.ProblemCodeOutcomeUnknown, nil, "the message's batch was refused: %v", err)
	}
	if err != nil {
		results = make([]api.PublishResult, len(batch))
	}
	for i, message := range batch {
		p.finish(message, results[i], err)
	}
}

func (p *Publisher) finish(message outgoing, result api.PublishResult, err error) {
	p.room.Release(message.weight())
	message.confirm(result, err)
}
