package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

var (
	defaultSettings = obj{
		"durable": true, "exclusive": false, "auto_delete": false, "single_active_consumer": false,
		"max_priority": nil, "lease_ms": 30000, "expires_ms": nil, "message_ttl_ms": nil, "max_length": nil,
		"max_bytes": nil, "overflow": "reject-publish", "max_deliveries": nil, "retry_backoff": nil,
		"dead_letter_exchange": nil, "dead_letter_routing_key": nil,
	}
	editableSettings = obj{
		"lease_ms": 5000, "expires_ms": hourMs, "message_ttl_ms": 0, "max_length": 0, "max_bytes": 9,
		"overflow": "drop-head", "max_deliveries": 3,
		"retry_backoff":        obj{"initial_ms": 10, "multiplier": 1.5, "max_ms": 20},
		"dead_letter_exchange": "dlx", "dead_letter_routing_key": "",
	}
)

func TestDeclaringAQueue(t *testing.T) {
	a, b := cluster(t)
	b.Get("queues/q").Problem(404, "not_found").Mentions(`"q"`)
	created := a.DeclareQueue("q", nil).Has(defaultSettings).Has(noMessages).
		Has(`{"name":"q","consumers":0,"oldest_ready_age_ms":null,"ignored":[]}`)
	b.Put("queues/q", defaultSettings).Want(200).Has(created.Body)
	b.Get("queues/q").Want(200).Has(defaultSettings).Has(`{"ignored":null}`)

	all := merged(editableSettings, obj{"durable": false, "auto_delete": true, "single_active_consumer": true, "max_priority": 32})
	a.DeclareQueue("all", all).Has(all)
	b.Put("queues/all", all).Want(200).Has(all).Has(`{"ignored":[]}`)
	b.Put("queues/all", nil).Want(200).Has(all).Has(`{"ignored":[]}`)
}

func TestUnequalRedeclareOfAFixedSettingConflicts(t *testing.T) {
	a, b := cluster(t)
	current := obj{"durable": true, "auto_delete": false, "single_active_consumer": false, "max_priority": 17}
	a.DeclareQueue("q", current)
	for field, value := range (obj{"durable": false, "auto_delete": true, "single_active_consumer": true, "max_priority": 23}) {
		b.Put("queues/q", obj{field: value}).Problem(409, "conflict").
			Mentions(field, fmt.Sprint(value), fmt.Sprint(current[field]))
		b.Patch("queues/q", obj{field: value}).Invalid(field)
	}
	b.OpenChannel(nil).Put("queues/q", `{"exclusive":true}`).Problem(409, "conflict").Mentions("exclusive")
	b.Get("queues/q").Has(current)
}

func TestUnequalRedeclareOfAnEditableSettingIsIgnored(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	ignored := b.Put("queues/q", editableSettings).Want(200).Has(defaultSettings)
	for field := range editableSettings {
		if !strings.Contains(string(ignored.Body), `"`+field+`"`) {
			t.Errorf("%v\nwant %s in ignored", ignored, field)
		}
	}
	b.Put("queues/q", `{"lease_ms":30000,"max_length":5}`).Want(200).Has(`{"ignored":["max_length"]}`)
}

func TestPatchIsAMergePatch(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.With("Content-Type", "application/merge-patch+json").Patch("queues/q", editableSettings).Want(200).Has(editableSettings)
	b.Patch("queues/q", nil).Want(200).Has(editableSettings)
	b.Patch("queues/q", `{"max_bytes":null,"retry_backoff":{"max_ms":null,"multiplier":null}}`).Want(200).
		Has(`{"max_bytes":null,"max_length":0,"retry_backoff":{"initial_ms":10,"multiplier":2,"max_ms":null}}`)

	cleared := obj{}
	for field := range editableSettings {
		cleared[field] = nil
	}
	a.Patch("queues/q", cleared).Want(200).Has(defaultSettings)
	b.Get("queues/q").Has(defaultSettings)
	b.Patch("queues/q", `{"retry_backoff":{"max_ms":5}}`).Invalid("retry_backoff.initial_ms")
	b.Patch("queues/missing", nil).Problem(404, "not_found")
}

func TestRacingPatchesKeepEachOthersSettings(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	fields := []string{"lease_ms", "expires_ms", "message_ttl_ms", "max_length", "max_bytes", "max_deliveries"}
	apitest.Together(t, len(fields), func(i int) { either(i, a, b).Patch("queues/q", obj{fields[i]: hourMs}).Want(200) })
	for _, field := range fields {
		a.Get("queues/q").Has(obj{field: hourMs})
	}
}

func TestPatchActsAtOnceOnEveryNode(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	b.Send("q", 1, 2)
	first := b.Take("q")
	a.Patch("queues/q", obj{"max_length": 1, "overflow": "reject-publish", "lease_ms": hourMs}).Want(200)
	offer(b, "q", 3).Problem(429, "queue_full")
	a.Patch("queues/q", `{"max_length":null,"max_deliveries":1}`).Want(200)
	requeue(t, b, "q", first)
	a.Await("queues/q", counts(1, 0, 0, 1))
	a.Patch("queues/q", obj{"lease_ms": 2 * hourMs}).Want(200)
	wantDeadline(t, 2*time.Hour, 2*time.Hour, func() time.Time { return *b.Take("q").LeaseExpiresAt })
}

func TestServerNamedQueues(t *testing.T) {
	a, b := cluster(t)
	name := a.Post("queues", `{"max_length":5}`).Want(201).Has(`{"max_length":5}`).Text("name")
	if other := a.Post("queues", nil).Want(201).Text("name"); other == name || !strings.HasPrefix(name, "amq.gen-") {
		t.Fatalf("got the names %q and %q", name, other)
	}
	b.Send(name, 1)
	wantReady(t, b, name, "1")
	b.Delete(apitest.Queue(name)).Want(204)
	a.Put(apitest.Queue(name), nil).Problem(403, "access_refused")
	a.Put("queues/amq.mine", nil).Problem(403, "access_refused")
	a.DeclareQueue("AMQ.q", nil)
	a.DeclareQueue("amqx", nil)
}

// fillEveryState declares "q" with the messages 1 dead, 2 unacked, 3 and 4 ready, and 5 delayed.
func fillEveryState(t *testing.T, c apitest.Client) {
	t.Helper()
	c.DeclareQueue("q", obj{"max_deliveries": 1, "lease_ms": hourMs})
	c.Send("q", 1, 2, 3, 4)
	put(t, c, "q", obj{"payload": 5, "delay_ms": hourMs})
	requeue(t, c, "q", c.Take("q"))
	c.Take("q")
	c.Await("queues/q", counts(2, 1, 1, 1))
}

func TestPurge(t *testing.T) {
	a, b := cluster(t)
	fillEveryState(t, a)
	b.Post("queues/q/purge", nil).Want(200).Has(`{"purged":3}`)
	a.Get("queues/q").Has(counts(0, 1, 0, 1))
	a.Send("q", 6)
	b.Post("queues/q/purge", `{"states":["unacked"]}`).Problem(400, "invalid_request")
	b.Post("queues/q/purge", `{"states":["dead","dead"]}`).Has(`{"purged":1}`)
	a.Get("queues/q").Has(counts(1, 1, 0, 0))
	wantReady(t, a, "q", "6")
}

func TestPurgeAndDeleteMakeNoDeadLetters(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", nil)
	a.Send("q", 1, 2, 3)
	held := a.Take("q")
	b.Post("queues/q/purge", nil).Has(`{"purged":2}`)
	requeue(t, a, "q", held)
	wantReady(t, a, "q", "1r")
	a.Send("q", 4)
	b.Delete("queues/q").Want(204)
	wantOrder(t, a.Receive("dlq", `{"wait_ms":1200}`), "")
}

func TestDeleteIfEmptyCountsEveryState(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_deliveries":2}`)
	stays := func(state obj) {
		t.Helper()
		a.Await("queues/q", state)
		b.Delete("queues/q?if_empty=true").Problem(409, "conflict")
	}
	a.Send("q", 1)
	stays(counts(1, 0, 0, 0))
	held := a.Take("q")
	stays(counts(0, 1, 0, 0))
	requeue(t, a, "q", held)
	requeue(t, a, "q", a.Take("q"))
	stays(counts(0, 0, 0, 1))
	put(t, a, "q", obj{"payload": 2, "delay_ms": hourMs})
	a.Post("queues/q/purge", `{"states":["dead"]}`).Want(200)
	stays(counts(0, 0, 1, 0))
	a.Post("queues/q/purge", nil).Want(200)
	b.Delete("queues/q?if_empty=true").Want(204)
	b.Delete("queues/q?if_empty=true").Want(204)
	a.Get("queues/q").Problem(404, "not_found")
}

func TestDeletingAQueueEndsItsReaders(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", nil)
	a.Bind("amq.direct", "q", "")
	streams := []*apitest.Stream{a.Consume("q", nil), b.Consume("q", nil)}
	waiters := []*apitest.Pending{a.Begin("queues/q/get", longPoll), b.Begin("queues/q/get", longPoll)}
	awaitInLine(t, a, "q")
	awaitInLine(t, b, "q")
	b.Delete("queues/q?if_unused=true").Problem(409, "conflict")
	b.Delete("queues/q").Want(204)
	for i := range streams {
		streams[i].Cancelled("queue_deleted")
		waiters[i].Answer().Problem(404, "not_found")
	}
	a.Get("bindings").Has(`{"items":[]}`)
	a.Get("consumers").Has(`{"items":[]}`)
}

func TestEveryRouteOfAMissingQueueIsNotFound(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("gone", nil)
	const tags = `{"delivery_tags":["t"]}`
	for verb, body := range map[string]string{
		"get": "", "get-raw": "", "consume": "", "purge": "", "redrive": "",
		"ack": tags, "reject": tags, "release": tags, "extend": tags,
	} {
		a.Post("queues/missing/"+verb, body).Problem(404, "not_found")

		a.Put("queues/gone", nil)
		wantReady(t, b, "gone", "")
		a.Delete("queues/gone").Want(204)
		b.Post("queues/gone/"+verb, body).Problem(404, "not_found")
	}
	a.Get("queues/missing/messages").Problem(404, "not_found")
}

func TestQueueShowsItsCountsAndOldestAge(t *testing.T) {
	a, b := cluster(t)
	began := time.Now()
	fillEveryState(t, a)
	b.Get("queues/q").Has(`{"published_total":5,"delivered_total":2}`)
	b.Get("queues").Has(obj{"items": []obj{counts(2, 1, 1, 1)}})
	apitest.Eventually(t, "the oldest message has aged", func() bool {
		return b.Get("queues/q").Int("oldest_ready_age_ms") >= 300
	})
	wantElapsed(t, began, 300*time.Millisecond)

	wantReady(t, a, "q", "3 4")
	b.Get("queues/q").Has(`{"oldest_ready_age_ms":null}`)
	began = time.Now()
	a.Send("q", 6)
	wantElapsed(t, began, time.Duration(b.Get("queues/q").Int("oldest_ready_age_ms")-1)*time.Millisecond)
}

func TestNothingIsLeftInTheDatabase(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	large := strings.Repeat("x", 5000)
	for queue, settings := range map[string]string{
		"acked": "", "auto-acked": "", "purged": "", "refused": "", "deleted": "",
		"expired": `{"message_ttl_ms":1}`, "dropped": `{"max_length":0,"overflow":"drop-head"}`,
	} {
		c.DeclareQueue(queue, settings)
		c.Bind("amq.fanout", queue, "")
	}
	c.Publish("amq.fanout", obj{"payload": large, "dedup_key": "k", "dedup_window_ms": 1}).Has(`{"queue_count":7}`)
	db := openSQL(t, database)
	wantEqual(t, "stored copies of the payload", selectOne[int](db, "SELECT count(*) FROM warren.bodies"), 1)

	c.Post("queues/purged/purge", nil).Has(`{"purged":1}`)
	c.Delete("queues/deleted").Want(204)
	refuse(t, c, "refused", c.Take("refused"))
	wantOrder(t, c.Receive("auto-acked", `{"auto_ack":true}`), large)
	c.Await("overview", counts(1, 0, 0, 0))
	c.Ack("acked", wantReady(t, c, "acked", large)...)

	other := c.NewVhost()
	fillEveryState(t, other)
	other.Send("q", large)
	c.Delete("/v1/vhosts/" + other.Vhost()).Want(204)
	for _, table := range []string{"ready", "leased", "delayed", "dead", "dead_letters", "bodies", "dedup_keys"} {
		db.awaitNoRows("warren." + table)
	}
}
