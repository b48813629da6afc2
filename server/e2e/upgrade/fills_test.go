//go:build compat

package upgrade

import (
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
)

// A fill stores one kind of data through the release, and returns what checks it through today's code.
type fill func(t *testing.T, old apitest.Client, databaseURL string) (check func(today apitest.Client))

var fills = []fill{fillStates, fillRetry, fillSharedBodies, fillLargeHeaders, fillDedupKeys, fillOutbox, fillChannel, fillLimits, fillUsers}

type obj = apitest.JSON

// wantPayloads empties a queue, which must hold exactly these payloads in this order.
func wantPayloads(c apitest.Client, queue string, payloads ...any) {
	deliveries := []obj{}
	for _, payload := range payloads {
		deliveries = append(deliveries, obj{"payload": payload})
	}
	c.Post(apitest.Queue(queue)+"/get", `{"max_messages":1000,"auto_ack":true}`).Has(obj{"deliveries": deliveries})
}

func fillStates(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	old.DeclareQueue("jobs", `{"lease_ms":3600000,"max_deliveries":2,"max_priority":3,"message_ttl_ms":86400000}`)
	reject := func(tags ...string) {
		old.Post("queues/jobs/reject", obj{"delivery_tags": tags, "reason": "it broke"}).Want(200)
	}
	old.Send("jobs", "acked", "parked", "to ack", "to reject", "returned", "first", "second")
	old.Ack("jobs", old.Take("jobs"))
	reject(old.Take("jobs").DeliveryTag)
	reject(old.Take("jobs").DeliveryTag)
	toAck, toReject := old.Take("jobs"), old.Take("jobs")
	reject(old.Take("jobs").DeliveryTag)
	old.Publish("amq.default", `{"routing_key":"jobs","payload":"delayed","delay_ms":3600000}`)
	old.Publish("amq.default", `{"routing_key":"jobs","payload":{"id":9007199254740993},"priority":3,"message_id":"m",
		"headers":{"tenant":"é"},"content_type":"a/b","content_encoding":"c","correlation_id":"d","reply_to":"e","type":"f","app_id":"g"}`)
	old.Get("queues/jobs").Has(`{"counts":{"ready":4,"unacked":2,"delayed":1,"dead":1}}`)

	old.DeclareQueue("failed", nil)
	old.DeclareQueue("failing", `{"message_ttl_ms":0,"dead_letter_exchange":"amq.default","dead_letter_routing_key":"failed"}`)
	old.Send("failing", "expired")
	old.Await("queues/failed", `{"counts":{"ready":1}}`)

	return func(today apitest.Client) {
		today.Ack("jobs", toAck)
		today.Post("queues/jobs/extend", obj{"delivery_tags": apitest.Tags(toReject), "lease_ms": 60000}).Want(200)
		today.Post("queues/jobs/reject", obj{"delivery_tags": apitest.Tags(toReject)}).Has(`{"rejected":1}`)
		today.Send("jobs", "after")
		wantPayloads(today, "jobs", obj{"id": 9007199254740993}, "to reject", "returned", "first", "second", "after")
		today.Post("queues/jobs/redrive", nil).Has(`{"moved":1}`)
		wantPayloads(today, "jobs", "parked")
		today.Post("queues/jobs/purge", nil).Has(`{"purged":1}`)
		today.Get("queues/jobs").Has(`{"counts":{"ready":0,"unacked":0,"delayed":0,"dead":0}}`)

		today.Patch("queues/failing", `{"message_ttl_ms":null}`).Want(200)
		today.Post("queues/failed/redrive", `{"state":"ready"}`).Has(`{"moved":1}`)
		wantPayloads(today, "failing", "expired")
	}
}

// fillRetry leaves a message waiting for its retry, which today holds back a queue with a single active consumer.
func fillRetry(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	old.DeclareQueue("strict", `{"single_active_consumer":true}`)
	old.Send("strict", "retried", "next")
	old.Post("queues/strict/reject", obj{"delivery_tags": apitest.Tags(old.Take("strict")), "delay_ms": 3_600_000}).Want(200)
	return func(today apitest.Client) {
		today.Get("queues/strict").Has(`{"held_by":"retry","paused":false,"max_unacked_per_key":1}`)
		wantPayloads(today, "strict")
		today.Post("queues/strict/purge", `{"states":["delayed"]}`).Has(`{"purged":1}`)
		wantPayloads(today, "strict", "next")
	}
}

func fillSharedBodies(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	large := strings.Repeat("large ", 100_000)
	old.DeclareExchange("news", `{"type":"topic"}`)
	for _, queue := range []string{"early", "left", "right"} {
		old.DeclareQueue(queue, nil)
		old.Bind("news", queue, "news.#")
	}
	old.Publish("news", obj{"routing_key": "news.large", "payload": large}).Has(`{"queue_count":3}`)
	wantPayloads(old, "early", large)
	return func(today apitest.Client) {
		today.Publish("news", `{"routing_key":"news.small","payload":"small"}`).Has(`{"queue_count":3}`)
		wantPayloads(today, "left", large, "small")
		wantPayloads(today, "right", large, "small")
	}
}

func fillLargeHeaders(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	headers := obj{"large": strings.Repeat("large ", 10_000), "CC": []string{"nowhere"}}
	old.DeclareQueue("heavy-dead", nil)
	old.DeclareQueue("heavy", `{"lease_ms":3600000,"dead_letter_exchange":"amq.default","dead_letter_routing_key":"heavy-dead"}`)
	for payload := range 3 {
		old.Publish("amq.default", obj{"routing_key": "heavy", "payload": payload, "headers": headers})
	}
	held := old.Take("heavy")
	return func(today apitest.Client) {
		reject := func(tag string, requeue bool) {
			today.Post("queues/heavy/reject", obj{"delivery_tags": []string{tag}, "requeue": requeue}).Has(`{"rejected":1}`)
		}
		reject(held.DeliveryTag, false)
		for _, requeue := range []bool{true, false} {
			got := today.Post("queues/heavy/get", nil).Has(obj{"deliveries": []obj{{"payload": 1, "headers": headers}}})
			reject(got.Text("deliveries.0.delivery_tag"), requeue)
		}
		stripped := obj{"headers": obj{"large": headers["large"], "CC": nil}}
		today.Await("queues/heavy-dead/messages", obj{"items": []obj{stripped, stripped}})
		today.Post("queues/heavy-dead/purge", nil).Has(`{"purged":2}`)
		today.Post("queues/heavy/purge", nil).Has(`{"purged":1}`)
	}
}

func fillDedupKeys(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	const plain = `{"routing_key":"once","payload":1}`
	publishAll := func(c apitest.Client) []*apitest.Response {
		return []*apitest.Response{
			c.Publish("amq.default", `{"routing_key":"once","payload":1,"dedup_key":"field"}`),
			c.With("Idempotency-Key", `bare`).Publish("amq.default", plain),
			c.With("Idempotency-Key", `"quoted"`).Publish("amq.default", plain),
		}
	}
	old.DeclareQueue("once", nil)
	firsts := publishAll(old)
	return func(today apitest.Client) {
		wantPayloads(today, "once", 1, 1, 1)
		// The release did not record a key's queues, so its keys run out their window.
		today.Delete("queues/once").Want(204)
		today.DeclareQueue("once", nil)
		for i, repeat := range publishAll(today) {
			repeat.Has(obj{"duplicate": true, "message_id": firsts[i].Text("message_id")})
		}
	}
}

func fillOutbox(t *testing.T, old apitest.Client, databaseURL string) func(apitest.Client) {
	old.DeclareQueue("full", `{"max_length":1,"overflow":"reject-publish"}`)
	old.Send("full", "in the way")
	cluster.Exec(t, databaseURL, `SELECT warren.publish('amq.default', 'full', '"kept"', options => '{"type":"from SQL"}')`)
	apitest.Eventually(t, "the SQL publish is kept", func() bool {
		return strings.Contains(string(old.Get("/metrics").Body), "\nwarren_outbox_kept_messages 1\n")
	})
	return func(today apitest.Client) {
		const next = `{"wait_ms":45000,"auto_ack":true}`
		today.Post("queues/full/get", next).Has(`{"deliveries":[{"payload":"in the way"}]}`)
		today.Post("queues/full/get", next).Has(`{"deliveries":[{"payload":"kept","type":"from SQL"}]}`)
	}
}

func fillChannel(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	const message = `{"routing_key":"held","payload":1}`
	channel := old.OpenChannel(`{"confirm":true,"prefetch":1,"timeout_ms":3600000}`)
	channel.DeclareQueue("held", `{"lease_ms":3600000}`)
	channel.Publish("amq.default", message).Has(`{"sequence":1}`)
	channel.Take("held")
	return func(today apitest.Client) {
		joined := today.Join(channel.ChannelID())
		joined.Publish("amq.default", message).Has(`{"sequence":2}`)
		joined.Post("queues/held/get", nil).Has(`{"deliveries":[]}`) // its one slot is still taken
		today.Post("channels/"+channel.ChannelID()+"/recover", nil).Has(`{"requeued":1}`)
		joined.Post("queues/held/get", nil).Has(`{"deliveries":[{"delivery_count":2}]}`)
		today.Delete("channels/" + channel.ChannelID()).Want(204)
		today.Await("queues/held", `{"counts":{"ready":2,"unacked":0}}`)
	}
}

func fillLimits(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	old.DeclareQueue("latest", `{"max_length":2}`)
	old.Send("latest", 1, 2)
	old.DeclareQueue("unlimited", nil)
	return func(today apitest.Client) {
		today.Get("queues/latest").Has(`{"overflow":"drop-head"}`)
		today.Send("latest", 3)
		wantPayloads(today, "latest", 2, 3)
		today.Patch("queues/unlimited", `{"max_length":1}`).Has(`{"overflow":"reject-publish"}`)
	}
}

func fillUsers(_ *testing.T, old apitest.Client, _ string) func(apitest.Client) {
	old.DeclareQueue("my-orders", nil)
	old.Put("/v1/users/billing", `{"password":"the old one","tags":["monitoring"]}`).Want(201)
	old.Put("permissions/billing", `{"read":"orders"}`).Want(201)
	token := old.Post("/v1/users/billing/tokens", `{"description":"worker"}`).Want(201).Text("token")
	session := old.Post("/v1/users/billing/tokens", `{"description":"Console session"}`).Want(201).Text("token")
	old.Put("/v1/users/guest", `{"password":"guest"}`).Want(201)
	old.Basic("guest", "guest").Get("/v1/whoami").Want(200)
	return func(today apitest.Client) {
		for _, login := range []apitest.Client{today.Basic("billing", "the old one"), today.Bearer(token), today.Bearer(session)} {
			login.Get("/v1/whoami").Has(`{"name":"billing","tags":["monitoring"]}`)
			login.Post("queues/my-orders/get", nil).Want(200) // a stored pattern keeps its meaning
		}
		today.Put("/v1/users/billing", `{"password":"a new one"}`).Want(200)
		today.Bearer(session).Get("/v1/whoami").Want(401)
		today.Bearer(token).Get("/v1/whoami").Want(200)
		today.Basic("guest", "guest").Get("/v1/whoami").Want(401)
	}
}
