//go:build fault || compat

package traffic

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// message is what a producer means to publish, in however many attempts.
type message struct {
	route
	id          int64
	payload     json.RawMessage
	dedup       bool
	delayMs     int64
	orderingKey string
}

// dedupWindowMs outlasts any outage of a run.
const dedupWindowMs = 120_000

func (tr *Traffic) newMessage(r route, size int) message {
	id := tr.lastMessage.Add(1)
	payload, letters := make([]byte, size), rand.New(rand.NewPCG(tr.options.Seed, uint64(id)))
	for i := range payload {
		payload[i] = 'a' + byte(letters.IntN(26))
	}
	payload[0], payload[size-1] = '"', '"'
	return message{route: r, id: id, payload: payload}
}

// newMessages mixes in a few that are delayed, unless they have ordering keys, and a few that are large enough to be stored apart.
func (tr *Traffic) newMessages(random *rand.Rand, r route, count int) []message {
	messages := make([]message, count)
	for i := range messages {
		size := 20 + random.IntN(200)
		if random.IntN(50) == 0 {
			size = 3000
		}
		messages[i] = tr.newMessage(r, size)
		if r.orderingKeys != "" {
			messages[i].orderingKey = r.orderingKeys + strconv.Itoa(random.IntN(1+random.IntN(100)))
		} else if random.IntN(50) == 0 {
			messages[i].delayMs = 1 + random.Int64N(500)
		}
	}
	return messages
}

// request carries the attempt's id, so that a delivery tells which attempt queued it.
func (m message) request(attempt history.WriteID) api.PublishRequest {
	request := api.PublishRequest{
		RoutingKey: &m.key, Payload: m.payload, Priority: new(api.Priority(m.id % 3)),
		MessageID: new(strconv.FormatInt(m.id, 10)), CorrelationID: new(strconv.FormatInt(int64(attempt), 10)),
	}
	if m.dedup {
		request.DedupKey, request.DedupWindowMs = request.MessageID, new(int64(dedupWindowMs))
	}
	if m.orderingKey != "" {
		request.OrderingKey = &m.orderingKey
	}
	if m.delayMs > 0 {
		request.DelayMs = &m.delayMs
	}
	return request
}

func additions(messages []message) []history.Addition {
	var adds []history.Addition
	for _, m := range messages {
		for _, queue := range m.queues {
			adds = append(adds, history.Addition{Copy: history.Copy{Queue: queue, Message: m.id}, Digest: crc32.ChecksumIEEE(m.payload), Key: m.orderingKey})
		}
	}
	return adds
}

// held is a delivery that is not yet settled.
type held struct {
	history.Delivery
	tag     string
	payload json.RawMessage
}

func (tr *Traffic) hold(queue string, delivery api.Delivery) held {
	h := held{tag: delivery.DeliveryTag, payload: delivery.Payload}
	h.Queue, h.Digest = queue, crc32.ChecksumIEEE(delivery.Payload)
	id, err := strconv.ParseInt(delivery.MessageID, 10, 64)
	if err != nil || delivery.CorrelationID == nil {
		tr.recorder.Surprised(fmt.Sprintf("a delivery from %s without its ids: %q", queue, delivery.MessageID))
		return h
	}
	h.Message = id
	if len(delivery.Deaths) == 0 || delivery.Deaths[0].Reason != api.DeathReasonRejected {
		origin, err := strconv.ParseInt(*delivery.CorrelationID, 10, 64)
		if err != nil {
			tr.recorder.Surprised(fmt.Sprintf("message %d has the correlation_id %q", id, *delivery.CorrelationID))
		}
		h.Origin = history.WriteID(origin)
	}
	return h
}

func tagsOf(deliveries []held) []string {
	tags := make([]string, len(deliveries))
	for i, h := range deliveries {
		tags[i] = h.tag
	}
	return tags
}
