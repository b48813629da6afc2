package e2e

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

const keyed = `{"routing_key":"q","payload":1,"dedup_key":"k"}`

func TestDedupKeyOutlivesItsMessage(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	id := a.Publish("amq.default", keyed).Has(`{"duplicate":false}`).Text("message_id")
	b.Ack("q", b.Take("q"))
	repeat := obj{"duplicate": true, "message_id": id}
	for i := range 5 {
		either(i, a, b).Publish("amq.default", keyed).Has(repeat)
	}
	header := b.With("Idempotency-Key", "k")
	offer(header, "q", "another payload").Has(repeat)
	header.Post(rawPath+"?routing_key=q", "raw").Has(repeat)
	b.Post("transactions", obj{"publish": []obj{merged(toQueue("q", 1), obj{"dedup_key": "k"})}}).Has(obj{"results": []obj{repeat}})
	a.Get("queues/q").Has(noMessages)
}

func TestRepeatIsADuplicateWhateverTheQueueHasBecome(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_length":1,"overflow":"reject-publish"}`)
	message := obj{"payload": 1, "dedup_key": "k", "mandatory": true}
	put(t, a, "q", message)
	put(t, b, "q", message).Has(`{"duplicate":true}`)
	a.Post("queues/q/purge", nil).Want(200)
	put(t, b, "q", message).Has(`{"duplicate":true}`)
}

func TestDedupKeyLapsesWithTheLastQueueThatTookItsMessage(t *testing.T) {
	a, b := cluster(t)
	replace := func(queue string) {
		a.Delete("queues/" + queue).Want(204)
		a.DeclareQueue(queue, nil)
		a.Bind("amq.fanout", queue, "")
	}
	replace("one")
	replace("two")
	a.Publish("amq.fanout", keyed).Has(`{"duplicate":false,"queue_count":2}`)
	replace("one")
	b.Publish("amq.fanout", keyed).Has(`{"duplicate":true}`)
	replace("two")
	b.Publish("amq.fanout", keyed).Has(`{"duplicate":false,"queue_count":2}`)
	a.Publish("amq.fanout", keyed).Has(`{"duplicate":true}`)
	a.Get("overview").Has(counts(2, 0, 0, 0))
}

func TestDedupKeyOutlivesAQueueWhoseMessageMayLiveOn(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "from the start", nil)
	a.DeclareQueue("later", nil)
	for _, queue := range []string{"from the start", "later"} {
		message := obj{"payload": 1, "dedup_key": "k"}
		put(t, a, queue, message)
		a.Patch(apitest.Queue(queue), deadLettersTo("dlq", nil)).Want(200)
		refuse(t, a, queue, a.Take(queue))
		a.Take("dlq")
		a.Patch(apitest.Queue(queue), `{"dead_letter_exchange":null}`).Want(200)
		a.Delete(apitest.Queue(queue)).Want(204)
		a.DeclareQueue(queue, nil)
		put(t, b, queue, message).Has(`{"duplicate":true}`)
	}
}

func TestDedupKeyIsScopedToExchangeAndRoutingKey(t *testing.T) {
	a, _ := cluster(t)
	for _, c := range []apitest.Client{a, a.NewVhost()} {
		c.DeclareQueue("q", nil)
		c.Bind("amq.fanout", "q", "")
		c.Publish("amq.default", keyed)
		c.Publish("amq.fanout", keyed)
		c.Publish("amq.fanout", `{"routing_key":"","payload":1,"dedup_key":"qk"}`)
		c.Publish("amq.fanout", `{"routing_key":"other","payload":1,"dedup_key":"k"}`)
		wantReady(t, c, "q", "1 1 1 1")
	}
}

func TestDedupKeyIsRecordedOnlyWhenAQueueTookTheMessage(t *testing.T) {
	a, b := cluster(t)
	put(t, a, "q", obj{"payload": 1, "dedup_key": "k", "mandatory": false}).Has(`{"queue_count":0,"duplicate":false}`)
	declareFull(a, "q")
	b.Post(publishPath, keyed).Problem(429, "queue_full")
	a.Patch("queues/q", `{"max_length":null}`).Want(200)
	b.Publish("amq.default", keyed).Has(`{"queue_count":1,"duplicate":false}`)
}

func TestDedupKeyRepeatedWithinABatch(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	results := a.Post(batchPath, `{"messages":[`+keyed+`,{"routing_key":"q","payload":2},`+keyed+`]}`).Want(200)
	results.Has(obj{"results": []obj{
		{"duplicate": false}, {"duplicate": false}, {"duplicate": true, "message_id": results.Text("results.0.message_id")},
	}})
	wantReady(t, a, "q", "1 2")
}

func TestDedupKeyIsForgottenAfterItsWindow(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	began := time.Now()
	put(t, a, "q", obj{"payload": 1, "dedup_key": "k", "dedup_window_ms": 300})
	var second *apitest.Response
	apitest.Eventually(t, "the key is forgotten", func() bool {
		second = b.Publish("amq.default", keyed)
		return second.Matches(`{"duplicate":false}`)
	})
	wantElapsed(t, began, 300*time.Millisecond)
	a.Publish("amq.default", keyed).Has(obj{"duplicate": true, "message_id": second.Text("message_id")})
}

func TestTwentyClientsRacingWithOneKeyMakeOneCopy(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const clients = 20
	for round := range 5 {
		var firsts atomic.Int64
		ids := make([]string, clients)
		apitest.Together(t, clients, func(i int) {
			answer := put(t, either(i, a, b), "q", obj{"payload": round, "dedup_key": strconv.Itoa(round)})
			if ids[i] = answer.Text("message_id"); answer.Matches(`{"duplicate":false}`) {
				firsts.Add(1)
			}
		})
		wantEqual(t, "publishes that were not duplicates", firsts.Load(), 1)
		stored := wantReady(t, a, "q", strconv.Itoa(round))[0]
		for _, id := range ids {
			wantEqual(t, "the message_id", id, stored.MessageID)
		}
	}
}

func TestIdempotencyKeyMustAgreeWithTheDedupKey(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	header := a.With("Idempotency-Key", "other")
	header.Post(publishPath, keyed).Problem(400, "invalid_request")
	a.Get("queues/q").Has(noMessages)
}

func TestIdempotencyKeyRefusesAnotherPayload(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	bare, quoted := a.With("Idempotency-Key", `a"b\c`), b.With("Idempotency-Key", `"a\"b\\c"`)
	repeat := obj{"duplicate": true, "message_id": offer(bare, "q", "first").Want(200).Text("message_id")}
	for _, c := range []apitest.Client{bare, quoted} {
		put(t, c.With("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"), "q", obj{"payload": "first"}).Has(repeat)
		offer(c, "q", "second").Problem(422, "idempotency_key_reused")
		c.Post(rawPath+"?routing_key=q", "second").Problem(422, "idempotency_key_reused")
		c.Post(callPath, `{"routing_key":"q","payload":"second"}`).Problem(422, "idempotency_key_reused")
	}
	put(t, a, "q", obj{"payload": "second", "dedup_key": `a"b\c`}).Has(repeat)
	offer(a.With("Idempotency-Key", `""`), "q", 1).Invalid("dedup_key")
	wantReady(t, a, "q", "first")
}

func TestOneOfRacingPayloadsGetsAnIdempotencyKey(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	var winners []string
	statuses := make([]int, 12)
	apitest.Together(t, len(statuses), func(i int) { statuses[i] = offer(either(i, a, b).With("Idempotency-Key", "k"), "q", i).Status })
	for i, status := range statuses {
		if status != 422 {
			winners = append(winners, strconv.Itoa(i))
		}
	}
	wantEqual(t, "publishes that were not refused", len(winners), 1)
	wantReady(t, a, "q", winners[0])
}
