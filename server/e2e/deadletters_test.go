package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestDeadLetterKeepsItsMessageAndTellsItsStory(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("work", `{"dead_letter_exchange":"amq.topic"}`)
	a.DeclareQueue("dlq", nil)
	a.Bind("amq.direct", "work", "k.1")
	a.Bind("amq.topic", "dlq", "k.*")
	message := merged(everyProperty, obj{"routing_key": "k.1", "payload": strings.Repeat("large", 1000), "headers": obj{"h": 1}})
	a.Publish("amq.direct", message)
	requeue(t, a, "work", a.Take("work"))
	wantDeadline(t, 0, 0, func() time.Time {
		settle(a, "work", "reject", obj{"requeue": false, "reason": "malformed"}, a.Take("work")).Want(200)
		got := b.Post("queues/dlq/get", longPoll).Has(obj{"deliveries": []obj{merged(message, obj{
			"exchange": "amq.topic", "ttl_ms": nil, "redelivered": false, "delivery_count": 1, "last_error": "malformed",
			"deaths": []obj{{"queue": "work", "reason": "rejected", "count": 1, "exchange": "amq.direct", "routing_key": "k.1"}},
		})}})
		return timeAt(t, got, "deliveries.0.deaths.0.time")
	})
	a.Get("queues/work").Has(noMessages)
}

func TestDeliveryLimitDeadLetters(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", obj{"max_deliveries": 1})
	a.Send("q", 1)
	requeue(t, a, "q", a.Take("q"))
	b.Await("queues/dlq/messages", `{"items":[{"routing_key":"dlq","deaths":[{"reason":"delivery_limit","routing_key":"q"}]}]}`)
	b.Get("queues/q").Has(noMessages)
}

func TestWithoutADeadLetterExchangeMessagesAreDiscarded(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", dropping(obj{"max_length": 1}))
	a.Send("q", "dropped", "refused")
	refuse(t, a, "q", a.Take("q"))
	put(t, a, "q", obj{"payload": "expired", "ttl_ms": 1})
	b.Await("queues/q", noMessages)
}

func TestDeadLettersAreRoutedByCCAndBCCUnlessTheKeyIsReplaced(t *testing.T) {
	a, b := cluster(t)
	for _, key := range []string{"k", "cc", "bcc", "replaced"} {
		a.DeclareQueue(key, nil)
		a.Bind("amq.direct", key, key)
	}
	a.DeclareQueue("keeps", `{"dead_letter_exchange":"amq.direct"}`)
	a.DeclareQueue("replaces", `{"dead_letter_exchange":"amq.direct","dead_letter_routing_key":"replaced"}`)
	a.Bind("amq.fanout", "keeps", "")
	a.Bind("amq.fanout", "replaces", "")
	a.Publish("amq.fanout", `{"routing_key":"k","payload":1,"headers":{"CC":["cc"],"BCC":["bcc"]}}`)
	for _, step := range [][]string{{"replaces", "replaced"}, {"keeps", "k", "cc", "bcc"}} {
		refuse(t, a, step[0], a.Take(step[0]))
		cc := map[string]any{"keeps": []string{"cc"}}[step[0]]
		for _, queue := range step[1:] {
			b.Post("queues/"+queue+"/get", longPoll).
				Has(obj{"deliveries": []obj{{"headers": obj{"CC": cc, "BCC": nil}, "deaths": []obj{{"queue": step[0]}}}}})
		}
	}
	b.Get("overview").Has(counts(0, 4, 0, 0))
}

func TestDeadLetterExchangeFallsBackOnItsAlternate(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("dlx", `{"alternate_exchange":"amq.fanout"}`)
	a.DeclareQueue("q", `{"dead_letter_exchange":"dlx"}`)
	a.DeclareQueue("dlq", nil)
	a.Bind("amq.fanout", "dlq", "")
	a.Send("q", 1, 2, 3)
	refuse(t, a, "q", wantReady(t, a, "q", "1 2 3")...)
	awaitReady(t, b, "dlq", "1 2 3")
}

func TestEmptyDeadLetterExchangeIsTheDefaultOne(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", obj{"dead_letter_exchange": ""})
	a.Send("q", 1)
	refuse(t, a, "q", a.Take("q"))
	awaitReady(t, b, "dlq", "1")
}

func TestCycleWithARejectKeepsGoing(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("work", deadLettersTo("wait", obj{"max_deliveries": 1}))
	a.DeclareQueue("wait", deadLettersTo("work", obj{"message_ttl_ms": 1}))
	a.Send("work", 1)
	refuse(t, a, "work", a.Take("work"))
	second := b.Take("work")
	refuse(t, b, "work", second)
	third := a.Post("queues/work/get", longPoll).Has(obj{"deliveries": []obj{{"deaths": []obj{
		{"queue": "wait", "reason": "expired", "count": 2},
		{"queue": "work", "reason": "rejected", "count": 2, "time": second.Deaths[1].Time},
	}}}})

	// Another reason in the same queue is another entry.
	a.DeclareQueue("dlq", nil)
	a.Patch("queues/work", `{"dead_letter_routing_key":"dlq"}`).Want(200)
	requeue(t, a, "work", third.Deliveries()...)
	b.Await("queues/dlq/messages", `{"items":[{"deaths":[{"queue":"work","reason":"delivery_limit","count":1},
		{"queue":"wait","count":2},{"queue":"work","reason":"rejected","count":2}]}]}`)
}

const droppedCyclesMetric = "warren_dead_letter_cycles_dropped_total"

func TestAReplacedKeyRoutesTheNextDeathAlone(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("first", deadLettersTo("second", nil))
	a.DeclareQueue("second", `{"dead_letter_exchange":"amq.direct"}`)
	for queue, key := range map[string]string{"third": "second", "audit": "audit"} {
		a.DeclareQueue(queue, nil)
		a.Bind("amq.direct", queue, key)
	}
	a.Bind("amq.fanout", "first", "")
	a.Publish("amq.fanout", `{"payload":1,"headers":{"CC":["audit"],"n":1.10}}`)
	refuse(t, a, "first", a.Take("first"))
	refuse(t, a, "second", a.Take("second"))
	wantEqual(t, "the headers", string(b.Take("third").Headers), `{"n":1.10}`)
	b.Get("queues/audit").Has(noMessages)
}

func TestCycleWithoutARejectEndsAndLosesNothing(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t))
	c.DeclareQueue("entry", deadLettersTo("one", nil))
	c.DeclareQueue("one", deadLettersTo("two", obj{"message_ttl_ms": 1}))
	c.DeclareQueue("two", `{"message_ttl_ms":1,"dead_letter_exchange":"amq.fanout"}`)
	c.DeclareQueue("witness", nil)
	c.DeclareQueue("itself", deadLettersTo("itself", dropping(obj{"max_length": 0})))
	c.Bind("amq.fanout", "one", "")
	c.Bind("amq.fanout", "witness", "")

	c.Send("itself", 0)
	c.Send("entry", 1)
	refuse(t, c, "entry", c.Take("entry")) // a reject before the lap does not count
	c.Await("queues/witness/messages", `{"items":[{"deaths":[{"queue":"two"},{"queue":"one"},{"queue":"entry"}]}]}`)
	c.Await("queues/itself/messages?state=dead", `{"items":[{"payload":0,"dead_reason":"maxlen","deaths":[{"parked_because":"cycle"}]}]}`)
	apitest.Eventually(t, "the withheld copy is counted", func() bool { return metricSum(t, c, droppedCyclesMetric) == 1 })
	c.Get("overview").Has(counts(1, 0, 0, 1))
	c.Get("queues/one").Has(`{"published_total":1}`)
}

func TestARedriveEndsACycle(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("archive", nil)
	a.DeclareQueue("failed", deadLettersTo("archive", nil))
	a.DeclareQueue("jobs", deadLettersTo("failed", obj{"message_ttl_ms": 1}))
	for lap := 1; lap <= 3; lap++ {
		a.Patch("queues/failed", `{"message_ttl_ms":1}`).Want(200)
		if lap == 1 {
			a.Send("jobs", 1, 2)
		} else {
			a.Post("queues/failed/redrive", `{"state":"ready"}`).Has(`{"moved":2}`)
		}
		b.Await("queues/archive", counts(2, 0, 0, 0))
		b.Get("queues/archive/messages?limit=1").Has(obj{"items": []obj{{"deaths": []obj{
			{"queue": "failed", "count": lap, "redriven": nil}, {"queue": "jobs", "count": lap, "redriven": nil},
		}}}})
		a.Patch("queues/failed", `{"message_ttl_ms":null}`).Want(200)
		a.Post("queues/archive/redrive", `{"state":"ready"}`).Has(`{"moved":2}`)
	}
	b.Get("queues/failed/messages?limit=1").Has(`{"items":[{"deaths":[{"redriven":true},{"redriven":true}]}]}`)
}

func TestRejectWithParkKeepsTheMessage(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	declareWithDeadLetters(t, a, "routed", nil)
	a.Send("q", 1, 2, 3)
	held := wantReady(t, a, "q", "1 2 3")
	settle(b, "q", "reject", obj{"park": true, "requeue": true}, held...).Invalid("park")
	settle(b, "q", "reject", obj{"park": true, "delay_ms": 1}, held...).Invalid("delay_ms")
	settle(b, "q", "reject", obj{"park": true, "reason": "hopeless"}, held[0]).Want(200)
	b.Post("transactions", obj{"reject": []obj{merged(settling("q", held[1]), obj{"park": true, "requeue": false})}}).Want(200)
	refuse(t, b, "q", held[2])
	a.Get("queues/q/messages?state=dead").Has(`{"items":[
		{"payload":1,"dead_reason":"rejected","last_error":"hopeless","deaths":[{"queue":"q","count":1}]}, {"payload":2}]}`)
	a.Post("queues/q/redrive", nil).Has(`{"moved":2}`)
	wantReady(t, a, "q", "1 2")

	a.Send("routed", 4)
	settle(b, "routed", "reject", obj{"park": true}, a.Take("routed")).Want(200)
	a.Await("queues/dlq/messages", `{"items":[{"payload":4,"deaths":[{"reason":"rejected","count":1}]}]}`)
}

func TestCycleThroughADeliveryLimitEndsParked(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("work", deadLettersTo("wait", obj{"max_deliveries": 1}))
	a.DeclareQueue("wait", deadLettersTo("work", obj{"message_ttl_ms": 1}))
	a.Send("work", 1)
	requeue(t, a, "work", a.Take("work"))
	b.Await("queues/wait/messages?state=dead", `{"items":[{"payload":1,"deaths":[{"reason":"expired"},{"reason":"delivery_limit"}]}]}`)
	b.Get("queues/work").Has(noMessages)
}

func TestDeadLetterThatCannotBePlacedIsParked(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("free", nil)
	a.DeclareQueue("full", `{"max_length":0,"overflow":"reject-publish"}`)
	a.Bind("amq.fanout", "free", "")
	a.Bind("amq.fanout", "full", "")
	for queue, exchange := range map[string]string{"missing": "nowhere", "unmatched": "amq.direct", "refusing": "amq.fanout"} {
		a.DeclareQueue(queue, obj{"dead_letter_exchange": exchange})
		a.Send(queue, 1)
		refuse(t, a, queue, a.Take(queue))
		b.Await("queues/"+queue, counts(0, 0, 0, 1))
		put(t, a, queue, obj{"payload": 2, "ttl_ms": 1})
	}
	b.Await("overview", counts(0, 0, 0, 6))
	for queue, cause := range map[string]string{"missing": "exchange_missing", "unmatched": "unroutable", "refusing": "refused"} {
		death := obj{"deaths": []obj{{"parked_because": cause}}}
		b.Await("queues/"+queue+"/messages?state=dead", obj{"items": []obj{death, death}})
		b.Await("queues/"+queue+"/messages?state=dead",
			`{"items":[{"payload":1,"dead_reason":"rejected"},{"payload":2,"dead_reason":"expired"}]}`)
	}

	a.DeclareExchange("nowhere", `{"type":"fanout"}`)
	a.Bind("nowhere", "free", "")
	a.Post("queues/missing/redrive", `{"max_messages":1}`).Has(`{"moved":1}`)
	refuse(t, a, "missing", a.Take("missing"))
	b.Await("queues/free/messages", `{"items":[{"deaths":[{"count":2,"parked_because":null}]}]}`)
}

func TestEachDeadLetterMovesOnceWhileNodesRace(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", dropping(obj{"max_length": 150, "message_ttl_ms": 100, "max_deliveries": 1, "lease_ms": 100}))
	const total = 600
	a.Send("q", upTo(total)...)
	apitest.Together(t, 4, func(i int) { either(i, a, b).Receive("q", `{"max_messages":20}`) })
	b.Await("queues/q", noMessages)
	b.Await("queues/dlq", counts(total, 0, 0, 0))
	var numbers []int
	for _, delivery := range a.Receive("dlq", `{"max_messages":1000}`) {
		numbers = append(numbers, numberOf(t, delivery))
	}
	wantEachOnce(t, numbers, total)
}
