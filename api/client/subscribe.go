package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/warrenmq/warren/api"
)

// ghostPatience outlasts the 15 seconds for which a consumer can survive its node.
const ghostPatience = 30 * time.Second

// Subscribe is like [Client.Work], but the server pushes messages over a stream, which is opened again
// whenever it breaks. That makes it a consumer: one that takes turns with others, keeps an auto-delete
// queue alive, and can be exclusive or a queue's single active one. Prefetch is at most 1,000.
//
// When an exclusive or single active consumer stops, the messages that it had not started are requeued
// before its successor begins. That keeps their order, but spends a delivery.
func (c *Client) Subscribe(ctx context.Context, queue string, handler Handler, options WorkOptions) error {
	return c.work(ctx, queue, handler, options, func(w *worker) source {
		s := &subscriber{worker: w, ended: make(chan struct{})}
		s.open, s.hangUp = context.WithCancel(w.lasting)
		s.subscribed, s.unsubscribe = context.WithCancel(w.lasting)
		return s
	})
}

// subscriber feeds a worker from a stream.
type subscriber struct {
	*worker
	// A stream ends abruptly with open, and by asking the server with subscribed.
	open, subscribed    context.Context
	hangUp, unsubscribe context.CancelFunc
	// ended is closed after the last stream.
	ended chan struct{}
	// lostAt is when the latest stream ended.
	lostAt time.Time
}

// feed leaves the stream open, so that the consumer keeps its place until its handlers are done.
func (s *subscriber) feed(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() {
		defer close(s.ended)
		failed <- s.persist(ctx, func() (bool, error) { return false, s.listen(s.open) })
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// close reads the stream to its end, to release even the deliveries that were on their way.
func (s *subscriber) close(unstarted []string) {
	defer s.hangUp()
	defer time.AfterFunc(partingPatience, s.hangUp).Stop()
	s.unsubscribe()
	for {
		select {
		case j := <-s.waiting:
			unstarted = append(unstarted, j.DeliveryTag)
		case <-s.ended:
			s.release(append(unstarted, s.takeWaiting()...)...)
			return
		}
	}
}

// leave asks the server to end the stream. Only where a successor must find them in order does it
// requeue the deliveries; otherwise they stay ours to release.
func (s *subscriber) leave(consumerTag string) {
	params := &api.CancelConsumerParams{Requeue: new(s.Exclusive || s.singleActive)}
	response, err := s.client.api.CancelConsumer(s.open, s.client.vhost, consumerTag, params)
	if err != nil {
		s.hangUp()
		return
	}
	_ = response.Body.Close()
}

// listen follows one stream to its end. It returns nil if the next can be opened at once.
func (s *subscriber) listen(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	silence := time.AfterFunc(maxSilence, hangUp)
	defer silence.Stop()
	response, err := s.client.api.Consume(ctx, s.client.vhost, s.queue, nil, api.ConsumeRequest{
		Prefetch: &s.Prefetch, Exclusive: optional(s.Exclusive), LeaseMs: new(milliseconds(s.Lease)),
	})
	if errors.Is(err, ErrResourceLocked) && time.Since(s.lostAt) < ghostPatience {
		return newError(api.ProblemCodeUnavailable, nil, "%v (it may be our own last consumer)", err)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.pauses = backoff{}

	reason, err := s.receive(ctx, bufio.NewReader(watchedReader{response.Body, silence}))
	s.lostAt = time.Now()
	if reason == api.CancelReasonShutdown || s.subscribed.Err() != nil {
		return nil // the leases are good, or close will see to them
	}
	// The server has requeued what we hold, or soon will.
	s.leases.drop(ErrLeaseLost, s.takeWaiting()...)
	switch reason {
	case api.CancelReasonUnsubscribed:
		return ErrUnsubscribed
	case api.CancelReasonQueueDeleted:
		return newError(api.ProblemCodeNotFound, nil, "the queue %q was deleted", s.queue)
	case api.CancelReasonAccessRefused:
		return newError(api.ProblemCodeAccessRefused, nil, "access to the queue %q was withdrawn", s.queue)
	}
	return newError(api.ProblemCodeUnavailable, err, "the stream ended: %v", err)
}

// receive passes deliveries on until the stream ends. It always returns an error, and the server's
// reason if it gave one.
func (s *subscriber) receive(ctx context.Context, stream *bufio.Reader) (api.CancelReason, error) {
	for {
		e, err := readEvent(stream)
		if err != nil {
			return "", err
		}
		switch e.name {
		case "consumer":
			var consumer api.ConsumerEvent
			if err := unmarshal(e.data, &consumer); err != nil {
				return "", err
			}
			stop := context.AfterFunc(s.subscribed, func() { s.leave(consumer.ConsumerTag) })
			context.AfterFunc(ctx, func() { stop() })
		case "delivery":
			delivery := new(Delivery)
			if err := unmarshal(e.data, delivery); err != nil {
				return "", err
			}
			select {
			case s.waiting <- s.leases.hold(s.handling, delivery):
			case <-ctx.Done():
				return "", ctx.Err()
			}
		case "cancel":
			var cancel api.CancelEvent
			if err := unmarshal(e.data, &cancel); err != nil {
				return "", err
			}
			return cancel.Reason, fmt.Errorf("the server's reason is %q", cancel.Reason)
		}
	}
}
