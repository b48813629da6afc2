package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// lockQueue holds a queue's lock, as a stalled node would, until the session rolls back.
func (s sqlSession) lockQueue(name string) {
	s.t.Helper()
	s.run("BEGIN")
	selectOne[int](s, `SELECT 1 FROM warren.locks WHERE subject_id = (SELECT id FROM warren.queues WHERE name = $1) FOR NO KEY UPDATE`, name)
}

func allAnswered(requests []*apitest.Pending) bool {
	return !slices.ContainsFunc(requests, func(p *apitest.Pending) bool { return !p.Answered() })
}

func TestALockedQueueFailsNoRequestForAnother(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	c.DeclareQueue("locked", nil)
	c.DeclareQueue("free", nil)
	c.Send("locked", 1, 2, 3)
	sql := openSQL(t, database)
	sql.lockQueue("locked")

	// A new publish to the locked queue goes with each of the first rounds, so that the node may merge the two.
	var stuck []*apitest.Pending
	apitest.Eventually(t, "the publishes to the locked queue give up", func() bool {
		if len(stuck) < 8 {
			stuck = append(stuck, c.Begin(publishPath, `{"routing_key":"locked","payload":0}`))
		}
		c.Send("free", 1)
		requeue(t, c, "free", c.Take("free"))
		c.Ack("free", c.Take("free"))
		if len(stuck) <= 2 {
			c.Ack("locked", c.Take("locked"))
		}
		return len(stuck) == 8 && allAnswered(stuck)
	})
	for _, publish := range stuck {
		publish.Answer().Problem(503, "unavailable")
	}
	sql.run("ROLLBACK")
	c.Send("locked", 4)
	wantReady(t, c, "locked", "3 4")
}

func TestAStuckVhostTakesAtMostHalfOfTheConnections(t *testing.T) {
	t.Parallel()
	const connections = 4
	database := storagetest.URL(t)
	_, hog := ownNode(t, database, func(config *server.Config) { config.DatabaseConnections = connections })
	acks := map[string]obj{}
	for i := range 2 * connections {
		queue := fmt.Sprint("hog", i)
		hog.DeclareQueue(queue, nil)
		hog.Send(queue, 1, 2)
		acks[queue] = obj{"delivery_tags": apitest.Tags(hog.Take(queue))}
	}
	neighbour := hog.NewVhost()
	neighbour.DeclareQueue("q", nil)

	sql := openSQL(t, database)
	// Each of the hog's connections notes how many are stuck with it, in a sequence, which no rollback undoes.
	sql.run(`
		CREATE SEQUENCE public.most_stuck;
		CREATE VIEW public.stuck AS SELECT count(*) FROM pg_locks
			WHERE NOT granted AND pid IN (SELECT pid FROM pg_stat_activity WHERE datname = current_database());
		CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF EXISTS (SELECT FROM warren.queues WHERE id IN (NEW.queue_id, OLD.queue_id) AND name LIKE 'hog%')
				AND NOT pg_try_advisory_xact_lock_shared(1)
			THEN
				PERFORM setval('public.most_stuck', greatest(last_value, count + 1)) FROM public.most_stuck, public.stuck;
				PERFORM pg_advisory_xact_lock_shared(1);
			END IF;
			RETURN NULL;
		END $$`)
	for _, table := range []string{"warren.ready", "warren.leased"} {
		sql.run(`CREATE TRIGGER stall AFTER INSERT OR DELETE ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION public.stall()`)
	}
	sql.run(`SELECT pg_advisory_lock(1)`)

	var requests []*apitest.Pending
	for queue, ack := range acks {
		requests = append(requests, hog.Begin(publishPath, obj{"routing_key": queue, "payload": 3}),
			hog.Begin("queues/"+queue+"/ack", ack), hog.Begin("queues/"+queue+"/get", nil))
		apitest.Eventually(t, "the vhost is stuck", func() bool { return selectOne[int](sql, `TABLE public.stuck`) > 0 })
		neighbour.Send("q", 1)
		neighbour.Ack("q", neighbour.Take("q"))
		if n := selectOne[int](sql, `SELECT greatest(last_value, count) FROM public.most_stuck, public.stuck`); n > connections/2 {
			t.Fatalf("one vhost held %d of the %d connections", n, connections)
		}
	}
	sql.run(`SELECT pg_advisory_unlock(1)`)
	for _, request := range requests {
		if answer := request.Answer(); answer.Status != 200 {
			answer.Problem(503, "unavailable")
		}
	}
}

func TestTagsTellNothingOfOtherVhosts(t *testing.T) {
	a, b := cluster(t)
	other := b.NewVhost()
	a.DeclareQueue("q", nil)
	other.DeclareQueue("q", nil)
	for position := 1; position <= 3; position++ {
		other.Send("q", upTo(20)...)
		theirs := other.Take("q").DeliveryTag
		either(position, a, b).Send("q", position)
		ours := a.Take("q").DeliveryTag
		if want := fmt.Sprintf("^%016x[0-9a-f]{16}$", position); !regexp.MustCompile(want).MatchString(ours) {
			t.Fatalf("got the tag %s, want %s", ours, want)
		}
		// The two tags name the same position, and must not stand for each other.
		a.Post("queues/q/get", obj{"ack": []string{theirs}}).Has(obj{"acked": 0, "lost": []string{theirs}})
	}
	a.Get("queues/q").Has(counts(0, 3, 0, 0))
	other.Get("queues/q").Has(counts(57, 3, 0, 0))
}

func TestCursorsTellNothingOfOtherVhosts(t *testing.T) {
	a, _ := cluster(t)
	cursors := func(c apitest.Client) (cursors []string) {
		c.DeclareQueue("q", obj{"lease_ms": hourMs})
		c.Send("q", upTo(8)...)
		held := c.Receive("q", `{"max_messages":6}`)
		settle(c, "q", "reject", obj{"park": true}, held[:2]...).Want(200)
		settle(c, "q", "reject", obj{"delay_ms": hourMs}, held[2:4]...).Want(200)
		c.Await("queues/q", counts(2, 2, 2, 2))
		for _, state := range []string{"ready", "unacked", "delayed", "dead"} {
			cursors = append(cursors, c.Get("queues/q/messages?limit=1&state="+state).Text("next_cursor"))
		}
		return cursors
	}
	first := cursors(a)
	wantList(t, "the cursors after the same requests in a later vhost", cursors(a.NewVhost()), first...)
}

func TestAnotherNodeForgetsTheRoutesOfADeletedVhost(t *testing.T) {
	t.Parallel()
	a, b := twoNodes(t, storagetest.URL(t))
	tables := func() float64 { return metricSum(t, b, "warren_routing_tables") }
	b.Publish("amq.fanout", `{"payload":1}`)
	before, doomed := tables(), a.NewVhost().Vhost()
	b.In(doomed).Publish("amq.fanout", `{"payload":1}`)
	wantEqual(t, "routing tables", tables(), before+1)
	a.Delete("/v1/vhosts/" + doomed).Want(204)
	apitest.Eventually(t, "the other node forgets the table", func() bool { return tables() <= before })
}
