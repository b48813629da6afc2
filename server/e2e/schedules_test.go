package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// toQ is a schedule that publishes to the queue "q".
func toQ(timetable obj) obj {
	return merged(obj{"exchange": "amq.default", "message": obj{"routing_key": "q", "payload": "tick"}}, timetable)
}

var everySecond = obj{"every_ms": 1000}

func tickOf(t *testing.T, delivery api.Delivery) time.Time {
	t.Helper()
	var headers struct {
		At time.Time `json:"x-scheduled-at"`
	}
	if err := json.Unmarshal(delivery.Headers, &headers); err != nil {
		t.Fatal(err)
	}
	return headers.At
}

func awaitRefusal(t *testing.T, c apitest.Client, cause string) {
	t.Helper()
	apitest.Eventually(t, "the schedule shows "+cause, func() bool {
		shown := c.Get("schedules/s")
		return !shown.Matches(`{"last_error":null}`) && strings.Contains(shown.Text("last_error"), cause)
	})
}

func TestEachTickPublishesOnceWithTwoNodes(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	first := timeAt(t, a.Put("schedules/s", toQ(everySecond)).Want(201), "next_at")
	last := first.Add(-time.Second)
	for range 3 {
		b.Put("schedules/s", toQ(everySecond)).Want(200)
		tick := tickOf(t, b.Take("q"))
		if !tick.After(last) || tick.Sub(first)%time.Second != 0 || tick.After(time.Now()) {
			t.Fatalf("the tick %v followed %v", tick, last)
		}
		last = tick
	}
	timeAt(t, a.Get("schedules/s"), "last_at")
	a.Delete("schedules/s").Want(204)
	a.Delete("schedules/s").Want(204)
	a.Get("schedules/s").Problem(404, "not_found")
}

func TestOneMessageStandsForMissedTicks(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	node, c := ownNode(t, database)
	c.DeclareQueue("q", nil)
	next := timeAt(t, c.Put("schedules/s", toQ(obj{"every_ms": hourMs})).Want(201), "next_at")
	stopNode(t, node)
	openSQL(t, database).run(`UPDATE warren.schedules SET next_at = next_at - interval '9 hours', due_at = due_at - interval '9 hours'`)

	a, b := twoNodes(t, database)
	wantEqual(t, "the tick", tickOf(t, a.In("default").Take("q")), next.Add(-9*time.Hour))
	b.In("default").Get("schedules/s").Has(obj{"next_at": next})
	b.In("default").Get("queues/q").Has(`{"published_total":1}`)
}

func TestARefusedTickIsRetriedAndShowsWhy(t *testing.T) {
	a, _ := cluster(t)
	first := timeAt(t, a.Put("schedules/s", toQ(everySecond)).Want(201), "next_at")
	awaitRefusal(t, a, `no queue "q"`)
	a.Post("schedules/s/run", nil).Problem(422, "unroutable")
	a.DeclareQueue("q", `{"max_length":1}`)
	awaitRefusal(t, a, "is full")
	a.Patch("queues/q", `{"max_length":null}`).Want(200)
	wantEqual(t, "the tick", tickOf(t, a.Take("q")), first)
	a.Await("schedules/s", `{"last_error":null}`)
	a.Delete("schedules/s").Want(204)
}

func TestPutKeepsThePauseAndTheNextTick(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	hourly := toQ(obj{"every_ms": hourMs})
	next := a.Put("schedules/s", hourly).Want(201).Has(`{"paused":false,"owner":"admin","timezone":null,"last_at":null}`).Text("next_at")
	a.Patch("schedules/s", `{"paused":true}`).Has(`{"paused":true}`)
	a.Put("schedules/s", merged(hourly, obj{"paused": false})).Want(200).Has(obj{"paused": true, "next_at": next})

	a.Patch("schedules/s", `{"message":{"payload":{"b": 1.0},"headers":{"n":1}}}`).Has(obj{"next_at": next, "message": obj{"routing_key": "q"}})
	a.Post("schedules/s/run", nil).Has(`{"queue_count":1}`)
	ran := a.Take("q")
	wantEqual(t, "the payload", string(ran.Payload), `{"b": 1.0}`)
	wantElapsed(t, tickOf(t, ran), 0)
	a.Patch("schedules/s", `{"message":{"payload_base64":"AA==","headers":null}}`).Has(`{"message":{"payload":null,"headers":null,"payload_base64":"AA=="}}`)

	yearly := a.Patch("schedules/s", `{"cron":"30 2 1 7 *","timezone":"Asia/Kolkata"}`).Has(`{"every_ms":null}`)
	var shown api.Schedule
	yearly.Decode(&shown)
	for i, tick := range shown.Upcoming {
		wantEqual(t, "an upcoming tick", tick, time.Date(shown.NextAt.Year()+i, 6, 30, 21, 0, 0, 0, time.UTC))
	}
	wantEqual(t, "their number", len(shown.Upcoming), 5)
	a.Patch("schedules/s", everySecond).Has(`{"cron":null,"timezone":null}`)
}

func TestTicksThatFallInAPauseAreNeverPublished(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	first := a.Put("schedules/s", toQ(obj{"every_ms": 1000, "paused": true})).Want(201).Text("next_at")
	apitest.Eventually(t, "a tick has passed", func() bool { return a.Get("schedules/s").Text("next_at") != first })
	next := timeAt(t, a.Patch("schedules/s", `{"paused":false}`), "next_at")
	wantEqual(t, "the first tick", tickOf(t, a.Take("q")), next)
	a.Delete("schedules/s").Want(204)
}

func TestBadSchedulesAreRefused(t *testing.T) {
	a, _ := cluster(t)
	daily := func(message obj) obj { return obj{"cron": "@daily", "message": message} }
	for _, each := range []struct {
		field string
		body  obj
	}{
		{"cron", nil}, {"cron", obj{"cron": "0 0 30 2 *"}}, {"cron", obj{"cron": "* * * * * *"}}, {"every_ms", obj{"every_ms": 999}},
		{"every_ms", obj{"cron": "@daily", "every_ms": 1000}}, {"timezone", obj{"cron": "@daily", "timezone": "CEST"}},
		{"exchange", obj{"cron": "@daily", "exchange": ""}}, {"message.payload", daily(obj{})},
		{"message.dedup_key", daily(obj{"payload": 1, "dedup_key": "k"})}, {"message.deliver_at", daily(obj{"payload": 1, "deliver_at": time.Now()})},
		{"message.priority", daily(obj{"payload": 1, "priority": 256})}, {"message.headers", daily(obj{"payload": 1, "headers": obj{"x-scheduled-at": 1}})},
	} {
		a.Put("schedules/s", toQ(each.body)).Invalid(each.field)
	}
	a.Put("schedules/s", toQ(daily(obj{"payload": strings.Repeat("x", 1<<20)}))).Problem(413, "too_large")
	a.Put("schedules/s", toQ(obj{"cron": "@daily", "exchange": "missing"})).Problem(404, "not_found")
	a.Patch("schedules/s", `{"paused":true}`).Problem(404, "not_found")
	a.Get("schedules").Has(`{"items":[]}`)

	a.Put("schedules/s", toQ(obj{"cron": "@yearly"})).Want(201)
	a.Patch("schedules/s", `{"message":{"routingkey":"x"}}`).Invalid("message.routingkey")
	a.Patch("schedules/s", `{"cron":null}`).Invalid("cron")
}

func TestAListOfSchedulesIsBoundedByBytes(t *testing.T) {
	a, _ := cluster(t)
	for _, name := range numberedNames("s", 6) {
		a.Put("schedules/"+name, toQ(obj{"cron": "@yearly", "message": obj{"payload": strings.Repeat("x", 1_000_000)}})).Want(201)
	}
	_, sizes := walk(a, "schedules?limit=100", "name")
	wantList(t, "the pages", sizes, 5, 1)
}

func TestAScheduleStopsWhileItsOwnerMayNotPublish(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin, owner := node.admin, node.newMember("default", `{"configure":"^s","write":".*"}`)
	admin.DeclareQueue("q", nil)
	admin.Put("schedules/hidden", toQ(obj{"cron": "@yearly"})).Want(201)
	owner.Put("schedules/s", toQ(everySecond)).Want(201)
	owner.Get("schedules").Has(`{"items":[{"name":"s"}]}`)
	owner.Put("schedules/spare", toQ(obj{"cron": "@yearly"})).Want(201)
	admin.Patch("schedules/s", `{"every_ms":1001}`).Has(obj{"owner": owner.name})
	admin.Take("q")

	admin.Put("permissions/"+owner.name, `{"write":""}`).Want(200)
	awaitRefusal(t, admin, "lacks the write right")
	owner.Delete("schedules/spare").Want(204)
	admin.Delete(userPath(owner.name)).Want(204)
	awaitRefusal(t, admin, "does not exist")
	admin.Post("queues/q/purge", nil).Want(200)
	admin.Patch("schedules/s", `{"exchange":"amq.default"}`).Has(`{"owner":"admin"}`)
	admin.Take("q")
}

func TestDefinitionsCarrySchedulesAndHistory(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"retain_ms": hourMs})
	a.Put("schedules/s", `{"cron":"@yearly","timezone":"Europe/Berlin","paused":true,"exchange":"amq.default",
		"message":{"routing_key":"q","payload":{"z": 1.50, "a": "\u00e9"}}}`).Want(201)
	exported := a.Get("/v1/definitions?vhost=" + a.Vhost()).Want(200).Body
	a.Post("/v1/definitions?vhost="+a.Vhost(), exported).Has(`{"unchanged":{"schedules":1}}`)

	other := a.NewVhost()
	path := "/v1/definitions?vhost=" + other.Vhost()
	other.Post(path, exported).Has(`{"created":{"schedules":1},"warnings":[]}`)
	other.Get("queues/q").Has(obj{"retain_ms": hourMs})
	other.Get("schedules/s").Has(obj{"paused": true, "timezone": "Europe/Berlin", "next_at": a.Get("schedules/s").Text("next_at")})
	other.Post("schedules/s/run", nil).Want(200)
	wantEqual(t, "the payload", string(other.Take("q").Payload), `{"z":1.50,"a":"\u00e9"}`)

	other.Post(path, strings.Replace(string(exported), "@yearly", "@monthly", 1)).Has(`{"updated":{"schedules":1}}`)
	other.Post(path, strings.Replace(string(exported), "@yearly", "0 0 31 4 *", 1)).Problem(400, "invalid_request").Mentions("never fires")
	other.Get("schedules/s").Has(`{"cron":"@monthly"}`)
}
