//go:build compat

package compat

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestADumpRestoresMessagesInEveryState(t *testing.T) {
	takeTurn(t)
	const keyed = `{"routing_key":"new","payload":"first","dedup_key":"once"}`
	large := strings.Repeat("large ", 20_000)
	original, replacement := storagetest.Private(t), storagetest.Private(t)
	node := cluster.StartNodes(t, 1, original.URL())[0]
	admin := cluster.Admin(t, node.URL())
	token := admin.Post("/v1/users/admin/tokens", nil).Want(201).Text("token")

	admin.DeclareQueue("jobs", `{"lease_ms":600000,"max_deliveries":1}`)
	admin.Bind("amq.direct", "jobs", "new")
	admin.Send("jobs", "acked", "parked", "unacked")
	admin.Ack("jobs", admin.Take("jobs"))
	admin.Post("queues/jobs/reject", apitest.JSON{"delivery_tags": apitest.Tags(admin.Take("jobs"))}).Want(200)
	unacked := admin.Take("jobs")
	admin.Publish("amq.direct", keyed).Want(200)
	admin.Send("jobs", large)
	admin.Publish("amq.direct", `{"routing_key":"new","payload":"delayed","delay_ms":3600000}`).Want(200)
	admin.DeclareQueue("full", `{"max_length":1,"overflow":"reject-publish"}`)
	admin.Send("full", "in the way")
	cluster.Exec(t, original.URL(), `SELECT warren.publish('amq.default', 'full', '"in the outbox"')`)
	admin.DeclareQueue("transient", `{"durable":false}`)
	const counts = `{"counts":{"ready":2,"unacked":1,"delayed":1,"dead":1}}`
	admin.Await("queues/jobs", counts)

	// The commands of docs/production/operations.md, with the node still running.
	dump := filepath.Join(t.TempDir(), "warren.dump")
	cluster.Run(t, filepath.Join(original.BinDir(), "pg_dump"), "--format=custom", "--schema=warren", "--file", dump, original.URL())
	cluster.Run(t, filepath.Join(original.BinDir(), "pg_restore"), "--single-transaction", "--no-owner", "--dbname", replacement.URL(), dump)
	node.Kill()

	restored := apitest.New(t, cluster.StartNodes(t, 1, replacement.URL())[0].URL()).Bearer(token)
	restored.Get("queues/jobs").Has(counts)
	restored.Await("queues/transient", `{"code":"not_found"}`)
	restored.Ack("jobs", unacked)
	restored.Get("queues/jobs/messages?state=delayed").Has(`{"items":[{"payload":"delayed"}]}`)
	restored.Publish("amq.direct", keyed).Has(`{"duplicate":true}`)
	restored.Publish("amq.direct", `{"routing_key":"new","payload":"after"}`).Has(`{"queue_count":1}`)
	restored.Post("queues/jobs/get", `{"max_messages":10}`).Has(apitest.JSON{"deliveries": []apitest.JSON{
		{"payload": "first"}, {"payload": large}, {"payload": "after"},
	}})
	restored.Post("queues/jobs/redrive", nil).Has(`{"moved":1}`)
	restored.Post("queues/jobs/get", nil).Has(`{"deliveries":[{"payload":"parked"}]}`)
	for _, payload := range []string{"in the way", "in the outbox"} {
		restored.Post("queues/full/get", `{"wait_ms":45000,"auto_ack":true}`).Has(apitest.JSON{"deliveries": []apitest.JSON{{"payload": payload}}})
	}
}
