package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

// withKey is a message for "q" whose ordering key is the first letter of its payload.
func withKey(payload string) obj {
	return obj{"routing_key": "q", "payload": payload, "ordering_key": payload[:1]}
}

// sendKeyed publishes a batch, spelled as "a1 a2 b1".
func sendKeyed(c apitest.Client, payloads string) {
	var messages []obj
	for payload := range strings.FieldsSeq(payloads) {
		messages = append(messages, withKey(payload))
	}
	c.Post(batchPath, obj{"messages": messages}).Want(200)
}

func inLine(ready, blocked int) obj { return obj{"counts": obj{"ready": ready, "blocked": blocked}} }

// wantDrained takes and acks one message of "q" at a time, until none is ready.
func wantDrained(t *testing.T, c apitest.Client, want string) {
	t.Helper()
	var all []api.Delivery
	for last := c.Receive("q", nil); len(last) > 0; last = c.Receive("q", obj{"ack": apitest.Tags(last...)}) {
		all = append(all, last...)
	}
	wantOrder(t, all, want)
}

func TestAKeysMessagesComeOneAtATimeAndKeysTakeTurns(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	sendKeyed(a, "a1 a2 a3 b1 b2")
	a.Send("q", "plain")
	a.Get("queues/q").Has(inLine(3, 3))
	a.Get("queues/q/messages?state=blocked&limit=2").Has(obj{"items": []obj{{"payload": "a2", "state": "blocked", "ordering_key": "a"}, {"payload": "a3"}}})
	b.Get("queues/q/keys").Has(`{"items":[{"ordering_key":"a","length":3,"blocked":2},{"ordering_key":"b","length":2,"blocked":1}]}`)

	heads := wantReady(t, b, "q", "a1 b1 plain")
	wantEqual(t, "the key", *heads[0].OrderingKey, "a")
	if a.Get("queues/q").Has(inLine(0, 3)).Matches(obj{"oldest_ready_age_ms": nil}) {
		t.Error("blocked messages have no age")
	}
	a.Delete("queues/q?if_empty=true").Problem(409, "conflict")
	waiter := b.Begin("queues/q/get", longPoll)
	awaitInLine(t, b, "q")
	a.Ack("q", heads[0])
	second := waiter.Answer().Deliveries()
	wantOrder(t, second, "a2")

	sendKeyed(a, "c1")
	a.Ack("q", second[0], heads[1], heads[2])
	wantDrained(t, a, "c1 a3 b2")
	a.Get("queues/q/keys").Has(`{"items":[]}`)
}

func TestEveryWayOfPublishingTakesAKeyAndATime(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	key, past := strings.Repeat("é", 125)+" '\"\n/", "2001-02-03T04:05:06.5+23:30"
	with := func(payload int) obj {
		return obj{"routing_key": "q", "payload": payload, "ordering_key": key, "deliver_at": past}
	}
	a.Publish("amq.default", with(1))
	a.Post(batchPath, obj{"messages": []obj{with(2)}}).Want(200)
	a.With("Content-Type", "application/json").Post(rawPath+"?routing_key=q&ordering_key="+url.QueryEscape(key)+"&deliver_at="+url.QueryEscape(past), "3").Want(200)
	a.Post(callPath, merged(with(4), obj{"wait_ms": 1})).Want(202)
	a.Post("transactions", obj{"publish": []obj{merged(with(5), obj{"exchange": "amq.default"})}}).Want(200)
	openApplication(t, a).run(sqlPublish, a.Vhost(), "amq.default", "q", "6", textOf(t, obj{"ordering_key": key, "deliver_at": past}))
	a.Await("queues/q/keys", obj{"items": []obj{{"ordering_key": key, "length": 6}}})

	raw := a.Post("queues/q/get-raw?auto_ack=true", nil).Want(200)
	wantEqual(t, "the header", raw.Header.Get("Warren-Ordering-Key"), url.PathEscape(key))
	wantOrder(t, a.Receive("q", `{"max_messages":9,"auto_ack":true}`), "2")
	wantDrained(t, a, "3 4 5 6")

	a.Post(publishPath, merged(with(7), obj{"ordering_key": key + "x"})).Invalid("ordering_key")
	a.Post(publishPath, merged(with(7), obj{"ordering_key": "\x00"})).Invalid("ordering_key")
	put(t, a, "q", obj{"payload": 8, "ordering_key": ""})
	put(t, a, "q", obj{"payload": 9, "ordering_key": ""})
	wantReady(t, a, "q", "8 9")
}

func TestAReturnedMessageStaysFirstInItsLine(t *testing.T) {
	for name, giveBack := range map[string]func(apitest.Client, api.Delivery){
		"reject":  func(c apitest.Client, d api.Delivery) { settle(c, "q", "reject", nil, d).Want(200) },
		"release": func(c apitest.Client, d api.Delivery) { settle(c, "q", "release", nil, d).Want(200) },
		"snooze":  func(c apitest.Client, d api.Delivery) { settle(c, "q", "release", obj{"delay_ms": 200}, d).Want(200) },
		"lapse":   func(c apitest.Client, d api.Delivery) { settle(c, "q", "extend", obj{"lease_ms": 100}, d).Want(200) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			a.DeclareQueue("q", `{"max_priority":5,"retry_backoff":{"initial_ms":200}}`)
			sendKeyed(a, "a1")
			a.Publish("amq.default", merged(withKey("a2"), obj{"priority": 5}))
			giveBack(a, a.Take("q"))
			again := b.Take("q")
			wantEqual(t, "the next delivery", string(again.Payload), `"a1"`)
			wantEqual(t, "its count", again.DeliveryCount, map[string]int64{"reject": 2, "release": 1, "snooze": 1, "lapse": 2}[name])
			a.Get("queues/q").Has(inLine(0, 1))
		})
	}
}

func TestTheFollowerComesHoweverTheOneBeforeLeaves(t *testing.T) {
	for name, c := range map[string]struct {
		settings, first obj
		leave           func(*testing.T, apitest.Client)
	}{
		"acked in a transaction": {leave: func(_ *testing.T, c apitest.Client) {
			c.Post("transactions", obj{"ack": []obj{settling("q", c.Take("q"))}}).Want(200)
		}},
		"discarded":     {leave: func(t *testing.T, c apitest.Client) { refuse(t, c, "q", c.Take("q")) }},
		"dead-lettered": {settings: obj{"dead_letter_exchange": "amq.fanout"}, leave: func(t *testing.T, c apitest.Client) { refuse(t, c, "q", c.Take("q")) }},
		"parked":        {settings: obj{"max_deliveries": 1}, leave: func(t *testing.T, c apitest.Client) { requeue(t, c, "q", c.Take("q")) }},
		"expired": {first: obj{"ttl_ms": 100}, leave: func(_ *testing.T, c apitest.Client) {
			c.Await("queues/q", obj{"discarded_total": obj{"expired": 1}})
		}},
		"dropped": {settings: dropping(obj{"max_length": 2}), leave: func(_ *testing.T, c apitest.Client) { sendKeyed(c, "a3") }},
		"purged": {leave: func(_ *testing.T, c apitest.Client) {
			c.Post("queues/q/purge", `{"states":["ready"]}`).Has(obj{"purged": 1})
		}},
		"purged in its backoff": {leave: func(_ *testing.T, c apitest.Client) {
			settle(c, "q", "reject", obj{"delay_ms": hourMs}, c.Take("q")).Want(200)
			c.Post("queues/q/purge", `{"states":["delayed"]}`).Has(obj{"purged": 1})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			a.DeclareQueue("q", merged(c.settings, obj{}))
			a.Post(batchPath, obj{"messages": []obj{merged(withKey("a1"), c.first), withKey("a2")}}).Want(200)
			c.leave(t, a)
			wantReady(t, b, "q", "a2")
		})
	}
}

func TestBlockedMessagesExpireArePurgedAndCountTowardsLimits(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"max_length": 3, "lease_ms": hourMs})
	a.Post(batchPath, obj{"messages": []obj{withKey("a1"), merged(withKey("a2"), obj{"ttl_ms": 100}), withKey("a3")}}).Want(200)
	first := a.Take("q")
	a.Await("queues/q", merged(inLine(0, 1), obj{"discarded_total": obj{"expired": 1}}))
	sendKeyed(a, "a4 a5")
	offer(a, "q", 1).Problem(429, "queue_full")
	a.Post("queues/q/purge", nil).Has(obj{"purged": 3})
	sendKeyed(a, "a6")
	wantReady(t, a, "q", "")
	a.Ack("q", first)
	wantDrained(t, a, "a6")
	openSQL(t, sharedCluster.database).awaitNoRows(fmt.Sprintf(
		"warren.lines WHERE queue_id IN (SELECT q.id FROM warren.queues q JOIN warren.vhosts v ON v.id = vhost_id WHERE v.name = '%s')", a.Vhost()))
}

func TestDropHeadTakesTheOldestOfEitherState(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", dropping(obj{"max_length": 4}))
	// a1 goes, so that a2 stands behind younger messages. Then it goes, and then the blocked a3.
	for _, batch := range []string{"a1 a2 a3 b1", "c1", "d1"} {
		sendKeyed(a, batch)
	}
	a.Get("queues/q/messages").Has(obj{"items": []obj{{"payload": "b1"}, {"payload": "c1"}, {"payload": "d1"}, {"payload": "a3"}}})
	held := a.Take("q")
	sendKeyed(a, "b2 e1 f1 g1 h1")
	a.Ack("q", held)
	wantDrained(t, a, "e1 f1 g1 h1")
}

func TestADelayedMessageJoinsItsLineWhenItIsDue(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.Post(batchPath, obj{"messages": []obj{merged(withKey("a1"), obj{"delay_ms": 100}), withKey("a2"), withKey("a3"), merged(withKey("a4"), obj{"delay_ms": hourMs})}}).Want(200)
	a.Await("queues/q", inLine(1, 2))
	wantDrained(t, a, "a2 a3 a1")
}

func TestDeadLettersKeepTheirKeysAndOrderThroughARedrive(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("dlq", nil)
	a.DeclareQueue("q", deadLettersTo("dlq", obj{"max_length": 4}))
	sendKeyed(a, "a1 a2 a3 b1")
	for range 4 {
		refuse(t, a, "q", a.Take("q"))
	}
	a.Await("queues/dlq", inLine(2, 2))
	sendKeyed(a, "a4")
	a.Post("queues/dlq/redrive", `{"state":"ready"}`).Has(obj{"moved": 3, "skipped": 1})
	wantDrained(t, a, "a4 b1 a1 a2")
	a.Post("queues/dlq/redrive", `{"state":"ready"}`).Has(obj{"moved": 1, "skipped": 0})
	wantDrained(t, a, "a3")
}

func TestMaxUnackedPerKeyCanBeRaisedAndLowered(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"max_unacked_per_key": 2}).Has(obj{"max_unacked_per_key": 2})
	sendKeyed(a, "a1 a2 a3 a4 a5 a6 b1")
	out := wantReady(t, b, "q", "a1 a2 b1")
	a.Patch("queues/q", obj{"max_unacked_per_key": 5}).Has(inLine(3, 1))
	a.Patch("queues/q", obj{"max_unacked_per_key": nil}).Has(inLine(0, 4)).Has(obj{"max_unacked_per_key": 1})
	a.Ack("q", out[1:]...)
	wantReady(t, b, "q", "")
	a.Ack("q", out[0])
	wantDrained(t, b, "a3 a4 a5 a6")
}

func TestAKeptSQLPublishHoldsBackItsKey(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"max_bytes": 12})
	a.Send("q", "in the way")
	a.DeclareQueue("marker", nil)
	app := openApplication(t, a)
	send := func(queue, key, payload string) {
		app.run(sqlPublish, a.Vhost(), "amq.default", queue, payload, textOf(t, obj{"ordering_key": key}))
	}
	app.run("BEGIN")
	send("q", "a", "1111111111") // the only one that does not fit
	app.run(`SELECT warren.publish(vhost => $1, exchange => '', routing_key => 'marker', payload => n::text::json, options => '{"ordering_key":"a"}')
		FROM generate_series(1, 1500) AS n`, a.Vhost())
	app.run("COMMIT")
	send("marker", "b", "0")
	a.Ack("marker", awaitReady(t, a, "marker", "0")...)
	send("marker", "a", "1501")
	send("marker", "b", "0")
	a.Ack("marker", awaitReady(t, a, "marker", "0")...)

	a.Ack("q", a.Take("q"))
	a.Await("queues/marker", inLine(1, 1500))
	a.Patch("queues/marker", obj{"max_unacked_per_key": 2000}).Want(200)
	wantOrder(t, append(a.Receive("marker", obj{"max_messages": 1000}), a.Receive("marker", obj{"max_messages": 1000})...), countTo(1501))
}

func TestConcurrentWorkersKeepEachKeyInOrder(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	const producers, workers, keysEach, rounds = 2, 6, 5, 40
	var (
		mu   sync.Mutex
		next = map[string]int{}
		busy = map[string]bool{}
		done int
	)
	finished := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return done == producers*keysEach*rounds || t.Failed()
	}
	apitest.Together(t, producers+workers, func(i int) {
		c, random := either(i, a, b), rand.New(rand.NewPCG(1, uint64(i)))
		for round := 0; i < producers && round < rounds; round++ {
			var messages []obj
			for key := range keysEach {
				messages = append(messages, obj{"routing_key": "q", "payload": round, "ordering_key": fmt.Sprint(i, "-", key)})
			}
			either(round, a, b).Post(batchPath, obj{"messages": messages}).Want(200)
		}
		for acks := []string{}; i >= producers && (len(acks) > 0 || !finished()); {
			got := c.Receive("q", obj{"max_messages": 1 + random.IntN(4), "wait_ms": 20, "ack": acks})
			var failed []api.Delivery
			mu.Lock()
			for _, delivery := range got {
				if key := *delivery.OrderingKey; busy[key] || numberOf(t, delivery) != next[key] {
					t.Errorf("the key %s delivered %s, when %d was next and it was busy: %t", key, delivery.Payload, next[key], busy[key])
				}
				busy[*delivery.OrderingKey] = true
			}
			mu.Unlock()
			c.Get("queues/q").Want(200) // the work
			mu.Lock()
			acks = acks[:0]
			for _, delivery := range got {
				if busy[*delivery.OrderingKey] = false; random.IntN(10) == 0 {
					failed = append(failed, delivery)
				} else {
					next[*delivery.OrderingKey]++
					acks, done = append(acks, delivery.DeliveryTag), done+1
				}
			}
			mu.Unlock()
			if failed != nil {
				requeue(t, c, "q", failed...)
			}
		}
	})
	a.Get("queues/q").Has(noMessages).Has(inLine(0, 0))
}

func TestNoGetIsEmptyWhileSomeKeysHeadIsReady(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const workers, rounds = 8, 30
	var messages []obj
	for i := range 2 * workers * rounds {
		messages = append(messages, obj{"routing_key": "q", "payload": i, "ordering_key": fmt.Sprint(i / (2 * rounds))})
	}
	a.Post(batchPath, obj{"messages": messages}).Want(200)
	// There are as many keys as workers, so each finds a head if its own ack is settled first.
	apitest.Together(t, workers, func(i int) {
		var last []api.Delivery
		for round := range rounds / 4 {
			if last = either(i, a, b).Receive("q", obj{"ack": apitest.Tags(last...)}); len(last) != 1 {
				t.Errorf("worker %d got nothing in round %d", i, round)
			}
		}
	})
}
