//go:build fault || compat

package traffic

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// retrying publishes with dedup keys, and repeats each batch until it is confirmed.
func retrying(r route, largestBatch int) worker {
	return func(ctx context.Context, c client, random *rand.Rand) error {
		messages := c.newMessages(random, r, 1+random.IntN(largestBatch))
		for i := range messages {
			messages[i].dedup = true
		}
		for c.publish(messages) != nil && ctx.Err() == nil {
			time.Sleep(retryPause)
		}
		return nil
	}
}

// once publishes without dedup keys, and so never repeats.
func once(r route, largestBatch int) worker {
	return func(_ context.Context, c client, random *rand.Rand) error {
		return c.publish(c.newMessages(random, r, 1+random.IntN(largestBatch)))
	}
}

// publish makes one attempt. The messages share an exchange.
func (c client) publish(messages []message) (err error) {
	id := c.recorder.NextWrite()
	path := "exchanges/" + messages[0].exchange
	if len(messages) == 1 {
		err = c.call(path+"/publish", messages[0].request(id), new(api.PublishResult))
	} else {
		var batch api.PublishBatchRequest
		for _, m := range messages {
			batch.Messages = append(batch.Messages, m.request(id))
		}
		err = c.call(path+"/publish-batch", batch, new(api.PublishBatchResult))
	}
	c.recorder.Wrote(history.Write{ID: id, Adds: additions(messages), Outcome: outcomeOf(err)})
	if err != nil {
		c.firstPublishError.CompareAndSwap(nil, &err)
		return err
	}
	c.confirmed.Add(int64(len(messages)))
	return nil
}

// transact makes one attempt to ack deliveries of one queue and publish messages, together.
func (c client) transact(acks []held, messages []message) error {
	write := history.Write{ID: c.recorder.NextWrite(), Adds: additions(messages), Sent: c.recorder.Now()}
	var request api.TransactionRequest
	if len(acks) > 0 {
		request.Ack = []api.TransactionAck{{Queue: acks[0].Queue, DeliveryTags: tagsOf(acks)}}
	}
	for _, h := range acks {
		write.Removes = append(write.Removes, h.Copy)
	}
	for _, m := range messages {
		plain := m.request(write.ID)
		request.Publish = append(request.Publish, api.TransactionPublish{
			Exchange: m.exchange, RoutingKey: plain.RoutingKey, Payload: plain.Payload,
			MessageID: plain.MessageID, CorrelationID: plain.CorrelationID,
		})
	}
	err := c.call("transactions", request, new(api.TransactionResult))
	write.Outcome = outcomeOf(err)
	c.recorder.Wrote(write)
	return err
}

var errRolledBack = errors.New("the application changed its mind")

// fromSQL publishes in an application's transaction, and rolls one in five back.
func fromSQL(r route) worker {
	return func(_ context.Context, c client, random *rand.Rand) error { return c.publishInSQL(r, random) }
}

func (c client) publishInSQL(r route, random *rand.Rand) error {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	messages := c.newMessages(random, r, 1+random.IntN(5))
	write := history.Write{ID: c.recorder.NextWrite(), Adds: additions(messages), Outcome: history.Refused}
	err := pgx.BeginFunc(ctx, c.database, func(tx pgx.Tx) error {
		for _, m := range messages {
			request := m.request(write.ID)
			request.Payload, request.RoutingKey = nil, nil
			options, err := json.Marshal(request)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, "SELECT warren.publish(exchange => $1, routing_key => $2, payload => $3, options => $4)",
				m.exchange, m.key, m.payload, options); err != nil {
				return err
			}
		}
		if random.IntN(5) == 0 {
			return errRolledBack
		}
		write.Outcome = history.Unknown
		return nil
	})
	if err == nil {
		write.Outcome = history.Applied
		c.confirmed.Add(int64(len(messages)))
		c.committedInSQL.Store(true)
	}
	c.recorder.Wrote(write)
	return err
}
