package e2e

import (
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestExclusiveQueueBelongsToItsChannel(t *testing.T) {
	a, b := cluster(t)
	const exclusive = `{"exclusive":true}`
	a.Put("queues/mine", exclusive).Problem(400, "invalid_request").Mentions("channel")
	owner, ownerOnB, _ := openOnBoth(a, b, nil)
	owner.DeclareQueue("mine", exclusive).Has(exclusive)
	ownerOnB.Put("queues/mine", exclusive).Want(200)
	binding := ownerOnB.Bind("amq.direct", "mine", "")
	b.Send("mine", 1, 2)
	tags := obj{"delivery_tags": apitest.Tags(owner.Take("mine"))}

	for _, other := range []apitest.Client{b, b.OpenChannel(nil)} {
		for _, refused := range []*apitest.Response{
			other.Put("queues/mine", nil), other.Get("queues/mine"), other.Patch("queues/mine", `{"max_length":0}`),
			other.Delete("queues/mine"), other.Get("queues/mine/messages"),
			other.Post("queues/mine/get", nil), other.Post("queues/mine/get-raw", nil), other.Post("queues/mine/consume", nil),
			other.Post("queues/mine/purge", nil), other.Post("queues/mine/redrive", nil),
			other.Post("queues/mine/ack", tags), other.Post("queues/mine/reject", tags),
			other.Post("queues/mine/release", tags), other.Post("queues/mine/extend", tags),
			other.Post("transactions", obj{"ack": []obj{merged(tags, obj{"queue": "mine"})}}),
			other.Post("bindings", `{"source":"amq.topic","destination":"mine"}`), other.Delete("bindings/" + binding),
		} {
			refused.Problem(423, "resource_locked")
		}
	}
	b.Publish("amq.direct", `{"payload":3}`)
	b.Get("queues").Has(obj{"items": []obj{merged(counts(2, 1, 0, 0), obj{"name": "mine", "exclusive": true})}})

	b.Delete("channels/" + owner.ChannelID()).Want(204)
	a.Publish("amq.direct", `{"payload":4}`).Has(`{"queue_count":0}`)
	a.Get("bindings").Has(`{"items":[]}`)
	a.DeclareQueue("mine", nil).Has(noMessages)
}

func TestAutoDeleteQueueGoesWithItsLastConsumer(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(c apitest.Client, stream *apitest.Stream){
		"hangs up":           func(_ apitest.Client, stream *apitest.Stream) { stream.Close() },
		"unsubscribes":       func(c apitest.Client, stream *apitest.Stream) { c.Delete("consumers/" + stream.Tag).Want(204) },
		"closes its channel": func(c apitest.Client, _ *apitest.Stream) { c.Delete("channels/" + c.ChannelID()).Want(204) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			a.DeclareQueue("q", `{"auto_delete":true}`)
			a.DeclareExchange("x", `{"auto_delete":true}`)
			a.Bind("x", "q", "")
			a.Send("q", upTo(5)...)
			b.Ack("q", b.Take("q")) // a get is no consumer
			onA, onB := a.OpenChannel(nil), b.OpenChannel(nil)
			first, last := onA.Consume("q", nil), onB.Consume("q", nil)
			leave(onA, first)
			a.Await("queues/q", `{"consumers":1}`)
			leave(onB, last)
			awaitGone(t, a, "queues/q")
			awaitGone(t, a, "exchanges/x")
		})
	}
}

// A consumer that reconnects declares, binds and subscribes. Its queue must not vanish between those steps.
func TestAutoDeleteQueueDeclaredAfterItsConsumerLeftStays(t *testing.T) {
	a, _ := cluster(t)
	const settings = `{"auto_delete":true}`
	queues := []string{"p", "q", "r", "s"}
	for _, queue := range queues {
		a.DeclareQueue(queue, settings)
		a.Consume(queue, nil).Close()
		a.Await("consumers", `{"items":[]}`)
		a.Put("queues/"+queue, settings)
	}
	a.DeclareQueue("clock", `{"expires_ms":100}`)
	awaitGone(t, a, "queues/clock")
	wantList(t, "the queues", a.Get("queues").Each("items", "name"), queues...)
}

// A node has half a second to spare in holding off so brief an expiry, so this does not run beside other tests.
func TestPatchedExpiryAppliesButNotUnderAWaitingGet(t *testing.T) {
	a, b := twoNodes(t, storagetest.URL(t))
	a.DeclareQueue("awaited", nil)
	a.DeclareQueue("unused", nil)
	waiter := b.Begin("queues/awaited/get", longPoll)
	awaitWaiters(t, b, 1)
	a.Patch("queues/awaited", `{"expires_ms":100}`).Want(200)
	a.Patch("queues/unused", `{"expires_ms":500}`).Want(200)
	awaitGone(t, a, "queues/unused")
	for _, patch := range []string{`{"lease_ms":5000}`, `{"expires_ms":101}`, `{"lease_ms":6000}`} {
		a.Patch("queues/awaited", patch).Want(200)
		// By the time that this queue has expired, the awaited one has been due several times.
		a.DeclareQueue("unused", `{"expires_ms":700}`)
		awaitGone(t, a, "queues/unused")
	}
	a.Send("awaited", 1)
	wantOrder(t, waiter.Answer().Deliveries(), "1")
}

func TestPatchIsNoUseOfAQueue(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", `{"expires_ms":1000}`)
	apitest.Eventually(t, "the queue expires", func() bool { return a.Patch("queues/q", `{"lease_ms":5000}`).Status == 404 })
}

func TestUnusedQueueExpires(t *testing.T) {
	a, b := cluster(t)
	const expires = 3 * time.Second
	settings := obj{"expires_ms": expires.Milliseconds(), "lease_ms": hourMs}
	a.DeclareQueue("consumed", settings)
	stream := b.Consume("consumed", nil)
	a.DeclareQueue("awaited", settings)
	waiter := b.Begin("queues/awaited/get", longPoll)
	a.DeclareQueue("held", settings)
	a.Send("held", 1)
	held := b.Take("held")
	a.DeclareQueue("polled", settings)
	a.DeclareQueue("declared", settings)

	began := time.Now()
	declareWithDeadLetters(t, a, "unused", settings)
	apitest.Eventually(t, "the unused queue expires", func() bool {
		wantReady(t, b, "polled", "")
		b.Put("queues/declared", nil).Want(200)
		put(t, a, "unused", obj{"payload": 1, "mandatory": false}) // neither publishing nor looking is a use
		return b.Get("queues/unused").Status == 404
	})
	wantElapsed(t, began, expires)
	wantList(t, "the queues", a.Get("queues").Each("items", "name"), "awaited", "consumed", "declared", "dlq", "held", "polled")

	began = time.Now()
	stream.Close()
	waiter.HangUp()
	b.Ack("held", held)
	awaitGone(t, a, "queues/consumed")
	wantElapsed(t, began, expires)
	a.Await("queues", obj{"items": []obj{merged(noMessages, obj{"name": "dlq"})}})
}
