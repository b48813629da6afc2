//go:build compat

package compat

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

var timed = flag.Bool("timed", false, "fail if one vhost's load holds up another for over a second; needs a quiet machine")

const (
	// mostCopies is the most that one request, or the dead letters of one message, may make.
	mostCopies    = 100_000
	mostMemory    = 300 << 20
	longestHoldUp = time.Second
	fanOutBatch   = "exchanges/amq.fanout/publish-batch"
	defaultBatch  = "exchanges/amq.default/publish-batch"
)

type obj = apitest.JSON

// heavy is the vhost that makes a load, on a node and a PostgreSQL of its own.
type heavy struct {
	apitest.Client
	t        *testing.T
	node     *cluster.Node
	database string
}

func startHeavy(t *testing.T, flags ...string) heavy {
	takeTurn(t)
	database := storagetest.Private(t).URL()
	node := cluster.StartNodes(t, 1, database, flags...)[0]
	// Checking this many answers against openapi.yaml would take longer than the loads.
	return heavy{cluster.Admin(t, node.URL()).Unchecked(), t, node, database}
}

// besideANeighbour runs a load while another vhost works, and requires that all of that vhost's requests succeed.
func (h heavy) besideANeighbour(load func()) {
	c := cluster.Admin(h.t, h.node.URL()).NewVhost()
	for _, queue := range []string{"jobs", "lapsing", "dlq"} {
		c.DeclareQueue(queue, nil)
	}
	const short = 100 * time.Millisecond
	c.DeclareQueue("expiring", obj{"message_ttl_ms": short.Milliseconds(), "dead_letter_exchange": "amq.default", "dead_letter_routing_key": "dlq"})
	took := func(request func()) time.Duration {
		began := time.Now()
		request()
		return time.Since(began)
	}
	// Each round returns how long the neighbour was held up.
	rounds := map[string]func() time.Duration{
		"slowest request": func() time.Duration {
			var got *apitest.Response
			return max(took(func() { c.Send("jobs", 1) }),
				took(func() { got = c.Post("queues/jobs/get", nil).Has(`{"deliveries":[{}]}`) }),
				took(func() { c.Ack("jobs", got.Deliveries()...) }))
		},
		"latest lapse": func() time.Duration {
			c.Send("lapsing", 1)
			c.Post("queues/lapsing/get", obj{"lease_ms": short.Milliseconds()}).Has(`{"deliveries":[{}]}`)
			return took(func() { takeAndAck(c, "lapsing") }) - short
		},
		"latest dead letter": func() time.Duration {
			c.Send("expiring", 1)
			return took(func() { takeAndAck(c, "dlq") }) - short
		},
	}
	var running sync.WaitGroup
	var done atomic.Bool
	defer running.Wait()
	defer done.Store(true)
	for what, round := range rounds {
		running.Go(func() {
			worst := round()
			for pace := time.Tick(50 * time.Millisecond); !done.Load(); <-pace {
				worst = max(worst, round())
			}
			h.t.Logf("the neighbour's %s: %v", what, worst.Round(time.Millisecond))
			if *timed && worst > longestHoldUp {
				h.t.Errorf("the neighbour's %s is over %v", what, longestHoldUp)
			}
		})
	}
	h.t.Logf("the load took %v", took(load).Round(time.Millisecond))
}

func takeAndAck(c apitest.Client, queue string) {
	c.Post("queues/"+queue+"/get", `{"wait_ms":45000,"auto_ack":true}`).Has(`{"deliveries":[{}]}`)
}

func queueNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
	}
	return names
}

// declareFanOut binds the new queues q0, q1 and so on to amq.fanout.
func (h heavy) declareFanOut(n int, arguments obj) {
	var queues, bindings []obj
	for _, name := range queueNames(n) {
		queues = append(queues, obj{"name": name, "durable": true, "arguments": arguments})
		bindings = append(bindings, obj{"vhost": "default", "source": "amq.fanout", "destination": name})
	}
	h.Post("/v1/definitions", obj{"queues": queues, "bindings": bindings}).Want(200)
}

func batchOf(n int, message obj) obj { return obj{"messages": slices.Repeat([]obj{message}, n)} }

func holding(ready, unacked int) obj {
	return obj{"counts": obj{"ready": ready, "unacked": unacked, "delayed": 0, "dead": 0}}
}

// largeHeaders have about this size, and PostgreSQL cannot store them in much less.
func largeHeaders(size int) obj {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return obj{"large": text.String()}
}

// await is Await with more patience. It calls each check on every try.
func (h heavy) await(path string, pattern obj, checks ...func()) {
	h.t.Helper()
	cluster.Await(h.t, fmt.Sprint(path, " to show ", pattern), func() error {
		answer := h.Get(path)
		for _, check := range checks {
			check()
		}
		if !answer.Matches(pattern) {
			return errors.New(answer.String())
		}
		return nil
	})
}

func (h heavy) query(sql string, into ...any) {
	h.t.Helper()
	if err := cluster.Query(h.database, sql, into...); err != nil {
		h.t.Fatal(err)
	}
}

// requireTablesUnder counts uncommitted and deleted rows too, since they take room.
func (h heavy) requireTablesUnder(most int64) {
	h.t.Helper()
	var size int64
	h.query("SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relnamespace = 'warren'::regnamespace AND relkind = 'r'", &size)
	if size > most {
		h.t.Fatalf("the tables have grown to %d MiB, want at most %d", size>>20, most>>20)
	}
}

func (h heavy) wantModestMemory(whose string, peak int64) {
	h.t.Helper()
	h.t.Logf("the peak memory of %s: %d MiB", whose, peak>>20)
	if peak > mostMemory {
		h.t.Errorf("the memory of %s passed %d MiB", whose, mostMemory>>20)
	}
}

// peakBackendMemory is the most that any of PostgreSQL's present sessions has had resident.
func (h heavy) peakBackendMemory() (peak int64) {
	var pids []int
	h.query("SELECT array_agg(pid) FROM pg_stat_activity WHERE backend_type = 'client backend'", &pids)
	for _, pid := range pids {
		used, _ := cluster.PeakMemory(pid) // the query's own session has ended by now
		peak = max(peak, used)
	}
	if peak == 0 {
		h.t.Fatal("cannot read the memory of any backend")
	}
	return peak
}

func TestBoundedWorkOfABatchToManyQueues(t *testing.T) {
	t.Parallel()
	for _, queues := range []int{1100, 5000} {
		t.Run(fmt.Sprint(queues), func(t *testing.T) {
			h := startHeavy(t)
			h.declareFanOut(queues, obj{})
			largest := mostCopies / queues
			h.besideANeighbour(func() {
				for _, refused := range []int{1000, largest + 1} {
					h.Post(fanOutBatch, batchOf(refused, obj{"payload": 1})).Problem(413, "too_large")
				}
				h.Post(fanOutBatch, batchOf(largest, obj{"payload": 1})).Want(200)
			})
			h.Get("overview").Has(holding(largest*queues, 0))
			h.wantModestMemory("the node", h.node.PeakMemory())
		})
	}
}

func TestBoundedWorkOfLongCCLists(t *testing.T) {
	const queues = 2000
	h := startHeavy(t)
	h.declareFanOut(queues, obj{})
	message := obj{"routing_key": "q0", "payload": 1, "headers": obj{"CC": queueNames(queues)[1:]}}
	h.besideANeighbour(func() {
		h.Post(defaultBatch, batchOf(1000, message)).Problem(413, "too_large")
		h.Post(defaultBatch, batchOf(mostCopies/queues, message)).Want(200)
	})
	h.Get("overview").Has(holding(mostCopies, 0))
	h.wantModestMemory("the node", h.node.PeakMemory())
	h.requireTablesUnder(128 << 20)
}

func TestBoundedWorkOfLargeDeadLettersToManyQueues(t *testing.T) {
	const letters, queues = 30, 1000
	h := startHeavy(t)
	h.declareFanOut(queues, obj{})
	h.DeclareQueue("failing", `{"dead_letter_exchange":"amq.fanout"}`)
	h.Post(defaultBatch, batchOf(letters, obj{"routing_key": "failing", "payload": 1, "headers": largeHeaders(60_000)})).Want(200)
	tags := apitest.Tags(h.Receive("failing", obj{"max_messages": letters})...)
	h.besideANeighbour(func() {
		h.Post("queues/failing/reject", obj{"delivery_tags": tags, "requeue": false}).Has(obj{"rejected": letters})
		h.await("overview", holding(letters*queues, 0), func() { h.requireTablesUnder(64 << 20) })
	})
	h.Get("queues/failing").Has(obj{"dead_lettered_total": letters})
}

func TestBoundedWorkOfAPurgeOfLargeHeaders(t *testing.T) {
	t.Parallel()
	for _, load := range []struct{ messages, size int }{{5000, 60_000}, {500, 1_000_000}} {
		t.Run(fmt.Sprint(load.messages), func(t *testing.T) {
			h := startHeavy(t, "--max-headers-bytes", "1048576")
			h.DeclareQueue("q", nil)
			perBatch := load.messages / 100
			message := fmt.Sprintf(`{"routing_key":"q","payload":1,"headers":{"large":%q}}`, largeHeaders(load.size)["large"])
			batch := `{"messages":[` + strings.Join(slices.Repeat([]string{message}, perBatch), ",") + `]}`
			apitest.Together(t, 2, func(int) {
				for range load.messages / perBatch / 2 {
					h.Post(defaultBatch, batch).Want(200)
				}
			})
			h.besideANeighbour(func() { h.Post("queues/q/purge", nil).Has(obj{"purged": load.messages}) })
			h.wantModestMemory("a backend", h.peakBackendMemory())
			h.wantModestMemory("the node", h.node.PeakMemory())
			h.Get("queues/q").Has(holding(0, 0))
			cluster.Await(t, "the headers to be deleted", func() error {
				return cluster.Holds(h.database, "SELECT NOT EXISTS (SELECT FROM warren.bodies)")
			})
		})
	}
}

// fill publishes messages in full batches, and asks for each batch's message just before it is sent.
func (h heavy) fill(messages int, message func() obj) {
	const publishers, perBatch = 2, 1000
	apitest.Together(h.t, publishers, func(int) {
		for range messages / perBatch / publishers {
			h.Post(defaultBatch, batchOf(perBatch, message())).Want(200)
		}
	})
}

func TestBoundedWorkOfAMassExpiry(t *testing.T) {
	const messages = 200_000
	h := startHeavy(t)
	h.DeclareQueue("dlq", nil)
	h.DeclareQueue("q", `{"dead_letter_exchange":"amq.default","dead_letter_routing_key":"dlq"}`)
	// On a machine that cannot fill the queue by then, the last messages expire as they arrive.
	deadline := time.Now().Add(5 * time.Second)
	h.fill(messages, func() obj {
		return obj{"routing_key": "q", "payload": 1, "ttl_ms": max(1, time.Until(deadline).Milliseconds())}
	})
	h.besideANeighbour(func() { h.await("queues/dlq", holding(messages, 0)) })
	h.Get("queues/q").Has(holding(0, 0)).Has(obj{"dead_lettered_total": messages})
}

func TestBoundedWorkOfAChannelThatTimesOut(t *testing.T) {
	const leases, perGet = 200_000, 1000
	h := startHeavy(t)
	h.DeclareQueue("q", `{"lease_ms":3600000}`)
	h.fill(leases, func() obj { return obj{"routing_key": "q", "payload": 1} })
	channel := h.OpenChannel(`{"timeout_ms":3000}`)
	apitest.Together(t, 2, func(int) {
		for range leases / perGet / 2 {
			channel.Post("queues/q/get", obj{"max_messages": perGet}).Want(200)
		}
	})
	h.Get("queues/q").Has(holding(0, leases))

	// A publish needs the queue's lock, so these fail if returning the leases holds it for long.
	published := 0
	h.besideANeighbour(func() {
		h.await("queues/q", obj{"counts": obj{"unacked": 0}}, func() {
			h.Send("q", 2)
			published++
		})
	})
	h.Get("queues/q").Has(holding(leases+published, 0))
}

func TestBoundedWorkOfDeadLettersThatMultiply(t *testing.T) {
	h := startHeavy(t)
	h.declareFanOut(12, obj{"x-message-ttl": 1, "x-dead-letter-exchange": "amq.fanout"})
	h.besideANeighbour(func() {
		h.Publish("amq.fanout", `{"payload":1}`)
		cluster.Await(t, "the copies to come to rest", func() error {
			err := cluster.Holds(h.database, `SELECT NOT EXISTS (
				SELECT FROM (SELECT queue_id FROM warren.ready UNION ALL SELECT queue_id FROM warren.dead_letters) moving
				JOIN warren.queues q ON q.id = queue_id WHERE q.name LIKE 'q%')`)
			if made := h.Get("overview").Int("published_total"); made >= mostCopies {
				t.Fatalf("one message has become %d copies", made)
			}
			return err
		})
	})
	if h.Get("overview").Int("counts.dead") == 0 {
		t.Error("no copy was parked")
	}
}

// outboxReads is how often the outbox has been scanned, and how many rows and index entries those scans have read.
const outboxReads = `SELECT seq_scan + idx_scan,
	seq_tup_read + (SELECT sum(idx_tup_read)::bigint FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
	FROM pg_stat_user_tables t WHERE relid = 'warren.outbox'::regclass`

func TestBoundedWorkBehindAnOpenTransaction(t *testing.T) {
	const routed, looks, tries = 20_000, 10, 8
	h := startHeavy(t)
	h.DeclareQueue("q", nil)
	application := storagetest.Connect(t, h.database)
	run := func(sql string) {
		if _, err := application.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	run(`BEGIN; SELECT warren.publish('amq.default', 'q', '"late"')`)
	h.besideANeighbour(func() {
		cluster.Exec(t, h.database, fmt.Sprintf(`SELECT warren.publish('amq.default', 'q', '1') FROM generate_series(1, %d)`, routed))
		h.await("queues/q", holding(routed, 0))
	})

	// Statistics that show an empty table make every index look as good as any other.
	cluster.Exec(t, h.database, `ANALYZE warren.outbox`)
	// A session reports its reads late, so the first tries may still count those of the routing.
	for try := 1; ; try++ {
		var scansBefore, readBefore, scans, read int64
		h.query(outboxReads, &scansBefore, &readBefore)
		cluster.Await(t, "the idle node to look at the outbox", func() error {
			if h.query(outboxReads, &scans, &read); scans < scansBefore+looks {
				return errors.New("it has not")
			}
			return nil
		})
		t.Logf("%d scans of the outbox read %d rows", scans-scansBefore, read-readBefore)
		if read-readBefore < routed/10 {
			break
		}
		if try == tries {
			t.Fatal("an idle node keeps walking over the rows that it has routed")
		}
	}
	run("COMMIT")
	h.await("queues/q", holding(routed+1, 0))
}

func TestBoundedWorkOfVhostsThatComeAndGo(t *testing.T) {
	const vhosts, lasting = 200, 2
	h := startHeavy(t)
	other := cluster.StartNodes(t, 1, h.database)[0].URL()
	tables := func() (count int) {
		_, rest, _ := strings.Cut(string(h.On(other).Get("/metrics").Body), "\nwarren_routing_tables ")
		if _, err := fmt.Sscan(rest, &count); err != nil {
			t.Fatalf("cannot read warren_routing_tables: %v", err)
		}
		return count
	}
	h.besideANeighbour(func() {
		for range vhosts {
			c := h.NewVhost()
			c.On(other).Publish("amq.fanout", `{"payload":1}`)
			h.Delete("/v1/vhosts/" + c.Vhost()).Want(204)
		}
		cluster.Await(t, "the other node to forget the vhosts", func() error {
			if kept := tables(); kept > lasting {
				return fmt.Errorf("it keeps %d routing tables", kept)
			}
			return nil
		})
	})
}
