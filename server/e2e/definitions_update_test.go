package e2e

import (
	"fmt"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func importing(c apitest.Client, query, file string) *apitest.Response {
	return c.Post(definitionsPath+"?vhost="+c.Vhost()+query, file)
}

func TestAnUpdateAppliesWhatTheFileStates(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("events", nil)
	a.DeclareExchange("kept", `{"alternate_exchange":"events"}`)
	const before = `{"lease_ms":5000,"max_length":5,"max_deliveries":3,"message_ttl_ms":null,"retry_backoff":{"initial_ms":10,"max_ms":99},"paused":true}`
	a.DeclareQueue("jobs", before)
	a.DeclareQueue("same", `{"max_bytes":9007199254740993,"rate_limit":{"messages":100,"per_ms":1000,"burst":10}}`)
	a.Bind("amq.fanout", "same", "")
	b.Publish("events", `{"payload":1}`).Has(`{"queue_count":0}`)
	const file = `{
		"policies":[{"name":"p","pattern":"^(jobs|events)$","definition":{"message-ttl":60000,"alternate-exchange":"amq.fanout"}}],
		"exchanges":[{"name":"events"},{"name":"kept"}],
		"queues":[
			{"name":"jobs","arguments":{"x-max-length":9,"x-delivery-limit":-1,"x-warren-retry-backoff":{"initial_ms":20}}},
			{"name":"same","arguments":{"x-max-length-bytes":9007199254740993,"x-warren-rate-limit":{"messages":100,"per_ms":1000}}}]}`
	report := obj{"updated": obj{"exchanges": 1, "queues": 1}, "unchanged": obj{"exchanges": 1, "queues": 1}, "changes": []string{
		fmt.Sprintf(`update exchange "events" in vhost %q: alternate_exchange from unset to "amq.fanout"`, a.Vhost()),
		fmt.Sprintf(`update queue "jobs" in vhost %q: max_deliveries from 3 to unset, max_length from 5 to 9, message_ttl_ms from unset to 60000, `+
			`retry_backoff from {"initial_ms":10,"multiplier":2,"max_ms":99} to {"initial_ms":20,"multiplier":2}`, a.Vhost()),
	}}

	importing(a, "", file).Problem(409, "conflict").Mentions(`alternate_exchange is unset here and "amq.fanout" in the file`, "update")
	importing(a, "&force=true", file).Invalid("force")
	importing(a, "&update=true&dry_run=true", file).Want(200).Has(report)
	importing(a, "&update=true", `{"queues":[{"name":"jobs","durable":false,"arguments":{"x-max-length":9}}]}`).Problem(409, "conflict").Mentions("durable")
	b.Get("queues/jobs").Has(before)
	b.Get("exchanges/events").Has(`{"alternate_exchange":null}`)

	importing(a, "&update=true", file).Want(200).Has(report)
	b.Get("queues/jobs").Has(`{"lease_ms":5000,"max_length":9,"overflow":"reject-publish","max_deliveries":null,"message_ttl_ms":60000,
		"retry_backoff":{"initial_ms":20,"max_ms":null},"paused":true}`)
	b.Get("exchanges/kept").Has(`{"alternate_exchange":"events"}`)
	b.Publish("events", `{"payload":1}`).Has(`{"queue_count":1}`)
	for _, query := range []string{"", "&update=true"} {
		importing(a, query, file).Want(200).Has(definitionsNoChange)
	}
}

func TestAnUpdateNeverPausesOrResumes(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("running", nil)
	a.DeclareQueue("stopped", `{"paused":true}`)
	answer := importing(a, "&update=true&force=true", `{"queues":[{"name":"running","arguments":{"x-warren-paused":true}},
		{"name":"stopped","arguments":{"x-warren-paused":false,"x-warren-lease-ms":100}}]}`).Want(200)
	definitionsWarn(t, answer.Has(`{"updated":{"queues":1},"differing":{"queues":1},"unchanged":{"queues":0}}`),
		"paused is false here and true in the file", "paused is true here and false in the file")
	a.Get("queues/running").Has(`{"paused":false}`)
	a.Get("queues/stopped").Has(`{"paused":true,"lease_ms":100}`)
}

func TestAnUpdateKeepsAnOverflowThatTheFileDoesNotState(t *testing.T) {
	a, _ := cluster(t)
	for name, c := range map[string]struct{ declared, arguments, overflow string }{
		"first limit": {`{}`, `{"x-max-length":2}`, "drop-head"},
		"limited":     {`{"max_length":9}`, `{"x-max-length":2}`, "reject-publish"},
		"its own":     {`{"overflow":"reject-publish"}`, `{"x-max-length":2}`, "reject-publish"},
		"expiring":    {`{"max_length":9}`, `{"x-expires":3600000}`, "reject-publish"},
		"stated":      {`{"max_length":9}`, `{"x-overflow":"drop-head"}`, "drop-head"},
	} {
		a.DeclareQueue(name, c.declared)
		file := fmt.Sprintf(`{"queues":[{"name":%q,"arguments":%s}]}`, name, c.arguments)
		importing(a, "&update=true", file).Want(200).Has(`{"updated":{"queues":1}}`)
		a.Get(apitest.Queue(name)).Has(obj{"overflow": c.overflow})
		importing(a, "&update=true", file).Want(200).Has(definitionsNoChange)
	}
}

func TestAnUpdateDiscardsNothingUnlessForced(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("x", nil)
	a.DeclareQueue("full", nil)
	a.Send("full", upTo(10)...)
	a.DeclareQueue("kept", obj{"retain_ms": hourMs})
	a.Send("kept", 1)
	a.Ack("kept", a.Take("kept"))
	const file = `{"exchanges":[{"name":"x","arguments":{"alternate-exchange":"y"}}],
		"queues":[{"name":"new"},{"name":"full","arguments":{"x-max-length":2}},{"name":"kept","arguments":{"x-warren-retain-ms":1}}],
		"warren_schedules":[{"name":"s","cron":"@yearly","exchange":"x","message":{"payload":1}}]}`

	export := definitionsPath + "?vhost=" + a.Vhost()
	before := a.Get(export).Want(200).Body
	for _, query := range []string{"&update=true", "&update=true&dry_run=true"} {
		importing(a, query, file).Problem(409, "conflict").Has(`{"would_discard":9}`).Mentions(`"full"`, "discards 8", `"kept"`, "history of 1", "force")
	}
	definitionsWarn(t, importing(a, "&update=true&force=true&dry_run=true", file).Want(200), "discards 8", "history of 1")
	wantEqual(t, "the export", string(b.Get(export).Body), string(before))
	b.Get("queues/full").Has(counts(10, 0, 0, 0))
	b.Get("queues/kept").Has(retained(1))

	importing(a, "&update=true&force=true", file).Want(200).Has(`{"created":{"queues":1,"schedules":1},"updated":{"exchanges":1,"queues":2}}`)
	b.Get("queues/kept").Has(retained(0))
	wantReady(t, b, "full", "9 10")

	// A dead-letter exchange that comes with the same file loses nothing.
	a.Send("full", 11, 12)
	importing(a, "&update=true", `{"queues":[{"name":"dlq"},
		{"name":"full","arguments":{"x-max-length":1,"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dlq"}}]}`).Want(200)
	awaitReady(t, b, "dlq", "11")
}

func TestAnUpdateLetsBlockedMessagesOut(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for payload := range 2 {
		put(t, a, "q", obj{"payload": payload, "ordering_key": "k"})
	}
	b.Get("queues/q").Has(`{"counts":{"ready":1,"blocked":1}}`)
	importing(a, "&update=true", `{"queues":[{"name":"q","arguments":{"x-warren-max-unacked-per-key":2}}]}`).Want(200)
	b.Get("queues/q").Has(`{"counts":{"ready":2,"blocked":0}}`)
}
