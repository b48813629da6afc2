package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

func readyAt(t *testing.T, c apitest.Client, queue string) time.Time {
	t.Helper()
	return timeAt(t, c.Await("queues/"+queue+"/messages?state=delayed", `{"items":[{}]}`), "items.0.ready_at")
}

func TestDelayedMessagesBecomeReadyByTheirTime(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const year = 365 * 24 * time.Hour
	wantDeadline(t, year, year, func() time.Time {
		put(t, a, "q", obj{"payload": 0, "delay_ms": year.Milliseconds()}).Has(`{"queue_count":1}`)
		return readyAt(t, b, "q")
	})
	began := time.Now()
	a.Post(batchPath, `{"messages":[{"routing_key":"q","payload":3,"delay_ms":600},
		{"routing_key":"q","payload":2,"delay_ms":300},{"routing_key":"q","payload":1,"delay_ms":0}]}`).Want(200)
	for i := range 3 {
		got := b.Take("q")
		wantElapsed(t, began, time.Duration(i)*300*time.Millisecond)
		wantEqual(t, "the payload", numberOf(t, got), i+1)
		wantEqual(t, "redelivered", got.Redelivered, false)
	}
	b.Get("queues/q").Has(counts(0, 3, 1, 0))
}

func TestBatchWithOneDelayKeepsItsOrder(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	var messages []obj
	for _, n := range upTo(50) {
		messages = append(messages, obj{"routing_key": "q", "payload": n, "delay_ms": 50})
	}
	a.Post(batchPath, obj{"messages": messages}).Want(200)
	awaitReady(t, b, "q", countTo(50))
}

func TestRejectedMessageWaitsThenGoesFirstWithItsReason(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1, 2)
	held, began := a.Take("q"), time.Now()
	const reason = "the \"image\" service\ntimed out"
	settle(b, "q", "reject", obj{"delay_ms": 300, "reason": reason}, held).Want(200)
	a.Await("queues/q", counts(2, 0, 0, 0))
	wantElapsed(t, began, 300*time.Millisecond)
	again := a.Post("queues/q/get", nil).
		Has(obj{"deliveries": []obj{{"payload": 1, "redelivered": true, "delivery_count": 2, "last_error": reason}}})
	settle(b, "q", "reject", obj{"reason": "another"}, again.Deliveries()...).Want(200)
	a.Post("queues/q/get", nil).Has(`{"deliveries":[{"delivery_count":3,"last_error":"another","deaths":[]}]}`)
}

func TestLongReasonIsCutNotRefused(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1)
	settle(a, "q", "reject", obj{"reason": "x" + strings.Repeat("é", 5000)}, a.Take("q")).Want(200)
	wantEqual(t, "last_error", *a.Take("q").LastError, "x"+strings.Repeat("é", 2047))
}

func TestBackoffGrowsToItsCap(t *testing.T) {
	a, b := cluster(t)
	for _, c := range []struct {
		queue    string
		backoff  obj
		failures int
		want     time.Duration
	}{
		{"first", obj{}, 1, time.Hour},
		{"doubled", obj{}, 3, 4 * time.Hour},
		{"tripled", obj{"multiplier": 3}, 3, 9 * time.Hour},
		{"capped", obj{"max_ms": 3 * hourMs}, 4, 3 * time.Hour},
		{"overflowing", obj{"multiplier": 1e300, "max_ms": 3 * hourMs}, 4, 3 * time.Hour},
		{"uncapped", obj{"multiplier": 1e300}, 4, 365 * 24 * time.Hour},
	} {
		a.DeclareQueue(c.queue, obj{"retry_backoff": merged(obj{"initial_ms": hourMs}, c.backoff)})
		a.Send(c.queue, 1)
		for range c.failures - 1 { // a stated delay, even of zero, overrides the backoff
			settle(b, c.queue, "reject", obj{"delay_ms": 0}, a.Take(c.queue)).Want(200)
		}
		wantDeadline(t, c.want, c.want*12/10, func() time.Time {
			requeue(t, b, c.queue, a.Take(c.queue))
			return readyAt(t, a, c.queue)
		})
	}
}

func TestLapsedLeaseBacksOffButAnEndedStreamDoesNot(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"retry_backoff": obj{"initial_ms": hourMs}})
	a.Send("q", 1)
	stream := a.Consume("q", nil)
	stream.Delivery()
	stream.Close()
	wantDeadline(t, 2*time.Hour, 2*time.Hour*12/10, func() time.Time {
		wantOrder(t, b.Receive("q", `{"lease_ms":100,"wait_ms":20000}`), "1r")
		return readyAt(t, a, "q")
	})
}

func TestMaxDeliveriesIsExactWhateverEndsADelivery(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(c apitest.Client) (count int64){
		"reject": func(c apitest.Client) int64 {
			held := c.Take("q")
			settle(c, "q", "reject", obj{"delay_ms": 1}, held).Want(200)
			return held.DeliveryCount
		},
		"lapse": func(c apitest.Client) int64 {
			return int64(c.Post("queues/q/get", `{"lease_ms":100,"wait_ms":20000}`).Int("deliveries.0.delivery_count"))
		},
		"recover": func(c apitest.Client) int64 {
			channel := c.OpenChannel(nil)
			held := channel.Take("q")
			c.Post("channels/"+channel.ChannelID()+"/recover", nil).Want(200)
			return held.DeliveryCount
		},
		"channel closed": func(c apitest.Client) int64 {
			channel := c.OpenChannel(nil)
			defer c.Delete("channels/" + channel.ChannelID())
			return channel.Take("q").DeliveryCount
		},
		"stream ended": func(c apitest.Client) int64 {
			stream := c.Consume("q", nil)
			defer stream.Close()
			return stream.Delivery().DeliveryCount
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			a.DeclareQueue("q", `{"max_deliveries":3}`)
			a.Send("q", 1)
			for i := range 3 {
				wantEqual(t, "delivery_count", fail(either(i, a, b)), int64(i+1))
			}
			a.Await("queues/q/messages?state=dead", `{"items":[{"payload":1,"dead_reason":"delivery_limit","delivery_count":3}]}`)
			a.Get("queues/q").Has(counts(0, 0, 0, 1))
		})
	}
}

func TestOneDeclareMakesARetryingWorkQueue(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("jobs", `{"max_deliveries":3,"retry_backoff":{"initial_ms":50}}`)
	a.Send("jobs", 1)
	began := time.Now()
	for range 3 {
		settle(b, "jobs", "reject", obj{"reason": "no disk"}, b.Take("jobs")).Want(200)
	}
	wantElapsed(t, began, 150*time.Millisecond)
	a.Await("queues/jobs/messages?state=dead", `{"items":[{"payload":1,"state":"dead","last_error":"no disk"}]}`)
	a.Post("queues/jobs/redrive", nil).Want(200).Has(`{"moved":1,"skipped":0}`)
	b.Post("queues/jobs/get", nil).
		Has(`{"deliveries":[{"payload":1,"delivery_count":1,"deaths":[{"queue":"jobs","reason":"delivery_limit"}]}]}`)
}

// failTenTimes spends the failures after which a message comes back at once.
func failTenTimes(t *testing.T, c apitest.Client, queue string) {
	t.Helper()
	for range 10 {
		requeue(t, c, queue, c.Receive(queue, nil)[0])
		c.Get("queues/" + queue).Has(obj{"counts": obj{"delayed": 0}})
	}
}

func TestAMessageThatAlwaysFailsDoesNotStarveItsQueue(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", "poison", "good")
	failTenTimes(t, a, "q")
	began := time.Now()
	requeue(t, a, "q", a.Take("q"))
	byPayload := map[string]api.Delivery{}
	for range 2 {
		delivery := b.Take("q")
		byPayload[string(delivery.Payload)] = delivery
	}
	wantElapsed(t, began, time.Second)

	// A stated delay takes the place of a wait, which lets this reach the longest.
	poison := byPayload[`"poison"`]
	for range 5 {
		settle(a, "q", "reject", obj{"delay_ms": 0}, poison).Want(200)
		poison = a.Receive("q", nil)[0]
	}
	wantDeadline(t, time.Minute, time.Minute, func() time.Time {
		requeue(t, a, "q", poison)
		return timeAt(t, b.Get("queues/q/messages?state=delayed"), "items.0.ready_at")
	})
}

func TestEveryKindOfFailureBacksOffInTheEnd(t *testing.T) {
	a, _ := cluster(t)
	for queue, fail := range map[string]func(){
		"lapsed":    func() { a.Receive("lapsed", `{"lease_ms":100}`) },
		"abandoned": func() { stream := a.Consume("abandoned", nil); stream.Delivery(); stream.Close() },
	} {
		a.DeclareQueue(queue, nil)
		a.Send(queue, 1)
		failTenTimes(t, a, queue)
		began := time.Now()
		fail()
		wantEqual(t, "deliveries", a.Take(queue).DeliveryCount, 12)
		wantElapsed(t, began, time.Second)
	}
}

func TestASingleActiveConsumerKeepsItsOrderThroughAnyFailures(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", `{"single_active_consumer":true}`)
	a.Send("q", 1, 2)
	stream := a.Consume("q", nil)
	requeue(t, a, "q", wantStreamed(t, stream, "1")...)
	for range 14 {
		requeue(t, a, "q", wantStreamed(t, stream, "1r")...)
	}
}

func TestASettleNeverFailsForItsReason(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1)
	held := a.Take("q")
	for reason, want := range map[string]string{
		`cut \ud83d`: "cut \uFFFD", `\ude00 \ud83d\ude00 \"`: "\uFFFD 😀 \"", "Latin-1 caf\xe9\\n": "Latin-1 caf\uFFFD\n", `\u0000`: "\uFFFD",
	} {
		for path, body := range map[string]string{
			"queues/q/reject": `{"reason":"%s","delivery_tags":["%s"]}`,
			"transactions":    `{"publish":[],"reject":[{"queue":"q","reason":"%s","delivery_tags":["%s"]}]}`,
		} {
			b.Post(path, fmt.Sprintf(body, reason, held.DeliveryTag)).Want(200)
			held = a.Take("q")
			wantEqual(t, "the last error", *held.LastError, want)
		}
	}
	// A payload is not free text, and is never changed.
	b.Post("transactions", `{"publish":[{"exchange":"amq.default","routing_key":"q","payload":{"reason":"\ud83d"}}]}`).Invalid("publish[0].payload")
}
