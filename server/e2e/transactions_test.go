package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

func settling(queue string, deliveries ...api.Delivery) obj {
	return obj{"queue": queue, "delivery_tags": apitest.Tags(deliveries...)}
}

func toQueue(queue string, payload any) obj {
	return obj{"exchange": "amq.default", "routing_key": queue, "payload": payload}
}

func TestTransactionAppliesEveryPart(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "p", nil)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("out", nil)
	a.Bind("amq.fanout", "out", "")
	a.Send("p", 1, 2)
	a.Send("q", 3, 4, 5)
	p, q := wantReady(t, a, "p", "1 2"), wantReady(t, a, "q", "3 4 5")
	b.Post("transactions", obj{
		"publish": []obj{toQueue("out", 6), {"exchange": "amq.direct", "payload": 0}, {"exchange": "amq.fanout", "payload": 7, "message_id": "m"}},
		"ack":     []obj{settling("p", p[0]), settling("q", q[0])},
		"reject": []obj{
			merged(settling("p", p[1]), obj{"requeue": false}),
			merged(settling("q", q[1]), obj{"reason": "busy"}),
			merged(settling("q", q[2]), obj{"delay_ms": hourMs}),
		},
	}).Want(200).Has(`{"results":[{"queue_count":1},{"queue_count":0},{"queue_count":1,"message_id":"m"}]}`)
	wantReady(t, a, "out", "6 7")
	a.Get("queues/q").Has(counts(1, 0, 1, 0))
	a.Post("queues/q/get", nil).Has(`{"deliveries":[{"payload":4,"last_error":"busy"}]}`)
	awaitReady(t, a, "dlq", "2")
	a.Get("queues/p").Has(noMessages)
	b.Post("transactions", nil).Want(200).Has(`{"results":[]}`)
}

func TestOneFailedPartFailsTheTransaction(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("in", nil)
	a.DeclareQueue("out", nil)
	declareFull(a, "full")
	a.Send("in", 1, 2, 3)
	held := wantReady(t, a, "in", "1 2 3")
	a.Ack("in", held[2])
	channel := b.OpenChannel(`{"confirm":true}`)
	with := func(list string, parts ...obj) *apitest.Response {
		body := map[string][]obj{
			"publish": {merged(toQueue("out", 1), obj{"dedup_key": "k"})},
			"ack":     {settling("in", held[0])}, "reject": {settling("in", held[1])},
		}
		body[list] = append(body[list], parts...)
		return channel.Post("transactions", body)
	}
	lost := obj{"delivery_tags": apitest.Tags(held[2])}
	with("ack", settling("in", held[2])).Problem(409, "lease_lost").Has(lost)
	with("reject", settling("in", held[2])).Problem(409, "lease_lost").Has(lost)
	with("ack", settling("missing", held[2])).Problem(404, "not_found")
	with("publish", toQueue("full", 1)).Problem(429, "queue_full").Has(`{"queue":"full"}`)
	with("publish", merged(toQueue("nowhere", 1), obj{"mandatory": true})).Problem(422, "unroutable")
	with("publish", obj{"exchange": "missing", "payload": 1}).Problem(404, "not_found")
	with("publish", obj{"payload": 1}).Invalid("publish[1].exchange")
	if both := with("reject", settling("in", held[0])); both.Status != 400 && both.Status != 409 {
		t.Fatalf("%v\nwant a refusal to both ack and reject one delivery", both)
	}
	a.Get("overview").Has(counts(1, 2, 0, 0))

	with("ack").Want(200).Has(`{"results":[{"duplicate":false,"sequence":1}]}`)
	a.Get("overview").Has(counts(3, 0, 0, 0))
}

func TestRepeatedAckAndPublishHappensOnce(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("in", nil)
	a.DeclareQueue("out", nil)
	a.Send("in", upTo(5)...)
	for _, held := range wantReady(t, a, "in", countTo(5)) {
		var committed atomic.Int64
		apitest.Together(t, 8, func(i int) {
			answer := either(i, a, b).Post("transactions", obj{
				"ack": []obj{settling("in", held)}, "publish": []obj{toQueue("out", held.Payload)},
			})
			if answer.Status == 200 {
				committed.Add(1)
			} else {
				answer.Problem(409, "lease_lost")
			}
		})
		wantEqual(t, "commits", committed.Load(), 1)
	}
	wantReady(t, a, "out", countTo(5))
}

func TestTransactionsInOppositeDirectionsDoNotDeadlock(t *testing.T) {
	a, b := cluster(t)
	queues := []string{"left", "right"}
	for _, queue := range queues {
		a.DeclareQueue(queue, `{"max_length":100,"overflow":"reject-publish"}`)
		a.Send(queue, upTo(40)...)
	}
	apitest.Together(t, 8, func(i int) {
		c, from, to := either(i/2, a, b), queues[i%2], queues[1-i%2]
		for range 10 {
			held := c.Take(from)
			c.Post("transactions", obj{"ack": []obj{settling(from, held)}, "publish": []obj{toQueue(to, 1)}}).Want(200)
		}
	})
	a.Get("queues").Has(obj{"items": []obj{counts(40, 0, 0, 0), counts(40, 0, 0, 0)}})
}
