package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// act runs an action on the queue "q".
func act(c apitest.Client, verb string, body any) *apitest.Response {
	return c.Post("queues/q/messages/"+verb, body)
}

// fromQ matches each message that was sent to "q".
var fromQ = obj{"routing_key": "q"}

func TestDeleteTakesWhatMatchesAndSkipsWhatIsUnacked(t *testing.T) {
	a, b := cluster(t)
	fillEveryState(t, a)
	act(b, "delete", obj{"filter": fromQ, "dry_run": true}).Has(`{"deleted":4,"skipped":1,"next_cursor":null}`)
	for _, nothing := range []string{`{"states":[]}`, `{"handles":[]}`, `{"message_id":""}`} {
		act(b, "delete", `{"filter":`+nothing+`}`).Has(`{"deleted":0,"skipped":0}`)
	}
	a.Get("queues/q").Has(counts(2, 1, 1, 1))

	act(b, "delete", `{"filter":{"states":["delayed"]}}`).Has(`{"deleted":1,"skipped":0}`)
	act(b, "delete", obj{"filter": fromQ, "max_messages": 2}).Has(`{"deleted":2,"skipped":1,"next_cursor":null}`)
	wantReady(t, a, "q", "4")
	wantTotals(t, a, "q", totals{published: 5, stored: 2, deleted: 3})
}

func TestActionsRefuseWhatTheyCannotMean(t *testing.T) {
	a, _ := cluster(t)
	fillEveryState(t, a)
	a.DeclareQueue("other", nil)
	for _, each := range [][3]string{
		{"delete", `{}`, "filter"}, {"delete", `{"filter":{"type":null}}`, "filter"}, {"move", `{"destination":"other","filter":{}}`, "filter"},
		{"delete", `{"filter":{"contains":""}}`, "filter.contains"}, {"delete", `{"filter":{"handles":["x"]}}`, "filter.handles"},
		{"delete", `{"filter":{"states":["any"]}}`, "filter.states"}, {"delete", `{"filter":{"id":"x"}}`, "filter.id"},
		{"delete", `{"filter":{"type":"t"},"max_messages":0}`, "max_messages"}, {"delete", `{"filter":{"type":"t"},"cursor":"x"}`, "cursor"},
		{"move", `{"filter":{"type":"t"}}`, "destination"}, {"move", `{"destination":"q","filter":{"type":"t"}}`, "destination"},
		{"reschedule", `{}`, "delay_ms"}, {"reschedule", `{"delay_ms":1,"deliver_at":"2026-01-01T00:00:00Z"}`, "deliver_at"},
		{"reschedule", `{"delay_ms":1,"filter":{"states":["ready"]}}`, "filter.states"}, {"replay", `{"filter":{"outcome":"x"}}`, "filter.outcome"},
	} {
		act(a, each[0], each[1]).Invalid(each[2])
	}
	act(a, "move", obj{"destination": "missing", "filter": fromQ}).Problem(404, "not_found").Mentions("missing")

	a.Send("other", 1, 2, 3)
	act(a, "delete", obj{"filter": obj{"handles": a.Get("queues/other/messages").Each("items", "handle")}}).Has(`{"deleted":0}`)
	a.Get("queues/q").Has(counts(2, 1, 1, 1))
}

func TestDeletingTheHeadOfALineFreesOnlyItsFollower(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	sendKeyed(a, "a1 a2 a3 b1")
	act(a, "delete", `{"filter":{"states":["ready"],"ordering_key":"a"}}`).Has(`{"deleted":1}`)
	wantDrained(t, a, "b1 a2 a3")
}

func TestMoveKeepsOrderAndDelays(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("from", nil)
	a.DeclareQueue("q", nil)
	for _, payload := range []string{"a1", "a2", "b1", "a3"} {
		put(t, a, "from", obj{"payload": payload, "ordering_key": payload[:1]})
	}
	put(t, a, "from", obj{"payload": "later", "delay_ms": hourMs})
	due := a.Get("queues/from/messages?state=delayed").Text("items.0.ready_at")
	b.Post("queues/from/messages/move", `{"destination":"q","filter":{"routing_key":"from"}}`).Has(`{"moved":5,"skipped":0}`)
	a.Get("queues/q/messages?state=delayed").Has(obj{"items": []obj{{"ready_at": due}}})
	wantDrained(t, a, "a1 b1 a2 a3")
	wantTotals(t, a, "from", totals{published: 5, moved: 5})
}

func TestAMovedRetryIsNotOvertakenByItsKey(t *testing.T) {
	c, _ := cluster(t)
	c.DeclareQueue("from", nil)
	c.DeclareQueue("q", nil)
	for _, payload := range []string{"a1", "a2"} {
		put(t, c, "from", obj{"payload": payload, "ordering_key": "a"})
	}
	put(t, c, "from", obj{"payload": "unkeyed"})
	settle(c, "from", "reject", obj{"delay_ms": hourMs}, wantReady(t, c, "from", "a1 unkeyed")...).Want(200)
	c.Post("queues/from/messages/move", `{"destination":"q","filter":{"routing_key":"from"}}`).Has(`{"moved":3}`)
	wantDrained(t, c, "a1 a2")
	c.Get("queues/q").Has(`{"counts":{"delayed":1}}`)
}

func TestMoveNeverMakesItsDestinationDrop(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("small", dropping(obj{"max_length": 3}))
	a.Send("small", 0)
	a.Send("q", upTo(5)...)
	for _, dryRun := range []bool{true, false} {
		act(a, "move", obj{"destination": "small", "filter": fromQ, "dry_run": dryRun}).Has(`{"moved":2,"skipped":3}`)
	}
	wantReady(t, a, "small", "0 1 2")
	wantReady(t, a, "q", "3 4 5")
}

func TestRescheduleMovesOnlyWhatIsDelayed(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for n := range 3 {
		put(t, a, "q", obj{"payload": n + 1, "message_id": strconv.Itoa(n + 1), "delay_ms": hourMs})
	}
	a.Send("q", 0)
	at := time.Now().Add(48 * time.Hour).UTC().Truncate(time.Second)
	act(a, "reschedule", obj{"deliver_at": at}).Has(`{"rescheduled":3,"skipped":0}`)
	a.Get("queues/q/messages?state=delayed&message_id=2").Has(obj{"items": []obj{{"ready_at": at}}})
	wantReady(t, a, "q", "0")

	waiting := b.Begin("queues/q/get", obj{"wait_ms": 20_000})
	act(a, "reschedule", `{"delay_ms":0,"filter":{"message_id":"3"}}`).Has(`{"rescheduled":1}`)
	wantOrder(t, waiting.Answer().Deliveries(), "3")
	act(a, "reschedule", `{"delay_ms":100}`).Has(`{"rescheduled":2}`)
	awaitReady(t, b, "q", "1 2")
}

func sendMany(c apitest.Client, n int, more func(n int) obj) {
	for part := range slices.Chunk(upTo(n), 1000) {
		var messages []obj
		for _, number := range part {
			messages = append(messages, merged(obj{"routing_key": "q", "payload": number}, more(number.(int))))
		}
		c.Post(batchPath, obj{"messages": messages}).Want(200)
	}
}

// hasty is a node whose actions answer after each part.
func hasty(t *testing.T) apitest.Client {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) { config.ActionTime = time.Nanosecond })
	return c
}

// finish follows an action's cursors, and adds up its counts.
func finish(c apitest.Client, verb, count string, body obj, between func()) (done, skipped, requests int) {
	for {
		answer := act(c, verb, body).Want(200)
		if done, skipped, requests = done+answer.Int(count), skipped+answer.Int("skipped"), requests+1; answer.Matches(`{"next_cursor":null}`) {
			return done, skipped, requests
		}
		body = merged(body, obj{"cursor": answer.Text("next_cursor")})
		between()
	}
}

func TestAnActionGoesOnFromItsCursorAndCoversOnlyWhatWasThere(t *testing.T) {
	c := hasty(t)
	c.DeclareQueue("q", obj{"retain_ms": hourMs})
	sendMany(c, 2500, func(int) obj { return nil })
	cursor := act(c, "delete", obj{"filter": fromQ, "dry_run": true}).Has(`{"deleted":1000}`).Text("next_cursor")
	act(c, "delete", obj{"filter": fromQ, "cursor": cursor}).Invalid("cursor")

	deleted, _, requests := finish(c, "delete", "deleted", obj{"filter": fromQ, "max_messages": 1200}, func() {})
	wantList(t, "deleted, and requests", []int{deleted, requests}, 1200, 2)
	deleted, _, _ = finish(c, "delete", "deleted", obj{"filter": fromQ}, func() { c.Send("q", "new") })
	wantEqual(t, "deleted", deleted, 1300)
	wantReady(t, c, "q", "new")

	replayed, _, _ := finish(c, "replay", "replayed", obj{"filter": obj{"outcome": "deleted"}}, func() { act(c, "delete", obj{"filter": fromQ}).Want(200) })
	wantEqual(t, "replayed", replayed, 2500)
}

func TestAnActionMeetsMessagesThatRipenMeanwhileOnce(t *testing.T) {
	c := hasty(t)
	c.DeclareQueue("q", nil)
	sendMany(c, 2500, func(n int) obj { return obj{"delay_ms": hourMs, "type": strconv.Itoa(n % 2)} })
	ripen := func(kind string) func() {
		return func() {
			finish(c, "reschedule", "rescheduled", obj{"delay_ms": 0, "filter": obj{"type": kind}}, func() {})
		}
	}
	counted, _, _ := finish(c, "delete", "deleted", obj{"filter": fromQ, "dry_run": true}, ripen("0"))
	if counted < 2500 || counted > 3000 { // the first request's may be counted again, once a later one has passed
		t.Fatalf("a dry run counted %d of 2500", counted)
	}
	deleted, _, _ := finish(c, "delete", "deleted", obj{"filter": obj{"states": []string{"delayed"}}}, ripen("1"))
	wantEqual(t, "deleted", deleted, 1250)
	c.Get("queues/q").Has(counts(1250, 0, 0, 0))
}

func TestAMoveMeetsEachMessageOnceWhateverConsumersDo(t *testing.T) {
	a, b := cluster(t)
	const total, keys = 3000, 40
	a.DeclareQueue("q", obj{"lease_ms": hourMs, "max_priority": 3})
	a.DeclareQueue("to", nil)
	sendMany(a, total, func(n int) obj {
		return obj{"priority": n % 4, "ordering_key": []string{"", fmt.Sprint(n / 2 % keys)}[n%2], "message_id": strconv.Itoa(n)}
	})
	var (
		over           atomic.Bool
		moved, skipped int
	)
	apitest.Together(t, 4, func(i int) {
		if i == 0 {
			defer over.Store(true)
			a.Await("queues/q/messages?state=delayed&limit=1", `{"items":[{}]}`)
			moved, skipped, _ = finish(a, "move", "moved", obj{"destination": "to", "filter": fromQ}, func() {})
		}
		for round := 0; i > 0 && !over.Load(); round++ {
			if held := b.Receive("q", `{"max_messages":30}`); len(held) > 0 {
				settle(b, "q", "reject", []obj{{"delay_ms": 0}, {"delay_ms": 200}, {"park": true}}[(i+round)%3], held...).Want(200)
			}
		}
	})
	a.Await("queues/to", `{"counts":{"delayed":0}}`) // a listing may meet a message twice if it ripens between two pages
	arrived, _ := walk(a, "queues/to/messages?state=any&limit=1000", "message_id")
	stayed, _ := walk(a, "queues/q/messages?state=any&limit=1000", "message_id")
	wantList(t, "moved and skipped", []int{moved, skipped}, len(arrived), len(stayed))
	var numbers []int
	last := map[int]int{}
	for i, id := range slices.Concat(arrived, stayed) {
		n, _ := strconv.Atoi(id)
		if numbers = append(numbers, n); i < len(arrived) && n%2 == 1 {
			if n < last[n/2%keys] {
				t.Errorf("%d arrived after %d, which has its key", n, last[n/2%keys])
			}
			last[n/2%keys] = n
		}
	}
	wantEachOnce(t, numbers, total)
}

func TestRedriveTakesAFilter(t *testing.T) {
	a, _ := cluster(t)
	ids := park(t, a, 3)
	a.Post("queues/q/redrive", obj{"dry_run": true}).Has(`{"moved":3}`)
	a.Post("queues/q/redrive", obj{"message_ids": ids[:1], "filter": obj{"message_id": ids[1]}}).Has(`{"moved":0}`)
	a.Post("queues/q/redrive", obj{"filter": obj{"contains": "2"}}).Has(`{"moved":1}`)
	wantReady(t, a, "q", "2")
}

func TestKeptSQLPublishesCanBeListedAndDiscarded(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"max_bytes": 10})
	app := openApplication(t, a)
	for _, payload := range []string{`"far too long ever to fit"`, `"next"`} {
		app.run(sqlPublish, app.vhost, "amq.default", "q", payload, `{"ordering_key":"k"}`)
	}
	kept := b.Await("outbox", `{"items":[{"payload":"far too long ever to fit","ordering_key":"k","routing_key":"q"},{"payload":"next"}]}`)
	wantEqual(t, "the reason", kept.Text("items.1.last_error"), "An earlier message with its ordering key is being kept.")
	ids, sizes := walk(b, "outbox?limit=1", "id")
	wantList(t, "the pages", sizes, 1, 1)

	b.Post("outbox/discard", `{"ids":["x"]}`).Invalid("ids")
	b.NewVhost().Post("outbox/discard", obj{"ids": ids}).Has(`{"discarded":0}`)
	b.Post("outbox/discard", obj{"ids": ids[:1]}).Has(`{"discarded":1}`)
	awaitReady(t, a, "q", "next")
	b.Get("outbox").Has(`{"items":[]}`)
}
