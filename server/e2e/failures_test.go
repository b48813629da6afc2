package e2e

import (
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// failRows makes the next changes of one kind, such as "DELETE ON warren.ready", fail as they would on a full disk.
func (s sqlSession) failRows(change, times string) {
	s.t.Helper()
	// A sequence keeps its count through the rollback.
	s.run(`
		CREATE SEQUENCE public.attempts;
		CREATE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('public.attempts') <= ` + times + ` THEN RAISE disk_full; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER fail AFTER ` + change + ` FOR EACH ROW EXECUTE FUNCTION public.fail()`)
}

const (
	failOnce   = "1"
	failAlways = "'infinity'::float"
)

func TestAGetTellsOfItsAcksWhenItsClaimFails(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	a, b := twoNodes(t, database)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	a.Send("q", 1, 2)
	held := wantReady(t, a, "q", "1 2")
	openSQL(t, database).failRows("INSERT ON warren.leased", failAlways)

	// This get's ack has committed before there is anything to claim.
	get := a.Begin("queues/q/get", obj{"ack": apitest.Tags(held[0]), "wait_ms": 2000})
	b.Await("queues/q", counts(0, 1, 0, 0))
	b.Send("q", 3)
	get.Answer().Want(200).Has(`{"acked":1,"deliveries":[]}`)

	// This one's may fail together with its claim.
	if answer := a.Post("queues/q/get", obj{"ack": apitest.Tags(held[1])}); answer.Status == 200 {
		answer.Has(`{"acked":1,"deliveries":[]}`)
		b.Get("queues/q").Has(counts(1, 0, 0, 0))
	} else {
		answer.Problem(503, "unavailable")
		b.Get("queues/q").Has(counts(1, 1, 0, 0))
	}
}

func TestAPurgeThatChangedNothingIsNotInDoubt(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	c.DeclareQueue("q", nil)
	c.Send("q", 1, 2)
	openSQL(t, database).failRows("DELETE ON warren.ready", failAlways)
	c.Post("queues/q/purge", nil).Problem(503, "unavailable")
	wantTotals(t, c, "q", totals{published: 2, stored: 2})
}

func TestAFailedAutoAckSendsItsMessagesOrReleasesThem(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	c.DeclareQueue("q", obj{"lease_ms": hourMs, "max_deliveries": 1})
	c.Send("q", 1, 2)
	openSQL(t, database).failRows("DELETE ON warren.leased", failOnce)

	const both = `{"deliveries":[{"payload":1,"delivery_count":1},{"payload":2,"delivery_count":1}]}`
	if answer := c.Post("queues/q/get", `{"max_messages":2,"auto_ack":true}`); !answer.Matches(both) {
		answer.Problem(503, "unavailable")
		c.Await("queues/q", counts(2, 0, 0, 0))
		c.Post("queues/q/get", `{"max_messages":2}`).Has(both)
	}
}
