package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// lateUpkeep stops the only node until a queue with these settings, and all that it holds, are overdue.
func lateUpkeep(t *testing.T, settings obj, messages int) apitest.Client {
	t.Parallel()
	database := storagetest.URL(t)
	node, c := ownNode(t, database)
	c.DeclareQueue("dlq", nil)
	c.DeclareQueue("wait", merged(settings, obj{"message_ttl_ms": 1500}))
	for sent := 0; sent < messages; sent += 500 {
		c.Send("wait", upTo(min(500, messages-sent))...)
	}
	c.Patch("queues/wait", `{"expires_ms":1}`).Want(200) // which an edit puts off by 1.5 s
	stopNode(t, node)
	overdue := time.Now().Add(1600 * time.Millisecond)
	apitest.Eventually(t, "everything is overdue", func() bool { return time.Now().After(overdue) })
	_, c = ownNode(t, database)
	return c
}

func TestWhatHasExpiredIsDeadLetteredBeforeItsQueueGoes(t *testing.T) {
	const messages = 4500 // more than upkeep takes in two passes
	c := lateUpkeep(t, deadLettersTo("dlq", nil), messages)
	awaitGone(t, c, "queues/wait")
	c.Get("queues/dlq").Has(counts(messages, 0, 0, 0))
}

func TestAnExpiringQueueStaysForADeadLetterThatComesBack(t *testing.T) {
	c := lateUpkeep(t, deadLettersTo("missing", nil), 1)
	c.Await("queues/wait/messages?state=dead", `{"items":[{"payload":1,"dead_reason":"expired"}]}`)
}

func TestWhatHasExpiredIsDeadLetteredBeforeItsExchangeIsCleared(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("dlq", nil)
	a.DeclareQueue("q", deadLettersTo("dlq", obj{"message_ttl_ms": 1}))
	a.Send("q", 1)
	a.Await("queues/q/messages", `{"items":[]}`)
	b.Patch("queues/q", `{"dead_letter_exchange":null}`).Want(200)
	awaitReady(t, a, "dlq", "1")
}

func TestTheUsualRetryRecipeLosesNothing(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("jobs", nil)
	const queues = 10
	for i := range queues {
		queue, settings := fmt.Sprint("wait-", i), deadLettersTo("jobs", obj{"message_ttl_ms": 1000, "expires_ms": 1150})
		a.DeclareQueue(queue, settings)
		a.Send(queue, i)
		a.Put(apitest.Queue(queue), settings).Want(200) // so that a slow machine does not let the queue go first
	}
	b.Await("queues", obj{"items": []obj{merged(counts(queues, 0, 0, 0), obj{"name": "jobs"})}})
}

func TestWhatHasExpiredIsDeadLetteredWhenItsChannelCloses(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("dlq", nil)
	channel := a.OpenChannel(nil)
	channel.DeclareQueue("mine", deadLettersTo("dlq", obj{"exclusive": true}))
	put(t, a, "mine", obj{"payload": "expired", "ttl_ms": 0})
	a.Send("mine", "live")
	a.Delete("channels/" + channel.ChannelID()).Want(204)
	b.Get("queues/mine").Problem(404, "not_found")
	awaitReady(t, b, "dlq", "expired")
}

func TestAnUnusedQueueStaysForItsDelayedAndParkedMessages(t *testing.T) {
	a, b := cluster(t)
	const expires, delay = time.Second, 4 * time.Second
	for _, queue := range []string{"delayed", "parked"} {
		a.DeclareQueue(queue, nil)
		a.Bind("amq.fanout", queue, "")
	}
	a.Send("parked", 1)
	settle(a, "parked", "reject", obj{"park": true}, a.Take("parked")).Want(200)
	began := time.Now()
	put(t, a, "delayed", obj{"payload": 1, "delay_ms": delay.Milliseconds()})
	for _, queue := range []string{"delayed", "parked"} {
		a.Patch("queues/"+queue, obj{"expires_ms": expires.Milliseconds()}).Want(200)
	}
	b.Await("bindings", `{"items":[]}`)
	awaitGone(t, b, "queues/delayed")
	wantElapsed(t, began, delay+expires)

	b.Get("queues/parked").Has(counts(0, 0, 0, 1))
	began = time.Now()
	b.Post("queues/parked/redrive", nil).Has(`{"moved":1}`)
	awaitGone(t, b, "queues/parked")
	wantElapsed(t, began, expires)
}

// declareChain binds auto-delete exchanges one to the next, and the last to a queue that is not durable.
func declareChain(c apitest.Client, length int) {
	var exchanges, bindings []obj
	for i := range length {
		exchanges = append(exchanges, obj{"name": fmt.Sprint("link-", i), "auto_delete": true})
		bindings = append(bindings, obj{"source": fmt.Sprint("link-", i), "destination": fmt.Sprint("link-", i+1), "destination_type": "exchange"})
	}
	bindings[length-1]["destination"], bindings[length-1]["destination_type"] = "end", "queue"
	definitions := obj{"exchanges": exchanges, "bindings": bindings, "queues": []obj{{"name": "end", "durable": false}}}
	c.Post("/v1/definitions?vhost="+c.Vhost(), definitions).Want(200).Has(obj{"created": obj{"bindings": length}})
}

const (
	chainLength = 1000
	chainPath   = "exchanges?prefix=link-"
)

func TestALongChainOfAutoDeleteExchangesGoes(t *testing.T) {
	a, b := cluster(t)
	for _, remove := range []func(){
		func() { a.Delete("queues/end").Want(204) },
		func() { a.Delete(fmt.Sprint("exchanges/link-", chainLength-1)).Want(204) },
		func() { a.Delete("bindings/" + a.Get("bindings?destination=end").Text("items.0.id")).Want(204) },
		func() { a.Patch("queues/end", `{"expires_ms":1}`).Want(200) },
	} {
		declareChain(a, chainLength)
		remove()
		b.Await(chainPath, `{"items":[]}`)
	}

	declareChain(a, 3)
	a.DeclareQueue("branch", nil)
	a.Bind("link-1", "branch", "")
	a.Delete("queues/end").Want(204)
	b.Get(chainPath).Has(`{"items":[{"name":"link-0"},{"name":"link-1"}]}`)
}

func TestNoObjectsFailureToGoKeepsTheBrokerFromServing(t *testing.T) {
	t.Parallel()
	postgres := storagetest.Private(t)
	_, c := ownNode(t, postgres.URL())
	declareChain(c, chainLength)
	openSQL(t, postgres.URL()).run(`
		CREATE FUNCTION stick() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'it is stuck'; END$$;
		CREATE TRIGGER stick BEFORE DELETE ON warren.queues FOR EACH ROW WHEN (OLD.name LIKE 'stuck%') EXECUTE FUNCTION stick();
		CREATE TRIGGER stick BEFORE DELETE ON warren.exchanges FOR EACH ROW WHEN (OLD.name LIKE 'stuck%') EXECUTE FUNCTION stick()`)
	for _, name := range []string{"stuck", "transient"} {
		c.DeclareQueue(name, `{"durable":false}`)
		c.DeclareExchange(name, `{"durable":false}`)
	}
	c.DeclareQueue("stuck and unused", `{"expires_ms":1}`)
	c.DeclareQueue("unused", `{"expires_ms":1}`)
	awaitGone(t, c, "queues/unused")

	if err := errors.Join(postgres.Stop(), postgres.Restart(t.Context())); err != nil {
		t.Fatal(err)
	}
	_, newcomer := ownNode(t, postgres.URL())
	for _, client := range []apitest.Client{c, newcomer} {
		client.Await("queues", `{"items":[{"name":"stuck"},{"name":"stuck and unused"}]}`)
		client.Get(chainPath).Has(`{"items":[]}`)
		client.Get("exchanges/transient").Want(404)
	}
}
