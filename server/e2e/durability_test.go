package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/localpg"
	"github.com/warrenmq/warren/storage/storagetest"
)

func declareDurableAndNot(c apitest.Client) {
	for name, durable := range map[string]bool{"kept": true, "transient": false} {
		c.DeclareQueue(name, obj{"durable": durable, "lease_ms": hourMs})
		c.DeclareExchange(name, obj{"durable": durable, "type": "fanout"})
	}
	for _, exchange := range []string{"kept", "transient"} {
		c.Bind(exchange, "kept", "")
		c.Bind(exchange, "transient", "")
	}
}

func TestWhatSurvivesPostgreSQL(t *testing.T) {
	t.Parallel()
	for name, halt := range map[string]func(*localpg.Server) error{"crash": (*localpg.Server).Crash, "restart": (*localpg.Server).Stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The settings leave a commit that did not wait for the disk in memory, where a crash loses it.
			postgres := storagetest.Private(t, storagetest.WithSetting("wal_writer_delay", "10s"),
				storagetest.WithSetting("synchronous_commit", "off"))
			_, c := ownNode(t, postgres.URL())
			declareDurableAndNot(c)
			c.DeclareQueue("idle", nil)
			stream := c.Consume("idle", nil)
			c.Send("kept", 1, 2)
			c.Ack("kept", c.Take("kept"))
			held := c.Take("kept")
			c.Publish("kept", `{"payload":3,"dedup_key":"k"}`)
			c.Publish("transient", `{"payload":4}`)

			if err := halt(postgres); err != nil {
				t.Fatal(err)
			}
			c.Await("/readyz", `{"code":"unavailable"}`)
			c.Get("/healthz").Want(200)
			c.Await("queues/kept", `{"code":"unavailable"}`)
			if answer := offer(c, "nowhere", 0); answer.Status != 504 {
				answer.Problem(503, "unavailable")
			}
			if err := postgres.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}

			c.Await("/readyz", `{"status":"ok"}`)
			awaitGone(t, c, "queues/transient")
			c.Get("exchanges/transient").Problem(404, "not_found")
			c.Get("bindings").Has(`{"items":[{"source":"kept","destination":"kept"}]}`)
			c.Publish("kept", `{"payload":3,"dedup_key":"k"}`).Has(`{"duplicate":true}`)
			c.Publish("kept", `{"payload":5}`).Has(`{"queue_count":1}`)
			wantReady(t, c, "kept", map[string]string{"crash": "3r 4r 5", "restart": "3 4 5"}[name])
			c.Ack("kept", held)
			c.Send("idle", 6)
			wantStreamed(t, stream, "6")
		})
	}
}

func TestMessagesPublishedAfterACrashAreNotStranded(t *testing.T) {
	t.Parallel()
	postgres := storagetest.Private(t, storagetest.WithSetting("wal_writer_delay", "10s"))
	_, reader := ownNode(t, postgres.URL())
	_, writer := ownNode(t, postgres.URL())
	writer.DeclareQueue("q", `{"lease_ms":1000}`) // the crash may undo acks and keep their leases
	for range 50 {
		put(t, writer, "q", obj{"payload": 0, "persistent": false})
	}
	reader.Receive("q", `{"max_messages":100,"auto_ack":true}`)
	wantReady(t, reader, "q", "")

	// The crash may undo those publishes, so that their positions are issued again.
	if err := postgres.Crash(); err != nil {
		t.Fatal(err)
	}
	if err := postgres.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	apitest.Eventually(t, "the writer publishes again", func() bool {
		return writer.Post(publishPath, keyed).Status == 200
	})
	apitest.Eventually(t, "the reader has emptied the queue", func() bool {
		reader.Post("queues/q/get", `{"max_messages":100,"auto_ack":true}`)
		return writer.Get("queues/q").Matches(noMessages)
	})
}

func TestRestartOfANodeRemovesNothing(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	node, c := ownNode(t, database)
	declareDurableAndNot(c)
	channel := c.OpenChannel(`{"confirm":true}`)
	channel.DeclareQueue("mine", `{"exclusive":true}`)
	channel.Publish("transient", `{"payload":1,"persistent":false}`)
	held := channel.Take("kept")
	stopNode(t, node)

	node, c = ownNode(t, database)
	channel = channel.On(node.URL())
	channel.Publish("transient", `{"payload":2}`).Has(`{"queue_count":2,"sequence":2}`)
	channel.Get("queues/mine").Want(200)
	c.Ack("kept", held)
	wantReady(t, c, "transient", "1 2")
}

func TestMessageHandedOverByACommitInDoubtIsReleased(t *testing.T) {
	t.Parallel()
	postgres := storagetest.Private(t)
	_, c := ownNode(t, postgres.URL())
	sql := openSQL(t, postgres.URL())
	c.DeclareQueue("q", obj{"lease_ms": hourMs, "max_deliveries": 1})
	waiter := c.Begin("queues/q/get", longPoll)
	awaitWaiters(t, c, 1)

	// A commit that waits for a standby has already happened on the primary.
	setStandby := func(name string) {
		sql.run("ALTER SYSTEM SET synchronous_standby_names = '" + name + "'")
		sql.run("SELECT pg_reload_conf()")
	}
	cutWaitingCommitsUntil := func(what string, ended func() bool) {
		apitest.Eventually(t, what, func() bool {
			sql.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
			return ended()
		})
	}
	setStandby("absent")
	var inForce atomic.Bool
	go func(probe sqlSession) {
		for probe.try("SELECT pg_logical_emit_message(true, '', '')") == nil {
			time.Sleep(time.Millisecond)
		}
		inForce.Store(true)
	}(openSQL(t, postgres.URL()))
	cutWaitingCommitsUntil("commits wait for the standby", inForce.Load)

	const message = `{"routing_key":"q","payload":1,"dedup_key":"k"}`
	publish := c.Begin(publishPath, message)
	cutWaitingCommitsUntil("the publish is answered", publish.Answered)
	publish.Answer().Problem(504, "outcome_unknown")
	setStandby("")

	c.Post(publishPath, message).Want(200).Has(`{"duplicate":true}`)
	waiter.Answer().Has(`{"deliveries":[{"payload":1,"delivery_count":1}]}`)
}
