//go:build compat

package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestASchemaMovedByLogicalReplicationLosesNothing(t *testing.T) {
	takeTurn(t)
	source := storagetest.Private(t, storagetest.WithTCP(), storagetest.WithSetting("wal_level", "logical"))
	target := storagetest.Private(t)
	node := cluster.StartNodes(t, 1, source.URL())[0]
	admin := cluster.Admin(t, node.URL())
	admin.DeclareQueue("jobs", `{"retain_ms":3600000}`)
	large := func(n int) string { return strings.Repeat(fmt.Sprint(n), 5000) }
	admin.Send("jobs", large(1))

	// The steps of docs/production/operations.md.
	dump := filepath.Join(t.TempDir(), "schema.dump")
	cluster.Run(t, filepath.Join(source.BinDir(), "pg_dump"), "--format=custom", "--schema-only", "--schema=warren", "--file", dump, source.URL())
	cluster.Run(t, filepath.Join(source.BinDir(), "pg_restore"), "--no-owner", "--dbname", target.URL(), dump)
	cluster.Exec(t, source.URL(), "CREATE PUBLICATION warren FOR TABLES IN SCHEMA warren")
	cluster.Exec(t, target.URL(), "CREATE SUBSCRIPTION warren CONNECTION '"+source.URL()+"' PUBLICATION warren")
	cluster.Await(t, "the first copy", func() error {
		return cluster.Holds(target.URL(), "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
	})

	admin.Ack("jobs", admin.Take("jobs"))
	admin.Send("jobs", large(2))
	admin.DeclareQueue("gone", nil)
	const keyed = `{"routing_key":"gone","payload":1,"dedup_key":"k"}`
	admin.Publish("amq.default", keyed).Want(200)
	admin.Delete("queues/gone").Want(204)
	node.Terminate()
	cluster.Exec(t, source.URL(), `SELECT warren.publish('amq.default', 'jobs', '3')`)
	cluster.Await(t, "the last change", func() error { return cluster.Holds(target.URL(), "SELECT EXISTS (SELECT FROM warren.outbox)") })
	cluster.Exec(t, target.URL(), "DROP SUBSCRIPTION warren", `SELECT warren.publish('amq.default', 'jobs', '4')`)

	moved := cluster.Admin(t, cluster.StartNodes(t, 1, target.URL())[0].URL())
	moved.Await("queues/jobs", `{"counts":{"ready":3,"done":1}}`)
	moved.Bind("amq.direct", "jobs", "k")
	moved.Publish("amq.direct", apitest.JSON{"routing_key": "k", "payload": large(5)}).Has(`{"queue_count":1}`)
	moved.Post("queues/jobs/get", `{"max_messages":10}`).Has(apitest.JSON{"deliveries": []apitest.JSON{
		{"payload": large(2), "redelivered": true}, {"payload": 3}, {"payload": 4}, {"payload": large(5)},
	}})
	for _, queue := range []string{"a", "b", "gone"} {
		moved.DeclareQueue(queue, nil).Has(`{"counts":{"ready":0,"unacked":0}}`)
	}
	moved.Publish("amq.default", keyed).Has(`{"duplicate":false}`)
	moved.NewVhost().Get("queues").Has(`{"items":[]}`)
	moved.Put("/v1/users/new", nil).Want(201)
}

func TestADumpRestoredOnTheSameServerStartsAfresh(t *testing.T) {
	takeTurn(t)
	server := storagetest.Private(t)
	node := cluster.StartNodes(t, 1, server.URL())[0]
	admin := cluster.Admin(t, node.URL())
	admin.DeclareQueue("transient", `{"durable":false}`)
	admin.DeclareQueue("jobs", nil)
	admin.Send("jobs", 1)
	dump := filepath.Join(t.TempDir(), "warren.dump")
	cluster.Run(t, filepath.Join(server.BinDir(), "pg_dump"), "--format=custom", "--schema=warren", "--file", dump, server.URL())
	admin.Ack("jobs", admin.Take("jobs"))
	node.Terminate()

	cluster.Exec(t, server.URL(), "DROP SCHEMA warren CASCADE")
	cluster.Run(t, filepath.Join(server.BinDir(), "pg_restore"), "--single-transaction", "--no-owner", "--dbname", server.URL(), dump)
	node.Start()
	admin.Get("queues/transient").Problem(404, "not_found")
	admin.Post("queues/jobs/get", nil).Has(`{"deliveries":[{"payload":1,"redelivered":true}]}`)
}
