package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// mostCopies is the most that one request, or the dead letters of one message, may make.
const mostCopies = 100_000

func numberedNames(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// declareFanOut binds the new queues q0, q1 and so on to amq.fanout in the default vhost.
func declareFanOut(c apitest.Client, n int, arguments obj) {
	var queues, bindings []obj
	for _, name := range numberedNames("q", n) {
		queues = append(queues, obj{"name": name, "durable": true, "arguments": arguments})
		bindings = append(bindings, obj{"source": "amq.fanout", "destination": name})
	}
	c.Post("/v1/definitions", obj{"queues": queues, "bindings": bindings}).Want(200)
}

func TestARequestForTooManyCopiesIsRefusedWhole(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) { config.MaxHeadersBytes = 2 << 20 })
	declareFanOut(c, mostCopies/1000+1, obj{})
	c.Send("q0", 1)
	ack := []obj{settling("q0", c.Take("q0"))}
	naming := func(keys int) obj {
		return obj{"routing_key": "q1", "payload": 1, "headers": obj{"CC": numberedNames("c", keys/2), "BCC": numberedNames("b", keys/2)}}
	}
	wantRefused := func(path string, body obj) {
		t.Helper()
		answer := c.Post(path, body).Problem(413, "too_large")
		if !strings.Contains(strings.ToLower(answer.Text("detail")), "split") {
			t.Fatalf("%v\nwant a detail that says to split the request", answer)
		}
		c.Get("overview").Has(counts(0, 1, 0, 0)).Has(`{"published_total":1}`)
	}
	wantRefused(publishPath, naming(mostCopies+2))
	for exchange, message := range map[string]obj{"amq.fanout": {"payload": 1}, "amq.default": naming(mostCopies/1000 + 2)} {
		wantRefused("exchanges/"+exchange+"/publish-batch", obj{"messages": slices.Repeat([]obj{message}, 1000)})
		wantRefused("transactions", obj{"ack": ack, "publish": slices.Repeat([]obj{merged(message, obj{"exchange": exchange})}, 1000)})
	}
}

// incompressible is text of about this size that PostgreSQL cannot store in much less.
func incompressible(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestLargeHeadersAreStoredOnceForAFanOut(t *testing.T) {
	t.Parallel()
	const queues, size = 100, 60_000
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	sql := openSQL(t, database)
	declareFanOut(c, queues, obj{})
	message := obj{"payload": 1, "headers": obj{"large": incompressible(size)}}
	c.Publish("amq.fanout", message).Has(obj{"queue_count": queues})
	if stored := selectOne[int](sql, `SELECT pg_table_size('warren.ready') + pg_table_size('warren.bodies')`); stored > queues*size/10 {
		t.Fatalf("%d copies with %d bytes of headers take %d bytes", queues, size, stored)
	}

	// The last copy keeps the headers, however the others leave.
	c.Ack("q0", c.Take("q0"))
	refuse(t, c, "q1", c.Take("q1"))
	c.Post("queues/q2/purge", nil).Has(`{"purged":1}`)
	for _, queue := range numberedNames("q", queues)[4:] {
		c.Delete("queues/" + queue).Want(204)
	}
	sql.awaitNoRows("warren.ready WHERE queue_id NOT IN (SELECT id FROM warren.queues)")
	c.Post("queues/q3/get", `{"auto_ack":true}`).Has(obj{"deliveries": []obj{message}})
	sql.awaitNoRows("warren.bodies")
}

func TestLargeHeadersSurviveEveryMove(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	c.DeclareQueue("dlq", nil)
	c.Bind("amq.direct", "dlq", "k")
	c.DeclareQueue("keeps", `{"dead_letter_exchange":"amq.direct"}`)
	c.DeclareQueue("strips", deadLettersTo("dlq", nil))
	c.Bind("amq.fanout", "keeps", "")
	c.Bind("amq.fanout", "strips", "")

	for _, payload := range []string{"small", incompressible(20_000)} {
		headers := obj{"large": incompressible(2000), "CC": []string{"cc"}, "n": 1}
		c.Publish("amq.fanout", obj{"routing_key": "k", "payload": payload, "headers": merged(headers, obj{"BCC": []string{"bcc"}})})
		want := obj{"payload": payload, "headers": merged(headers, obj{"BCC": nil})}
		peekAndTake := func(queue string, want obj) []api.Delivery {
			t.Helper()
			c.Await("queues/"+queue+"/messages", obj{"items": []obj{want}})
			return c.Post("queues/"+queue+"/get", nil).Has(obj{"deliveries": []obj{want}}).Deliveries()
		}
		// The copy that loses its CC goes first, to show that the other copy does not.
		for _, queue := range []string{"strips", "keeps"} {
			requeue(t, c, queue, peekAndTake(queue, want)...)
			settle(c, queue, "reject", obj{"delay_ms": 1}, peekAndTake(queue, want)...).Want(200)
			refuse(t, c, queue, peekAndTake(queue, want)...)
			dead := want
			if queue == "strips" {
				dead = merged(want, obj{"headers": merged(headers, obj{"CC": nil, "BCC": nil})})
			}
			settle(c, "dlq", "reject", obj{"park": true}, peekAndTake("dlq", dead)...).Want(200)
			c.Await("queues/dlq/messages?state=dead", obj{"items": []obj{dead}})
			c.Post("queues/dlq/redrive", nil).Has(`{"moved":1}`)
			c.Post("queues/dlq/redrive", `{"state":"ready"}`).Has(`{"moved":1}`)
			c.Ack(queue, peekAndTake(queue, dead)...)
		}
	}
	openSQL(t, database).awaitNoRows("warren.bodies")
}

func TestSQLPublishObeysTheSizeLimitsOfTheLastNodeToStart(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	sql := openSQL(t, database)
	publish := func(payloadBytes, headersBytes int64) error {
		return sql.try(`SELECT warren.publish('amq.default', 'q', to_json(repeat('x', $1)),
			options => json_build_object('headers', json_build_object('h', repeat('x', $2))))`, payloadBytes, headersBytes)
	}
	const punctuation = 16
	defaults := server.Defaults()
	for round, limits := range []struct{ payload, headers int64 }{
		{1000, 500}, {defaults.MaxPayloadBytes + 1000, 4 * defaults.MaxHeadersBytes},
	} {
		_, c := ownNode(t, database, func(config *server.Config) {
			config.MaxPayloadBytes, config.MaxHeadersBytes = limits.payload, limits.headers
		})
		c.Put("queues/q", nil)
		for what, err := range map[string]error{"payload": publish(limits.payload+1, 0), "headers": publish(0, limits.headers)} {
			if refusal := new(pgconn.PgError); !errors.As(err, &refusal) || refusal.Code != "22023" {
				t.Fatalf("with the limits %+v and too large a %s: got %v, want SQLSTATE 22023", limits, what, err)
			}
		}
		if err := publish(limits.payload-punctuation, limits.headers-punctuation); err != nil {
			t.Fatalf("just within the limits %+v: %v", limits, err)
		}
		c.Await("queues/q", counts(round+1, 0, 0, 0))
	}
}
