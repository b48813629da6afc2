//go:build compat

package upgrade

import (
	"net/http"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

func startReleased(t *testing.T, database string) (*cluster.Node, apitest.Client) {
	node := cluster.NewNode(t, database)
	node.Program = released(t, "warren")
	node.Start()
	return node, cluster.Admin(t, node.URL()).Unchecked()
}

func TestWhatTheReleaseLeftUnroutedIsRouted(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t).URL()
	node, old := startReleased(t, database)
	old.DeclareQueue("posted", nil)
	old.DeclareQueue("failed", nil)
	old.DeclareQueue("jobs", `{"dead_letter_exchange":"amq.default","dead_letter_routing_key":"failed"}`)
	cluster.Exec(t, database,
		"CREATE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
		"CREATE TRIGGER fail BEFORE DELETE ON warren.dead_letters FOR EACH ROW EXECUTE FUNCTION public.fail()")
	old.Send("jobs", "rejected")
	old.Post("queues/jobs/reject", obj{"delivery_tags": apitest.Tags(old.Take("jobs")), "requeue": false}).Want(200)
	node.Terminate()
	cluster.Exec(t, database, "DROP FUNCTION public.fail CASCADE", `SELECT warren.publish('amq.default', 'posted', '"from SQL"')`)
	if err := cluster.Holds(database, "SELECT EXISTS (TABLE warren.dead_letters) AND EXISTS (TABLE warren.outbox)"); err != nil {
		t.Fatal(err)
	}

	today := cluster.Admin(t, cluster.StartNodes(t, 1, database)[0].URL())
	today.Await("queues/posted/messages", `{"items":[{"payload":"from SQL"}]}`)
	today.Await("queues/failed/messages", `{"items":[{"payload":"rejected","deaths":[{"queue":"jobs","reason":"rejected","count":1}]}]}`)
	today.Get("overview").Has(`{"counts":{"ready":2,"unacked":0,"delayed":0,"dead":0}}`)
}

func TestARoleThatTheReleaseLetPublishMayPublishJSONB(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t).URL()
	node, old := startReleased(t, database)
	old.DeclareQueue("posted", nil)
	node.Terminate()
	cluster.Exec(t, database, "CREATE ROLE shop", "SELECT warren.grant_publish('shop')")

	today := cluster.Admin(t, cluster.StartNodes(t, 1, database)[0].URL())
	cluster.Exec(t, database, `SET SESSION AUTHORIZATION shop; SELECT warren.publish('amq.default', 'posted', jsonb_build_object('id', 7))`)
	today.Await("queues/posted/messages", `{"items":[{"payload":{"id":7}}]}`)
}

// messageRows spells out every row of the tables that a publish, a get or an ack may change.
const messageRows = `SELECT concat_ws(E'\n',
	(SELECT json_agg(r ORDER BY r::text) FROM warren.ready r), (SELECT json_agg(r ORDER BY r::text) FROM warren.leased r),
	(SELECT json_agg(r ORDER BY r::text) FROM warren.delayed r), (SELECT json_agg(r ORDER BY r::text) FROM warren.dead r),
	(SELECT json_agg(r ORDER BY r::text) FROM warren.dead_letters r), (SELECT json_agg(r ORDER BY r::text) FROM warren.bodies r),
	(SELECT json_agg(r ORDER BY r::text) FROM warren.outbox r), (SELECT json_agg(r ORDER BY r::text) FROM warren.dedup_keys r))`

func TestAReleasedNodeLeftRunningWritesNothing(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t).URL()
	_, old := startReleased(t, database)
	old.DeclareQueue("jobs", `{"lease_ms":3600000}`)
	old.Send("jobs", "acked", "held", "ready")
	old.Ack("jobs", old.Take("jobs")) // so that the node has already prepared its statements
	held := old.Take("jobs")

	// Today's node upgrades the database and stops, so that any later change is the released node's.
	node := cluster.StartNodes(t, 1, database)[0]
	node.Terminate()
	cluster.Exec(t, database, `SELECT warren.publish('amq.default', 'jobs', '"from SQL"')`)
	var before, after string
	if err := cluster.Query(database, messageRows, &before); err != nil {
		t.Fatal(err)
	}
	message, tags := obj{"routing_key": "jobs", "payload": 1}, apitest.Tags(held)
	for _, request := range []struct {
		path string
		body obj
	}{
		{"exchanges/amq.default/publish", message},
		{"exchanges/amq.default/publish", obj{"routing_key": "jobs", "payload": 1, "dedup_key": "k", "delay_ms": 3_600_000}},
		{"exchanges/amq.default/publish-batch", obj{"messages": []obj{message, message}}},
		{"queues/jobs/get", obj{}},
		{"queues/jobs/ack", obj{"delivery_tags": tags}},
		{"queues/jobs/reject", obj{"delivery_tags": tags}},
		{"transactions", obj{"ack": []obj{{"queue": "jobs", "delivery_tags": tags}}}},
	} {
		if answer := old.Post(request.path, request.body); answer.Status < http.StatusInternalServerError {
			t.Errorf("%v\nwant the released node to fail", answer)
		}
	}
	if err := cluster.Query(database, messageRows, &after); err != nil || after != before {
		t.Fatalf("the released node changed\n%s\nto\n%s (%v)", before, after, err)
	}

	node.Start()
	today := cluster.Admin(t, node.URL())
	today.Ack("jobs", held)
	today.Await("queues/jobs", `{"published_total":4,"counts":{"ready":2,"unacked":0,"delayed":0,"dead":0}}`)
	wantPayloads(today, "jobs", "ready", "from SQL")
}
