package client

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/warrenmq/warren/api"
)

// Call publishes a request and waits for its reply, until the context ends or, some five minutes
// on, the reply queue does. It is ErrUnroutable if no queue takes the request.
//
// It retries as Publish does, and a retry waits for the reply to the first try. If that reply was
// itself lost on the way, the error is ErrOutcomeUnknown.
func (c *Client) Call(ctx context.Context, exchange string, message Message) (*Delivery, error) {
	body, err := c.encodeAlone(message)
	if err != nil {
		return nil, err
	}
	type outcome struct {
		api.CallPending
		Reply *Delivery `json:"reply"`
	}
	answer, err := do[outcome](ctx, c, request{name: exchange, wait: pollWait, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.CallWithBody(ctx, c.vhost, exchange, nil, jsonType, bytes.NewReader(body))
	}})
	if err != nil || answer.Reply != nil {
		return answer.Reply, err
	}
	for {
		replies, err := c.Get(ctx, answer.ReplyQueue, GetOptions{Wait: pollWait})
		if err != nil {
			// The request is out, whatever has become of the wait.
			return nil, conclude(ctx, fmt.Errorf("no reply came: %w", err), true)
		}
		if len(replies) > 0 {
			_ = c.Ack(ctx, answer.ReplyQueue, replies[0].DeliveryTag) // the queue is about to expire anyway
			return replies[0], nil
		}
	}
}

// Reply answers a delivery that has a ReplyTo, as those from Call do. It sets the reply's routing
// key and correlation id. A reply whose caller has left is discarded, unless it is Mandatory.
func (c *Client) Reply(ctx context.Context, to *Delivery, reply Message) error {
	if to.ReplyTo == nil {
		return invalid("message %q has no reply_to", to.MessageID)
	}
	reply.RoutingKey, reply.AllowUnroutable = *to.ReplyTo, reply.AllowUnroutable || !reply.Mandatory
	if to.CorrelationID != nil {
		reply.CorrelationID = *to.CorrelationID
	}
	_, err := c.Publish(ctx, DefaultExchange, reply)
	return err
}
