package e2e

import (
	"fmt"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// totals says where a queue's messages are. Stored is the sum of its counts.
type totals struct{ published, stored, acked, rejected, expired, maxlen, purged, deadLettered, moved, deleted int64 }

func totalsOf(q api.Queue) totals {
	return totals{
		published: q.PublishedTotal, stored: q.Counts.Ready + q.Counts.Unacked + q.Counts.Delayed + q.Counts.Dead,
		acked: q.AckedTotal, deadLettered: q.DeadLetteredTotal, moved: q.DiscardedTotal.Moved,
		rejected: q.DiscardedTotal.Rejected, expired: q.DiscardedTotal.Expired,
		maxlen: q.DiscardedTotal.Maxlen, purged: q.DiscardedTotal.Purged, deleted: q.DiscardedTotal.Deleted,
	}
}

func wantTotals(t *testing.T, c apitest.Client, queue string, want totals) {
	t.Helper()
	var got api.Queue
	c.Get(apitest.Queue(queue)).Want(200).Decode(&got)
	wantEqual(t, "the totals of "+queue, fmt.Sprintf("%+v", totalsOf(got)), fmt.Sprintf("%+v", want))
}

func TestEveryKindOfAckIsCounted(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(6)...)
	held := a.Receive("q", `{"max_messages":3}`)
	a.Ack("q", held[0])
	b.Post("transactions", obj{"ack": []obj{settling("q", held[1])}}).Want(200)
	b.Post("queues/q/get", obj{"ack": apitest.Tags(held...), "auto_ack": true}).Has(`{"acked":1,"deliveries":[{}]}`)
	requeue(t, a, "q", a.Take("q"))
	wantTotals(t, a, "q", totals{published: 6, stored: 2, acked: 4})

	wantStreamed(t, a.Consume("q", `{"auto_ack":true}`), "5r 6")
	a.Send("q", 7) // which may be handed straight to the consumer
	b.Await("queues/q", noMessages)
	wantTotals(t, b, "q", totals{published: 7, acked: 7})
}

func TestDiscardedMessagesAreCountedByReason(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", dropping(obj{"max_length": 4}))
	a.Send("q", upTo(7)...)
	wantTotals(t, b, "q", totals{published: 7, stored: 4, maxlen: 3})

	refuse(t, a, "q", a.Receive("q", `{"max_messages":2}`)...)
	wantTotals(t, b, "q", totals{published: 7, stored: 2, maxlen: 3, rejected: 2})

	settle(a, "q", "reject", obj{"park": true}, a.Take("q")).Want(200)
	put(t, a, "q", obj{"payload": 8, "delay_ms": hourMs})
	b.Await("queues/q", counts(1, 0, 1, 1))
	a.Post("queues/q/purge", `{"states":["ready","delayed","dead"]}`).Has(`{"purged":3}`)
	wantTotals(t, b, "q", totals{published: 8, maxlen: 3, rejected: 2, purged: 3})

	for ttl := range 2 {
		put(t, a, "q", obj{"payload": 9, "ttl_ms": ttl})
	}
	b.Await("queues/q", noMessages)
	wantTotals(t, b, "q", totals{published: 10, maxlen: 3, rejected: 2, purged: 3, expired: 2})
}

func TestWhatAQueueNeverTookIsNotCounted(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_length":1}`)
	a.Publish("amq.default", keyed)
	b.Publish("amq.default", keyed).Has(`{"duplicate":true}`)
	offer(b, "q", 2).Problem(429, "queue_full")
	wantTotals(t, a, "q", totals{published: 1, stored: 1})
}

func TestDeadLettersAndRedrivesAreCounted(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", dropping(obj{"max_length": 2, "max_deliveries": 1, "dead_letter_exchange": "amq.fanout"}))
	for _, queue := range []string{"dlq", "audit"} {
		a.DeclareQueue(queue, nil)
		a.Bind("amq.fanout", queue, "")
	}
	a.Send("q", "dropped", "rejected", "exhausted")
	refuse(t, a, "q", a.Take("q"))
	requeue(t, a, "q", a.Take("q"))
	put(t, a, "q", obj{"payload": "expired", "ttl_ms": 1})
	b.Await("queues/dlq", counts(4, 0, 0, 0))
	wantTotals(t, b, "q", totals{published: 4, deadLettered: 4})

	a.Post("queues/dlq/redrive", `{"state":"ready","max_messages":2}`).Has(`{"moved":2}`)
	wantTotals(t, b, "dlq", totals{published: 4, stored: 2, moved: 2})
	wantTotals(t, b, "q", totals{published: 6, stored: 2, deadLettered: 4})
}

func TestAParkedMessageStaysInTheCounts(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"dead_letter_exchange":"missing"}`)
	a.Send("q", 1)
	refuse(t, a, "q", a.Take("q"))
	b.Await("queues/q", counts(0, 0, 0, 1))
	wantTotals(t, b, "q", totals{published: 1, stored: 1})
	a.Post("queues/q/redrive", nil).Has(`{"moved":1}`)
	wantTotals(t, b, "q", totals{published: 2, stored: 1, moved: 1})
}

func TestMetricsShowAQueuesTotals(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t))
	c.DeclareQueue("q", dropping(obj{"max_length": 8}))
	c.Send("q", upTo(13)...)
	c.Ack("q", c.Take("q"))
	refuse(t, c, "q", c.Receive("q", `{"max_messages":3}`)...)
	c.Post("queues/q/purge", nil).Has(`{"purged":4}`)
	for range 2 {
		put(t, c, "q", obj{"payload": 0, "ttl_ms": 1})
	}
	c.Await("queues/q", noMessages)
	declareWithDeadLetters(t, c, "failing", nil)
	c.Send("failing", 1, 2)
	refuse(t, c, "failing", wantReady(t, c, "failing", "1 2")...)
	c.Await("queues/dlq", counts(2, 0, 0, 0))
	c.Post("queues/dlq/redrive", `{"state":"ready","max_messages":1}`).Has(`{"moved":1}`)

	series := warrenSeries(t, c)
	for name, want := range map[string]float64{
		`queue_acked_total{queue="q",vhost="default"}`:                       1,
		`queue_discarded_total{queue="q",reason="expired",vhost="default"}`:  2,
		`queue_discarded_total{queue="q",reason="rejected",vhost="default"}`: 3,
		`queue_discarded_total{queue="q",reason="purged",vhost="default"}`:   4,
		`queue_discarded_total{queue="q",reason="maxlen",vhost="default"}`:   5,
		`queue_dead_lettered_total{queue="failing",vhost="default"}`:         2,
		`queue_discarded_total{queue="dlq",reason="moved",vhost="default"}`:  1,
	} {
		if series[name] != want {
			t.Errorf("%s is %v, want %v", name, series[name], want)
		}
	}
}
