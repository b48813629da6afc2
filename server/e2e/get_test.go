package e2e

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestGetTakesUpToMaxMessages(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	b.Post("queues/q/get", nil).Want(200).Has(`{"deliveries":[],"acked":0,"lost":[]}`)
	a.Send("q", upTo(5)...)
	wantOrder(t, b.Receive("q", nil), "1")
	wantOrder(t, a.Receive("q", `{"max_messages":2}`), "2 3")
	wantOrder(t, b.Begin("queues/q/get", `{"max_messages":10,"wait_ms":45000}`).Answer().Deliveries(), "4 5")
	a.Get("queues/q").Has(counts(0, 5, 0, 0))

	began := time.Now()
	wantOrder(t, b.Receive("q", `{"wait_ms":300}`), "")
	wantElapsed(t, began, 300*time.Millisecond)
}

func TestAutoAckLeavesNothingToSettle(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1)
	got := b.Post("queues/q/get", `{"auto_ack":true}`).Has(`{"deliveries":[{"payload":1,"lease_expires_at":null}]}`)
	a.Get("queues/q").Has(noMessages).Has(`{"delivered_total":1}`)
	settle(a, "q", "ack", nil, got.Deliveries()...).Problem(409, "lease_lost")
}

func TestAcksRideOnAGet(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1, 2)
	tag := a.Take("q").DeliveryTag
	second := b.Post("queues/q/get", obj{"ack": []string{tag, "invented"}}).
		Has(`{"deliveries":[{"payload":2}],"acked":1,"lost":["invented"]}`).Text("deliveries.0.delivery_tag")

	waiter := a.Begin("queues/q/get", obj{"ack": []string{tag, second}, "wait_ms": 45000})
	b.Await("queues/q", noMessages) // settled before the wait
	b.Send("q", 3)
	waiter.Answer().Has(obj{"deliveries": []obj{{"payload": 3}}, "acked": 1, "lost": []string{tag}})
}

func TestWaitingGetWakesWhateverMadeAMessageReady(t *testing.T) {
	t.Parallel()
	// Each case prepares "q", and returns the step that makes a message ready while a get waits on another node.
	type step = func()
	held := func(c apitest.Client, verb string, fields obj) step {
		c.Send("q", 1)
		delivery := c.Take("q")
		return func() { settle(c, "q", verb, fields, delivery).Want(200) }
	}
	onChannel := func(c apitest.Client) string {
		channel := c.OpenChannel(nil)
		c.Send("q", 1)
		channel.Take("q")
		return "channels/" + channel.ChannelID()
	}
	for name, prepare := range map[string]func(t *testing.T, c apitest.Client) step{
		"publish": func(_ *testing.T, c apitest.Client) step { return func() { c.Send("q", 1) } },
		"requeue": func(_ *testing.T, c apitest.Client) step { return held(c, "reject", nil) },
		"release": func(_ *testing.T, c apitest.Client) step { return held(c, "release", nil) },
		"lapse":   func(_ *testing.T, c apitest.Client) step { return held(c, "extend", obj{"lease_ms": 100}) },
		"retry":   func(_ *testing.T, c apitest.Client) step { return held(c, "reject", obj{"delay_ms": 100}) },
		"delay": func(t *testing.T, c apitest.Client) step {
			return func() { put(t, c, "q", obj{"payload": 1, "delay_ms": 100}) }
		},
		"dead letter": func(_ *testing.T, c apitest.Client) step {
			c.DeclareQueue("brief", `{"message_ttl_ms":1,"dead_letter_exchange":"amq.default","dead_letter_routing_key":"q"}`)
			return func() { c.Send("brief", 1) }
		},
		"redrive": func(_ *testing.T, c apitest.Client) step {
			c.Patch("queues/q", `{"max_deliveries":1}`).Want(200)
			held(c, "reject", nil)()
			c.Await("queues/q", counts(0, 0, 0, 1))
			return func() { c.Post("queues/q/redrive", nil).Want(200) }
		},
		"recover": func(_ *testing.T, c apitest.Client) step {
			channel := onChannel(c)
			return func() { c.Post(channel+"/recover", nil).Want(200) }
		},
		"channel closed": func(_ *testing.T, c apitest.Client) step {
			channel := onChannel(c)
			return func() { c.Delete(channel).Want(204) }
		},
		"consumer gone": func(_ *testing.T, c apitest.Client) step {
			c.Send("q", 1)
			stream := c.Consume("q", nil)
			stream.Delivery()
			return stream.Close
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := ownCluster(t)
			a.DeclareQueue("q", obj{"lease_ms": hourMs})
			makeReady := prepare(t, a)
			waiter := b.Begin("queues/q/get", longPoll)
			awaitInLine(t, b, "q")
			makeReady()
			waiter.Answer().Has(`{"deliveries":[{"payload":1}]}`)
		})
	}
}

// awaitWaiters waits until that many gets wait on a node that only this test uses.
func awaitWaiters(t *testing.T, c apitest.Client, n int) {
	t.Helper()
	apitest.Eventually(t, strconv.Itoa(n)+" gets wait", func() bool { return metricSum(t, c, waitersMetric) == float64(n) })
}

// awaitInLine waits until the one get that waits on a node has found nothing to take. A get is counted just before it
// joins its queue's line, so a second get follows it there, and to the database and back.
func awaitInLine(t *testing.T, c apitest.Client, queue string) {
	t.Helper()
	awaitWaiters(t, c, 1)
	wantReady(t, c, queue, "")
}

const waitersMetric = "warren_waiting_gets"

func TestWaitersAreServedInTurn(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t))
	c.DeclareQueue("q", nil)
	var waiters []*apitest.Pending
	for i := range 4 {
		waiters = append(waiters, c.Begin("queues/q/get", longPoll))
		awaitWaiters(t, c, i+1)
	}
	c.Send("q", 1)
	c.Send("q", 2, 3, 4)
	for i, waiter := range waiters {
		wantOrder(t, waiter.Answer().Deliveries(), strconv.Itoa(i+1))
	}
}

func TestGetThatHungUpTakesNothing(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t))
	c.DeclareQueue("q", nil)
	for _, request := range [][2]string{
		{"get", longPoll}, {"get", `{"wait_ms":45000,"auto_ack":true}`}, {"get-raw?wait_ms=45000", ""}, {"get-raw?wait_ms=45000", "{}"},
	} {
		waiter := c.Begin("queues/q/"+request[0], request[1])
		awaitWaiters(t, c, 1)
		waiter.HangUp()
		awaitWaiters(t, c, 0)
		c.Send("q", 1)
		c.Post("queues/q/get", nil).Has(`{"deliveries":[{"delivery_count":1,"redelivered":false}]}`)
	}
}

func TestWaitingGetsHoldNoDatabaseConnection(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) { config.DatabaseConnections = 4 })
	const queues, each = 10, 5
	var waiters []*apitest.Pending
	for i := range queues {
		c.DeclareQueue(strconv.Itoa(i), nil)
		for range each {
			waiters = append(waiters, c.Begin("queues/"+strconv.Itoa(i)+"/get", longPoll))
		}
	}
	awaitWaiters(t, c, queues*each)
	for i := range queues {
		c.Send(strconv.Itoa(i), upTo(each)...)
	}
	for _, waiter := range waiters {
		wantEqual(t, "deliveries", len(waiter.Answer().Deliveries()), 1)
	}
}

func TestCompetingWorkersFinishEachMessageOnce(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs, "max_priority": 2})
	const producers, workers, total = 4, 8, 200
	var finished atomic.Int64
	done := make([][]int, workers)
	deadline := time.Now().Add(3 * apitest.Patience)
	apitest.Together(t, workers+producers, func(i int) {
		c := either(i, a, b)
		if i >= workers {
			for n := i - workers + 1; n <= total; n += producers {
				put(t, c, "q", obj{"payload": n, "priority": n % 3})
			}
			return
		}
		for finished.Load() < total && time.Now().Before(deadline) {
			for _, delivery := range c.Receive("q", obj{"max_messages": 1 + i, "wait_ms": 100}) {
				if n := numberOf(t, delivery); n%5 == 0 && delivery.DeliveryCount == 1 {
					requeue(t, c, "q", delivery)
				} else {
					either(n, a, b).Ack("q", delivery)
					done[i] = append(done[i], n)
					finished.Add(1)
				}
			}
		}
	})
	wantEachOnce(t, slices.Concat(done...), total)
	a.Get("queues/q").Has(noMessages).Has(obj{"published_total": total, "delivered_total": total + total/5})
}
