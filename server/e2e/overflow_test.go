package e2e

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func TestOverflow(t *testing.T) {
	t.Parallel()
	length, size := obj{"max_length": 2}, obj{"max_bytes": 10}
	for _, c := range []struct {
		limit                 obj
		overflow              string
		sent, kept, displaced string
	}{
		{length, "drop-head", "1 2 3 4 5", "4 5", "1 2 3"},
		{length, "reject-publish", "1 2 3 4 5", "1 2", "3 4 5"},
		{size, "drop-head", "aaaa bbbb cc d", "bbbb cc d", "aaaa"},
		{size, "reject-publish", "aaaa bbbb cc d", "aaaa bbbb cc", "d"},
		{size, "drop-head", "aaaaaaaa bbbb c", "bbbb c", "aaaaaaaa"},
		{size, "reject-publish", "aaaaaaaa bbbb c", "aaaaaaaa c", "bbbb"},
		{size, "drop-head", "aa bbbbbbbbbbb", "aa", "bbbbbbbbbbb"},
		{obj{"max_length": 0}, "drop-head", "1", "", "1"},
	} {
		t.Run(c.overflow+" "+c.sent, func(t *testing.T) {
			a, b := cluster(t)
			declareWithDeadLetters(t, a, "q", merged(c.limit, obj{"overflow": c.overflow}))
			var refused []string
			for i, payload := range strings.Fields(c.sent) {
				if answer := offer(either(i, a, b), "q", payload); answer.Status != 200 {
					answer.Problem(429, "queue_full").Has(`{"queue":"q"}`)
					refused = append(refused, payload)
				}
			}
			wantReady(t, a, "q", c.kept)
			if c.overflow == "reject-publish" {
				wantEqual(t, "refused", strings.Join(refused, " "), c.displaced)
				wantReady(t, a, "dlq", "")
				return
			}
			wantList(t, "refused", refused)
			wantEqual(t, "the reason", awaitReady(t, b, "dlq", c.displaced)[0].Deaths[0].Reason, "maxlen")
		})
	}
}

func TestBatchLargerThanTheLimit(t *testing.T) {
	a, _ := cluster(t)
	declareWithDeadLetters(t, a, "q", dropping(obj{"max_length": 2}))
	a.Send("q", upTo(5)...)
	wantReady(t, a, "q", "4 5")
	awaitReady(t, a, "dlq", "1 2 3")

	a.Patch("queues/q", `{"max_length":1,"overflow":"reject-publish"}`).Want(200)
	const both = `{"messages":[{"routing_key":"q","payload":1},{"routing_key":"q","payload":2}]}`
	a.Post(batchPath, both).Problem(413, "too_large").Mentions("fewer")
	a.Send("q", 0)
	a.Post(batchPath, both).Problem(413, "too_large") // and not 429, which would invite a retry
	wantReady(t, a, "q", "0")
	a.Post(batchPath, `{"messages":[`+keyed+`,`+keyed+`]}`).Want(200) // a duplicate takes no room
}

func TestUnackedMessagesDoNotCountAndARequeueNeverOverflows(t *testing.T) {
	a, b := cluster(t)
	for _, overflow := range []string{"drop-head", "reject-publish"} {
		a.DeclareQueue(overflow, obj{"max_length": 2, "max_bytes": 2, "overflow": overflow})
		a.Send(overflow, 1, 2)
		held := wantReady(t, b, overflow, "1 2")
		a.Send(overflow, 3)
		put(t, a, overflow, obj{"payload": 4, "headers": obj{"not": "counted as bytes"}})
		requeue(t, b, overflow, held...)
		wantReady(t, a, overflow, "1r 2r 3 4")
	}
}

func TestDelayedMessagesCountTowardsTheLimit(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_length":2,"overflow":"reject-publish"}`)
	a.Send("q", 1)
	settle(a, "q", "reject", obj{"delay_ms": hourMs}, a.Take("q")).Want(200)
	put(t, a, "q", obj{"payload": 2, "delay_ms": hourMs})
	offer(b, "q", 3).Problem(429, "queue_full")

	a.Patch("queues/q", `{"overflow":"drop-head"}`).Want(200)
	b.Send("q", 3)
	wantList(t, "the delayed", a.Get("queues/q/messages?state=delayed").Each("items", "payload"), "2")
	put(t, b, "q", obj{"payload": 4, "delay_ms": hourMs})
	wantList(t, "the delayed", a.Get("queues/q/messages?state=delayed").Each("items", "payload"), "4")
	wantReady(t, a, "q", "3")
}

func TestEveryWayOutMakesRoom(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_bytes":2000,"overflow":"reject-publish","max_deliveries":1}`)
	filling := strings.Repeat("x", 2000)
	for _, leave := range []func(){
		func() { b.Receive("q", `{"auto_ack":true}`) },
		func() { b.Post("queues/q/purge", nil).Want(200) },
		func() { requeue(t, b, "q", b.Take("q")) }, // parks it
	} {
		a.Send("q", filling)
		offer(a, "q", "x").Problem(429, "queue_full")
		leave()
	}
	put(t, a, "q", obj{"payload": filling, "ttl_ms": 1, "delay_ms": 1})
	b.Await("queues/q", counts(0, 0, 0, 1))
	a.Send("q", filling)
}

func TestLimitsAreExactWhenNodesPublishAtOnce(t *testing.T) {
	t.Parallel()
	const clients, each, room = 12, 10, 37
	for name, settings := range map[string]obj{
		"length, refusing": {"max_length": room, "overflow": "reject-publish"},
		"bytes, refusing":  {"max_bytes": room*3 + 2, "overflow": "reject-publish"},
		"length, dropping": dropping(obj{"max_length": room}),
		"bytes, dropping":  dropping(obj{"max_bytes": room*3 + 2}),
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			declareWithDeadLetters(t, a, "q", settings)
			var refused atomic.Int64
			apitest.Together(t, clients, func(i int) {
				for range each {
					if answer := offer(either(i, a, b), "q", "abc"); answer.Status != 200 {
						answer.Problem(429, "queue_full")
						refused.Add(1)
					}
				}
			})
			wantEqual(t, "messages kept", len(a.Receive("q", `{"max_messages":1000}`)), room)
			b.Await("queues/dlq", counts(clients*each-room-int(refused.Load()), 0, 0, 0))
			wantEqual(t, "some were refused", refused.Load() > 0, settings["overflow"] == "reject-publish")
		})
	}
}

func TestALimitRefusesByDefaultUnlessTheQueueIsTemporary(t *testing.T) {
	a, _ := cluster(t)
	channel := a.OpenChannel(nil)
	for queue, temporary := range map[string]obj{"exclusive": {"exclusive": true}, "auto": {"auto_delete": true}, "expiring": {"expires_ms": hourMs}} {
		channel.DeclareQueue(queue, merged(temporary, obj{"max_length": 1})).Has(`{"overflow":"drop-head"}`)
		a.Send(queue, 1)
		a.Send(queue, 2)
		wantReady(t, channel, queue, "2")
	}
	a.DeclareQueue("plain", `{"max_length":1}`).Has(`{"overflow":"reject-publish"}`)
	a.Patch("queues/expiring", `{"expires_ms":null}`).Want(200).Has(`{"overflow":"reject-publish"}`)
	for _, queue := range []string{"plain", "expiring"} {
		a.Send(queue, 1)
		offer(a, queue, 2).Problem(429, "queue_full")
		wantReady(t, a, queue, "1")
	}
}

func TestDefinitionsKeepRabbitMQsOverflow(t *testing.T) {
	a, _ := cluster(t)
	path := "/v1/definitions?vhost=" + a.Vhost()
	a.Post(path, `{"queues":[{"name":"imported","arguments":{"x-max-length":1}},{"name":"unlimited"}]}`).Want(200)
	a.Get("queues/imported").Has(`{"overflow":"drop-head"}`)
	a.Get("queues/unlimited").Has(`{"overflow":"reject-publish"}`)
	a.DeclareQueue("ours", `{"max_bytes":1}`)
	exported := a.Get(path).Has(`{"queues":[
		{"arguments":{"x-overflow":"drop-head"}}, {"arguments":{"x-overflow":"reject-publish"}}, {"arguments":{"x-overflow":null}}]}`)
	a.Post(path, exported.Body).Want(200).Has(`{"unchanged":{"queues":3},"warnings":[]}`)
}

func TestAPatchDiscardsNothingUnlessForced(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(1000)...)
	b.Patch("queues/q", `{"max_length":10}`).Want(200).Has(counts(1000, 0, 0, 0))
	offer(a, "q", 0).Problem(429, "queue_full")
	for patch, doomed := range map[string]int{
		`{"overflow":"drop-head"}`: 990, `{"expires_ms":3600000}`: 990,
		`{"overflow":"drop-head","max_length":null,"max_bytes":10}`: 997, // 998, 999 and 1000 are ten bytes
	} {
		b.Patch("queues/q", patch).Problem(409, "conflict").Has(obj{"would_discard": doomed}).Mentions(strconv.Itoa(doomed), "force")
	}
	a.Get("queues/q").Has(counts(1000, 0, 0, 0)).Has(`{"overflow":"reject-publish","max_length":10,"max_bytes":null,"expires_ms":null}`)
	b.Patch("queues/q?force=true", `{"overflow":"drop-head","max_length":2}`).Want(200)

	// A requeue takes it past its limit, which an edit that lowers nothing leaves alone.
	held := wantReady(t, a, "q", "999 1000")
	a.Send("q", 1, 2)
	requeue(t, a, "q", held...)
	b.Patch("queues/q", `{"lease_ms":60000,"max_length":3}`).Want(200).Has(counts(4, 0, 0, 0))

	a.DeclareQueue("dlq", nil)
	b.Patch("queues/q", deadLettersTo("dlq", obj{"max_length": 1})).Want(200)
	awaitReady(t, a, "dlq", "999 1000 1")
	wantReady(t, a, "q", "2")
}

func TestALowerLimitDropsWhatCanNeverFitFirst(t *testing.T) {
	a, b := cluster(t)
	large := strings.Repeat("x", 47)
	a.DeclareQueue("q", `{"overflow":"drop-head"}`)
	a.Send("q", 1, 2, 3, large, 4)
	a.Publish("amq.default", obj{"routing_key": "q", "payload": large, "delay_ms": hourMs})
	b.Patch("queues/q", `{"max_bytes":3}`).Problem(409, "conflict").Has(`{"would_discard":3}`)
	b.Patch("queues/q?force=true", `{"max_bytes":3}`).Has(counts(3, 0, 0, 0))
	wantReady(t, a, "q", "2 3 4")
}

func TestNothingIsDroppedForAMessageThatCanNeverFit(t *testing.T) {
	a, b := cluster(t)
	large := strings.Repeat("x", 5000)
	for _, overflow := range []string{"drop-head", "reject-publish"} {
		a.DeclareQueue(overflow, obj{"max_bytes": 20, "overflow": overflow})
		a.Send(overflow, 1, 2)
		message := obj{"routing_key": overflow, "payload": large}
		for _, answer := range []*apitest.Response{
			b.Post(publishPath, message), b.Post(publishPath, merged(message, obj{"delay_ms": hourMs, "mandatory": false})),
			b.Post(batchPath, obj{"messages": []obj{{"routing_key": overflow, "payload": 3}, message}}),
			b.Post(rawPath+"?routing_key="+overflow, large), b.Post(callPath, message),
			b.Post("transactions", obj{"publish": []obj{toQueue(overflow, large)}}),
		} {
			answer.Problem(413, "too_large").Has(obj{"queue": overflow}).Mentions("max_bytes")
		}
		a.DeclareQueue(overflow+" closed", obj{"max_length": 0, "overflow": overflow})
		offer(b, overflow+" closed", 1).Problem(413, "too_large").Mentions("max_length")
	}

	a.DeclareQueue("roomy", nil)
	a.Bind("amq.fanout", "roomy", "")
	a.Bind("amq.fanout", "drop-head", "")
	b.Publish("amq.fanout", obj{"payload": large})
	wantReady(t, a, "roomy", large)
	a.Bind("amq.fanout", "reject-publish", "")
	b.Post("exchanges/amq.fanout/publish", obj{"payload": large}).Problem(413, "too_large").Has(`{"queue":"reject-publish"}`)

	a.DeclareQueue("dying", deadLettersTo("drop-head", nil))
	a.Send("dying", large)
	refuse(t, a, "dying", a.Take("dying"))
	b.Await("queues/dying", counts(0, 0, 0, 1))

	a.Patch("queues/drop-head", deadLettersTo("roomy", nil)).Want(200)
	a.Send("drop-head", large)
	wantEqual(t, "the reason", awaitReady(t, a, "roomy", large)[0].Deaths[0].Reason, "maxlen")
	wantReady(t, a, "drop-head", "1 2")
	wantReady(t, a, "reject-publish", "1 2")
}

func TestAFullPriorityQueueDropsTheOldestOfTheLowestPriority(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", dropping(obj{"max_length": 5, "max_priority": 3}))
	send := func(payload string, priority, delayMs int) {
		put(t, a, "q", obj{"payload": payload, "priority": priority, "delay_ms": delayMs})
	}
	send("late-urgent", 200, hourMs)
	send("urgent", 3, 0)
	send("middling", 2, 0)
	send("late-low", 1, hourMs)
	send("low", 1, 0)
	send("lowest", 0, 0)
	for _, payload := range []string{"a", "b", "c", "d", "e"} {
		send(payload, 3, 0)
	}
	awaitReady(t, b, "dlq", "lowest late-low low middling late-urgent urgent")
	wantReady(t, b, "q", "a b c d e")
}
