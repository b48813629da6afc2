package e2e

import (
	"fmt"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func heldBy(reason any) obj { return obj{"held_by": reason} }

func TestAPausedQueueDeliversNothingAndDoesAllElse(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", nil).Has(obj{"paused": false, "held_by": nil})
	a.Send("q", 1)
	first := a.Take("q")
	stream, waiter := a.Consume("q", nil), b.Begin("queues/q/get", longPoll)
	awaitInLine(t, b, "q")
	a.Patch("queues/q", obj{"paused": true}).Has(heldBy("paused"))
	a.Send("q", 2)
	b.Send("q", 3)
	put(t, a, "q", obj{"payload": 0, "ttl_ms": 1})
	b.Ack("q", first)
	wantReady(t, b, "q", "")
	a.Await("queues/q", merged(counts(2, 0, 0, 0), obj{"discarded_total": obj{"expired": 1}}))
	wantEqual(t, "the metric", warrenSeries(t, a)[fmt.Sprintf(`queue_held{by="paused",queue="q",vhost=%q}`, a.Vhost())], 1)
	a.Put("queues/q", obj{"paused": false}).Want(200).Has(obj{"paused": true, "ignored": []string{"paused"}})

	a.Patch("queues/q", obj{"paused": nil}).Has(heldBy(nil))
	wantEachOnce(t, []int{1, numberOf(t, stream.Delivery()), numberOf(t, waiter.Answer().Deliveries()[0])}, 3)
}

func TestNoLeaseBeginsOnceAPauseHasAnswered(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(50)...)
	var over atomic.Bool
	apitest.Together(t, 5, func(i int) {
		for c := either(i, a, b); i > 0 && !over.Load(); {
			if got := c.Receive("q", obj{"wait_ms": 20}); len(got) > 0 {
				settle(c, "q", "release", nil, got...).Want(200)
			}
		}
		for round := 0; i == 0 && round < 15; round++ {
			delivered := a.Patch("queues/q", obj{"paused": true}).Int("delivered_total")
			a.Await("queues/q", counts(50, 0, 0, 0)).Has(obj{"delivered_total": delivered})
			a.Patch("queues/q", obj{"paused": false}).Want(200)
			apitest.Eventually(t, "deliveries go on", func() bool { return a.Get("queues/q").Int("delivered_total") > delivered+4 })
		}
		over.Store(true)
	})
}

func TestAPausedQueueDoesNotExpire(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"expires_ms": 100, "paused": true})
	a.DeclareQueue("witness", obj{"expires_ms": 600})
	awaitGone(t, a, "queues/witness")
	a.Patch("queues/q", obj{"paused": false}).Want(200)
	awaitGone(t, a, "queues/q")
}

func TestMaxUnackedIsExactAcrossNodes(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	a.Send("q", upTo(100)...)
	early := a.Take("q")
	a.Patch("queues/q", obj{"max_unacked": 7}).Has(heldBy(nil))
	var taken atomic.Int64
	apitest.Together(t, 12, func(i int) { taken.Add(int64(len(either(i, a, b).Receive("q", obj{"max_messages": 4})))) })
	wantEqual(t, "the deliveries", taken.Load(), 6)
	a.Get("queues/q").Has(heldBy("max_unacked"))

	stream := b.Consume("q", unlimited)
	a.Ack("q", early)
	wantStreamed(t, stream, "8")
	wantReady(t, a, "q", "")
	stream.Close()
	wantOrder(t, b.Receive("q", obj{"ack": apitest.Tags(a.Take("q")), "max_messages": 5}), "9")
	a.Patch("queues/q", obj{"max_unacked": 9}).Want(200)
	wantReady(t, b, "q", "10 11")
}

func TestARateLimitIsExactAcrossNodes(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"rate_limit": obj{"messages": 30, "per_ms": 30 * hourMs}}).Has(obj{"rate_limit": obj{"burst": 3}})
	a.Put("queues/q", obj{"rate_limit": obj{"messages": 30, "per_ms": 30 * hourMs}}).Has(obj{"ignored": []string{}})
	a.Send("q", upTo(60)...)
	var taken atomic.Int64
	apitest.Together(t, 8, func(i int) { taken.Add(int64(len(either(i, a, b).Receive("q", obj{"max_messages": 2})))) })
	wantEqual(t, "the burst", taken.Load(), 3)
	a.Get("queues/q").Has(heldBy("rate_limit"))

	// Only a timer could deliver these in time: the poll would bring two a second.
	began := time.Now()
	a.Patch("queues/q", obj{"rate_limit": obj{"per_ms": 600, "burst": 1}}).Has(obj{"rate_limit": obj{"messages": 30, "per_ms": 600, "burst": 1}})
	a.Consume("q", unlimited)
	b.Consume("q", obj{"auto_ack": true})
	a.Await("queues/q", obj{"delivered_total": 60})
	wantElapsed(t, began, 56*20*time.Millisecond)
	a.Patch("queues/q", obj{"rate_limit": nil}).Has(obj{"rate_limit": nil})
}

func TestFlowSettingsAreChecked(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	for field, settings := range map[string]string{
		"paused":              `{"paused":"yes"}`,
		"max_unacked":         `{"max_unacked":0}`,
		"max_unacked_per_key": `{"max_unacked_per_key":0}`,
		"rate_limit":          `{"rate_limit":100}`,
		"rate_limit.messages": `{"rate_limit":{"per_ms":5}}`,
		"rate_limit.per_ms":   `{"rate_limit":{"messages":5}}`,
		"rate_limit.burst":    `{"rate_limit":{"messages":5,"per_ms":5,"burst":0}}`,
		"rate_limit.per":      `{"rate_limit":{"messages":5,"per":5}}`,
	} {
		a.Put("queues/other", settings).Invalid(field)
		a.Patch("queues/q", settings).Invalid(field)
	}
}

func TestAReleaseWithADelaySpendsNoDelivery(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"max_deliveries": 1})
	a.Send("q", 1)
	first, began := a.Take("q"), time.Now()
	settle(a, "q", "release", obj{"delay_ms": -1}, first).Invalid("delay_ms")
	settle(a, "q", "release", obj{"delay_ms": 300}, first).Has(obj{"released": 1})
	wantEqual(t, "the count", b.Take("q").DeliveryCount, 1)
	wantElapsed(t, began, 300*time.Millisecond)
}

func TestDeliverAtNamesAMomentWithAnyOffset(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	app, due := openApplication(t, a), time.Now().Add(time.Hour).Truncate(time.Millisecond)
	text := due.In(time.FixedZone("", -(17*60+45)*60)).Format(time.RFC3339Nano)
	put(t, a, "q", obj{"payload": 1, "deliver_at": text})
	app.run(sqlPublish, a.Vhost(), "amq.default", "q", "2", textOf(t, obj{"deliver_at": text}))
	inUTC := obj{"ready_at": due.UTC().Format(time.RFC3339Nano)}
	a.Await("queues/q/messages?state=delayed", obj{"items": []obj{inUTC, inUTC}})

	for bad, cause := range map[string]string{
		"2030-01-31T12:00:00": "offset", "2030-01-31": "offset", "tomorrow": "offset", "2021-02-30T12:00:00Z": "offset",
		"2021-01-01T24:00:00Z": "offset", "2021-01-01T00:00:00+24:00": "offset", "2021-01-01T00:00:00Z\n": "offset", "9999-01-01T00:00:00Z": "365 days",
	} {
		a.Post(publishPath, obj{"routing_key": "q", "payload": 1, "deliver_at": bad}).Invalid("deliver_at").Mentions(cause)
		a.Post(rawPath+"?routing_key=q&deliver_at="+url.QueryEscape(bad), "1").Invalid("deliver_at").Mentions(cause)
		app.wantRefused(cause, "amq.default", "q", "1", textOf(t, obj{"deliver_at": bad}))
	}
	both := obj{"deliver_at": text, "delay_ms": 0}
	a.Post(publishPath, merged(both, obj{"routing_key": "q", "payload": 1})).Invalid("deliver_at").Mentions("not both")
	app.wantRefused("not both", "amq.default", "q", "1", textOf(t, both))
}
