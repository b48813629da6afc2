package e2e

import (
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

var everyProperty = obj{
	"message_id": "m\n1", "content_encoding": "identity", "correlation_id": "c ö", "reply_to": "r", "type": `t"`,
	"app_id": "<app>", "priority": 200, "persistent": false, "ttl_ms": hourMs,
}

func TestDeliveryHasTheMessagesProperties(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Bind("amq.topic", "q", "#")
	message := merged(everyProperty, obj{
		"routing_key": "k.1", "payload": 1, "content_type": "application/vnd.x+json",
		"headers": obj{"n": 9007199254740993, "nested": obj{"list": []any{nil, true, "\x00"}}},
	})
	a.Publish("amq.topic", message).Has(`{"message_id":"m\n1","queue_count":1,"duplicate":false,"sequence":null}`)
	b.Post("queues/q/get", nil).Has(obj{"acked": 0, "lost": []string{}, "deliveries": []obj{merged(message, obj{
		"exchange": "amq.topic", "redelivered": false, "delivery_count": 1, "deaths": []obj{}, "last_error": nil,
	})}})
}

func TestMessageDefaults(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Bind("amq.direct", "q", "")
	nulls := obj{"payload": 1, "payload_base64": nil, "routing_key": nil, "headers": nil, "delay_ms": nil, "dedup_key": nil}
	for field := range everyProperty {
		nulls[field] = nil
	}
	ids := map[string]bool{"": true}
	for _, message := range []obj{{"payload": 1}, nulls} {
		wantDeadline(t, 0, 0, func() time.Time {
			id := a.Publish("amq.direct", message).Text("message_id")
			ids[id] = true
			got := b.Post("queues/q/get", nil).
				Has(obj{"deliveries": []obj{merged(nulls, obj{"message_id": id, "routing_key": "", "persistent": true})}})
			return timeAt(t, got, "deliveries.0.published_at")
		})
	}
	wantEqual(t, "distinct ids", len(ids)-1, 2)
}

func TestRawPublishTakesFieldsFromTheQuery(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	query := url.Values{
		"routing_key": {"q"}, "headers": {`{"h":[1]}`}, "message_id": {"m\n1"}, "content_encoding": {"identity"},
		"correlation_id": {"c ö"}, "reply_to": {"r"}, "type": {`t"`}, "app_id": {"<app>"}, "priority": {"200"},
		"persistent": {"false"}, "ttl_ms": {strconv.Itoa(hourMs)}, "dedup_key": {"k"}, "dedup_window_ms": {"600000"},
	}
	text := a.With("Content-Type", "text/plain")
	text.Post(rawPath+"?"+query.Encode(), "hi").Want(200).Has(`{"duplicate":false}`)
	text.Post(rawPath+"?"+query.Encode(), "hi").Want(200).Has(`{"duplicate":true}`)
	b.Post("queues/q/get", nil).Has(obj{"deliveries": []obj{
		merged(everyProperty, obj{"payload": "hi", "content_type": "text/plain", "headers": obj{"h": []int{1}}}),
	}})
	text.Post(rawPath+"?routing_key=q&delay_ms=600000", "later").Want(200)
	b.Get("queues/q").Has(counts(0, 1, 1, 0))
	text.Post(rawPath+"?routing_key=missing&mandatory=true", "hi").Problem(422, "unroutable")
}

func TestTraceparentTravelsInTheHeaders(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	traced := a.With("traceparent", trace)
	traced.Send("q", 1)
	put(t, traced, "q", obj{"payload": 2, "headers": obj{"h": 1}})
	put(t, traced, "q", obj{"payload": 3, "headers": obj{"traceparent": "its own"}})
	traced.Publish("amq.default", `{"routing_key":"q","payload":4,"headers":{"h":1,"twice":1,"twice":1} }`)
	b.Post("queues/q/get", `{"max_messages":4}`).Has(obj{"deliveries": []obj{
		{"headers": obj{"traceparent": trace}},
		{"headers": obj{"traceparent": trace, "h": 1}},
		{"headers": obj{"traceparent": "its own"}},
		{"headers": obj{"traceparent": trace, "h": 1}},
	}})
}

func TestBatchAnswersAndDeliversInOrder(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Post(batchPath, `{"messages":[
		{"routing_key":"q","payload":1,"message_id":"z"}, {"routing_key":"none","payload":0,"message_id":"a","mandatory":false},
		{"routing_key":"q","payload":2,"message_id":"z","persistent":false}]}`).Want(200).Has(`{"results":[
		{"message_id":"z","queue_count":1}, {"message_id":"a","queue_count":0}, {"message_id":"z","queue_count":1}]}`)
	wantReady(t, b, "q", "1 2")
	a.Send("q", upTo(1000)...)
	b.Ack("q", wantReady(t, b, "q", countTo(1000))...)
}

func TestBatchIsAllOrNothing(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	declareFull(a, "full")
	batch := func(second string) *apitest.Response {
		return a.Post(batchPath, `{"messages":[{"routing_key":"q","payload":1},`+second+`]}`)
	}
	batch(`{"routing_key":"none","payload":2,"mandatory":true}`).Problem(422, "unroutable")
	batch(`{"routing_key":"full","payload":2}`).Problem(429, "queue_full").Has(`{"queue":"full"}`)
	batch(`{"routing_key":"q","payload":2,"priority":256}`).Invalid("messages[1].priority")
	batch(`{"routing_key":"q","payload":2,"priority":"high"}`).Invalid("messages[1].priority")
	a.Get("queues/q").Has(noMessages)
}

func TestFanOutIsAtomic(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("free", nil)
	declareWithDeadLetters(t, a, "dropping", dropping(obj{"max_length": 1}))
	a.DeclareQueue("tight", `{"max_length":1,"overflow":"reject-publish"}`)
	queues := []string{"free", "dropping", "tight"}
	for _, queue := range queues {
		a.Bind("amq.fanout", queue, "once")
		a.Bind("amq.fanout", queue, "twice")
	}
	b.Publish("amq.fanout", `{"payload":1}`).Has(`{"queue_count":3}`)
	b.Post("exchanges/amq.fanout/publish", `{"payload":2,"mandatory":true}`).
		Problem(429, "queue_full").Has(`{"queue":"tight"}`).Mentions("tight")
	for _, queue := range queues {
		a.Ack(queue, wantReady(t, a, queue, "1")...)
	}
	a.Get("overview").Has(noMessages)
}

func TestMessagesConfirmedInTurnKeepTheirOrderAcrossNodes(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for i := 1; i <= 30; i++ {
		put(t, either(i, a, b), "q", obj{"payload": i, "persistent": i%3 > 0})
	}
	for i := 1; i <= 30; i++ {
		wantOrder(t, either(i/2, a, b).Receive("q", nil), strconv.Itoa(i))
	}
}

// A node merges concurrent publishes into one write, in which a refusal must stay its own caller's.
func TestOneCallersRefusalSparesItsNeighbours(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	declareFull(a, "full")
	const clients, rounds = 16, 10
	apitest.Together(t, clients, func(i int) {
		for range rounds {
			switch i % 4 {
			case 0:
				offer(a, "q", i).Want(200)
			case 1:
				offer(a, "full", i).Problem(429, "queue_full")
			case 2:
				offer(a.Join("unknown"), "q", i).Problem(410, "channel_closed")
			case 3:
				a.Post("transactions", `{"publish":[{"exchange":"amq.default","routing_key":"q","payload":1}],
					"ack":[{"queue":"q","delivery_tags":["invented"]}]}`).Problem(409, "lease_lost")
			}
		}
	})
	a.Get("queues/q").Has(counts(clients/4*rounds, 0, 0, 0))
}
