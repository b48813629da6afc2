//go:build fault || compat

package traffic

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

const (
	batchSize = 300
	waitMs    = 500
)

// get takes deliveries, and acks earlier ones on the way.
func (c client) get(queue string, wait int64, acks []held) ([]held, error) {
	asked := c.recorder.Now()
	var result api.GetResult
	err := c.call("queues/"+queue+"/get", api.GetRequest{MaxMessages: new(batchSize), WaitMs: &wait, Ack: tagsOf(acks)}, &result)
	outcome := history.Applied
	if err != nil {
		outcome = history.Unknown // even a refused get may have applied its acks
	}
	c.recordSettled(acks, asked, outcome, result.Lost, "")
	deliveries := make([]held, len(result.Deliveries))
	for i, delivery := range result.Deliveries {
		deliveries[i] = c.receive(queue, delivery, asked)
	}
	return deliveries, err
}

func (c client) receive(queue string, delivery api.Delivery, asked time.Duration) held {
	h := c.hold(queue, delivery)
	h.Asked = asked
	c.recorder.Received(h.Delivery)
	return h
}

// recordSettled records a write for each delivery, since an ack or a reject applies to its good tags only.
func (c client) recordSettled(deliveries []held, sent time.Duration, outcome history.Outcome, lost []string, movedTo string) {
	for _, h := range deliveries {
		write := history.Write{ID: c.recorder.NextWrite(), Removes: []history.Copy{h.Copy}, Outcome: outcome, Sent: sent}
		if slices.Contains(lost, h.tag) {
			write.Outcome = history.Refused
		}
		if movedTo != "" {
			write.Adds = []history.Addition{{Copy: history.Copy{Queue: movedTo, Message: h.Message}, Digest: h.Digest}}
		}
		c.recorder.Wrote(write)
	}
}

// settle repeats an ack or a reject until a node says what became of each tag.
func (c client) settle(ctx context.Context, deliveries []held, verb string, request any, movedTo string) {
	for len(deliveries) > 0 && ctx.Err() == nil {
		sent := c.recorder.Now()
		err := c.call("queues/"+deliveries[0].Queue+"/"+verb, request, new(struct{}))
		if lost, ok := lostLeases(err); ok || err == nil {
			c.recordSettled(deliveries, sent, history.Applied, lost, movedTo)
			return
		}
		c.recordSettled(deliveries, sent, outcomeOf(err), nil, movedTo)
		time.Sleep(retryPause)
	}
}

func (c client) ack(ctx context.Context, deliveries []held) {
	c.settle(ctx, deliveries, "ack", api.AckRequest{DeliveryTags: tagsOf(deliveries)}, "")
}

// requeue is not in the history: whatever its outcome, the messages stay in their queue.
func (c client) requeue(queue string, tags []string) error {
	if len(tags) == 0 {
		return nil
	}
	return c.call("queues/"+queue+"/reject", api.RejectRequest{DeliveryTags: tags}, new(api.RejectResult))
}

// acking long-polls, and acks in a request of its own.
func acking(queue string) worker {
	return func(ctx context.Context, c client, _ *rand.Rand) error {
		deliveries, err := c.get(queue, waitMs, nil)
		c.ack(ctx, deliveries)
		return err
	}
}

// careless long-polls and acks with its next get, but requeues a few deliveries and forgets others.
func careless(queue string) worker {
	var done []held
	return func(_ context.Context, c client, random *rand.Rand) error {
		deliveries, err := c.get(queue, waitMs, done)
		if err != nil {
			return err
		}
		done = nil
		var failed []string
		for _, h := range deliveries {
			switch random.IntN(300) {
			case 0: // its lease lapses
			case 1:
				failed = append(failed, h.tag)
			default:
				done = append(done, h)
			}
		}
		return c.requeue(queue, failed)
	}
}

// moving passes messages from source to sink in transactions, and repeats one whose outcome is unknown.
func moving(ctx context.Context, c client, _ *rand.Rand) error {
	deliveries, err := c.get(source, waitMs, nil)
	var results []message
	for _, h := range deliveries {
		results = append(results, message{route: to(sink), id: h.Message, payload: h.payload})
	}
	for len(deliveries) > 0 && ctx.Err() == nil {
		err := c.transact(deliveries, results)
		if _, lost := lostLeases(err); lost || err == nil {
			break
		}
		time.Sleep(retryPause)
	}
	return err
}

func rejecting(ctx context.Context, c client, _ *rand.Rand) error {
	deliveries, err := c.get(rejected, waitMs, nil)
	c.settle(ctx, deliveries, "reject", api.RejectRequest{DeliveryTags: tagsOf(deliveries), Requeue: new(false)}, dead)
	return err
}

// failing records nothing: the history expects these messages only in dead.
func failing(_ context.Context, c client, _ *rand.Rand) error {
	var result api.GetResult
	if err := c.call("queues/"+poisoned+"/get", api.GetRequest{MaxMessages: new(batchSize), WaitMs: new(int64(waitMs))}, &result); err != nil {
		return err
	}
	var tags []string
	for _, delivery := range result.Deliveries {
		tags = append(tags, delivery.DeliveryTag)
	}
	return c.requeue(poisoned, tags)
}

// streaming subscribes, and acks what has arrived whenever it is free, until the stream ends.
func streaming(queue string) worker {
	return func(ctx context.Context, c client, _ *rand.Rand) error { return c.stream(ctx, queue) }
}

func (c client) stream(ctx context.Context, queue string) error {
	const prefetch = 2 * batchSize
	asked := c.recorder.Now()
	body, err := c.open(ctx, "queues/"+queue+"/consume", api.ConsumeRequest{Prefetch: new(prefetch)})
	if err != nil {
		return err
	}
	defer body.Close()
	arrived := make(chan held, prefetch)
	go func() {
		defer close(arrived)
		c.readDeliveries(body, func(delivery api.Delivery) { arrived <- c.receive(queue, delivery, asked) })
	}()
	for first := range arrived {
		deliveries := []held{first}
		for range len(arrived) {
			deliveries = append(deliveries, <-arrived)
		}
		c.ack(ctx, deliveries)
	}
	return io.EOF
}

func (c client) readDeliveries(stream io.Reader, handle func(api.Delivery)) {
	var isDelivery bool
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if name, ok := bytes.CutPrefix(line, []byte("event: ")); ok {
			isDelivery = string(name) == "delivery\n"
		}
		var delivery api.Delivery
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && isDelivery && c.decode(data, &delivery) == nil {
			handle(delivery)
		}
	}
}
