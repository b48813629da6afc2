package e2e

import (
	"math"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestExpiryActsAnywhereInTheQueue(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", nil)
	put(t, a, "q", obj{"payload": 1, "ttl_ms": 60000})
	began := time.Now()
	put(t, a, "q", obj{"payload": 2, "ttl_ms": 1000})
	b.Await("queues/dlq/messages", `{"items":[{"payload":2,"ttl_ms":null,"deaths":[{"queue":"q","reason":"expired"}]}]}`)
	wantElapsed(t, began, time.Second)

	// Once a later message with the same TTL has expired, the first would have expired again.
	put(t, a, "q", obj{"payload": 3, "ttl_ms": 1000})
	awaitReady(t, b, "dlq", "2 3")
	wantReady(t, b, "q", "1")
}

func TestLowerTTLWins(t *testing.T) {
	a, b := cluster(t)
	for queue, ttl := range map[string][2]int{"queue": {50, hourMs}, "message": {hourMs, 50}} {
		a.DeclareQueue(queue, obj{"message_ttl_ms": ttl[0]})
		put(t, a, queue, obj{"payload": 1, "ttl_ms": ttl[1]})
	}
	b.Await("overview", noMessages)
}

func TestExpiredMessageIsNeverDelivered(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", nil)
	database := openSQL(t, sharedCluster.database)
	const ttl = 10 * time.Millisecond
	for i := range 5 {
		put(t, a, "q", obj{"payload": i + 1, "ttl_ms": ttl.Milliseconds()})
		deadline := selectOne[time.Time](database, "SELECT now()").Add(ttl)
		put(t, a, "q", obj{"payload": "live"})
		// The get comes as soon after the deadline as it can, so that upkeep has not yet removed the message.
		apitest.Eventually(t, "the deadline has passed", func() bool {
			return selectOne[bool](database, "SELECT now() > $1", deadline)
		})
		wantOrder(t, either(i, a, b).Receive("q", nil), "live")
	}
	awaitReady(t, b, "dlq", countTo(5))
}

func TestTTLRunsFromWhenAMessageIsFirstReady(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", obj{"message_ttl_ms": 500})
	began := time.Now()
	put(t, a, "q", obj{"payload": 1, "delay_ms": 1000})
	awaitReady(t, b, "dlq", "1")
	wantElapsed(t, began, 1500*time.Millisecond)
}

func TestTTLSparesAnUnackedMessageUntilItReturns(t *testing.T) {
	a, b := cluster(t)
	declareWithDeadLetters(t, a, "q", obj{"message_ttl_ms": 3000})
	a.Send("q", 1, 2, 3)
	held := a.Receive("q", `{"max_messages":2}`)
	awaitReady(t, b, "dlq", "3")
	b.Ack("q", held[0])
	requeue(t, b, "q", held[1])
	wantReady(t, a, "q", "")
	b.Await("queues/dlq/messages", `{"items":[{"payload":2,"deaths":[{"reason":"expired"}]}]}`)
}

// It runs alone, and spares the disk, because a node has only a moment to claim such a message before it expires.
func TestZeroTTLReachesOnlyAWaitingConsumer(t *testing.T) {
	a, b := twoNodes(t, storagetest.URL(t))
	const prefetch = 100
	declareWithDeadLetters(t, a, "q", nil)
	stream := b.Consume("q", obj{"prefetch": prefetch})
	a.Send("q", "marker") // its arrival shows that the consumer is waiting
	b.Ack("q", wantStreamed(t, stream, "marker")...)
	a.Patch("queues/q", obj{"message_ttl_ms": 0}).Want(200)

	a.DeclareQueue("unattended", deadLettersTo("dlq", obj{"message_ttl_ms": 0}))
	a.Send("unattended", "early")
	wantReady(t, a, "unattended", "")
	awaitReady(t, a, "dlq", "early")

	var batch []obj
	for _, payload := range upTo(prefetch) {
		batch = append(batch, obj{"routing_key": "q", "payload": payload, "persistent": false})
	}
	a.Post(batchPath, obj{"messages": batch}).Want(200)
	wantStreamed(t, stream, countTo(prefetch))

	a.Send("q", "surplus") // the consumer is at its prefetch, so it waits no more
	awaitReady(t, a, "dlq", "surplus")
}

func TestNumbersWorkUpToTheirMaximumAndAreRefusedBeyond(t *testing.T) {
	a, _ := cluster(t)
	const yearMs = 365 * 24 * hourMs
	patch := func(c apitest.Client, fields obj) *apitest.Response { return c.Patch("queues/q", fields) }
	redrive := func(c apitest.Client, fields obj) *apitest.Response { return c.Post("queues/q/redrive", fields) }
	open := func(c apitest.Client, fields obj) *apitest.Response { return c.Post("channels", fields) }
	publish := func(c apitest.Client, fields obj) *apitest.Response {
		return c.Post(publishPath, merged(obj{"routing_key": "q", "payload": 1, "dedup_key": "k"}, fields))
	}
	for field, limit := range map[string]struct {
		most    uint64
		request func(apitest.Client, obj) *apitest.Response
		status  int
		ready   string
	}{
		"message_ttl_ms":  {100 * yearMs, patch, 200, "2"},
		"expires_ms":      {100 * yearMs, patch, 200, "2"},
		"max_deliveries":  {math.MaxInt32, patch, 200, "2"},
		"max_length":      {math.MaxInt64, patch, 200, "2"},
		"max_bytes":       {math.MaxInt64, patch, 200, "2"},
		"max_messages":    {math.MaxInt64, redrive, 200, "2"},
		"timeout_ms":      {yearMs, open, 201, "2"},
		"prefetch":        {math.MaxInt32, open, 201, "2"},
		"ttl_ms":          {100 * yearMs, publish, 200, "1 2"},
		"dedup_window_ms": {100 * yearMs, publish, 200, "1 2"},
	} {
		t.Run(field, func(t *testing.T) {
			c := a.For(t).NewVhost()
			c.DeclareQueue("q", nil)
			limit.request(c, obj{field: limit.most + 1}).Invalid(field)
			if limit.most < math.MaxInt64 {
				limit.request(c, obj{field: math.MaxInt64}).Invalid(field)
			}
			answer := limit.request(c, obj{field: limit.most}).Want(limit.status)
			if limit.status == 201 {
				c = c.Join(answer.Text("id"))
			}
			// A sum that overflowed would expire or refuse something here.
			c.Send("q", 2)
			c.Ack("q", wantReady(t, c, "q", limit.ready)...)
			if field == "dedup_window_ms" {
				publish(c, obj{field: limit.most}).Has(`{"duplicate":true}`)
			}
		})
	}
}
