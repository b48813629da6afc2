package engine

import (
	"context"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

func TestALargeBodyIsStoredOnceAndGoesWithItsLastCopy(t *testing.T) {
	r := newRig(t)
	acked, purged := r.declare("acked", model.QueueSettings{}), r.declare("purged", model.QueueSettings{})
	r.declare("deleted", model.QueueSettings{})
	check(t, r.publish(entry("big", 1<<20, "acked", "purged", "deleted")))
	r.want(1<<20, `SELECT sum(length(body)) FROM warren.bodies`)

	deliveries, err := r.take(acked, 1)
	check(t, err)
	if len(deliveries[0].Body) != 1<<20 {
		t.Errorf("the body has %d bytes", len(deliveries[0].Body))
	}
	r.ack(deliveries)
	_, err = r.Purge(ctx, vhost, model.QueueRef{ID: purged.ID}, []model.State{model.Ready})
	check(t, err)
	r.want(1, `SELECT copies FROM warren.bodies`)

	_, err = r.catalog.DeleteQueue(ctx, "default", "deleted", func(model.Queue) error { return nil })
	check(t, err)
	r.reap()
	r.want(0, `SELECT count(*) FROM warren.bodies`)
}

func TestAClaimStaysWithinItsRoom(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{})
	message := entry("a", 3000, "q")
	message.Message.Headers, message.Message.LastError = []byte(`{"a":1}`), new("why")
	check(t, r.publish(message, message, message, message))
	weight := int64(message.Message.Weight())
	r.want(weight, `SELECT max((message).weight) FROM warren.ready`)

	for _, c := range []struct {
		room Room
		want int
	}{{Room{weight - 1, false}, 0}, {Room{1, true}, 1}, {Room{2 * weight, false}, 2}} {
		r.room = c.room
		answer, err := r.claim(queue, 9)
		check(t, err)
		if len(answer.Shares[0].Deliveries) != c.want || !answer.Cramped || answer.Drained {
			t.Errorf("with %+v it took %d, cramped %v, drained %v", c.room, len(answer.Shares[0].Deliveries), answer.Cramped, answer.Drained)
		}
	}
	r.checkBooks()
}

func TestARefusedPublishLeavesNoBody(t *testing.T) {
	r := newRig(t)
	r.declare("q", model.QueueSettings{MaxLength: new(int64(1))})
	if err := r.publish(entry("a", 5000, "q"), entry("b", 5000, "q")); model.CodeOf(err) != model.TooLarge {
		t.Fatalf("got %v", err)
	}
	check(t, r.publish(entry("c", 5000, "missing", "q")))
	r.want(1, `SELECT sum(copies) FROM warren.bodies`)
}

func TestMessagesWithHugeRowsArePurgedInSeveralSteps(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{})
	check(t, r.publish(slices.Repeat([]rules.Entry{entry("a", 1, "q")}, 5)...))
	// As schema version 6 stored large headers.
	r.exec(r.sql, `UPDATE warren.ready SET message.headers = repeat(' ', $1)`, rules.MostReadBytes/3)
	before := r.number(`SELECT sum(writes) FROM warren.counters`)
	purged, err := r.Purge(ctx, vhost, model.QueueRef{ID: queue.ID}, []model.State{model.Ready})
	if check(t, err); purged != 5 {
		t.Errorf("it purged %d", purged)
	}
	r.want(before+3, `SELECT sum(writes) FROM warren.counters`)
	r.checkBooks()
}

func TestAWaitForOneQueuesRowFailsNoOtherQueue(t *testing.T) {
	r := newRig(t)
	stuck := r.declare("stuck", model.QueueSettings{})
	r.declare("free", model.QueueSettings{})
	check(t, r.publish(entry("a", 1, "stuck")))
	deliveries, err := r.take(stuck, 1)
	check(t, err)
	r.exec(r.connect(), `BEGIN; SELECT FROM warren.leased FOR UPDATE`)
	acked := make(chan error)
	go func() {
		_, err := r.Do(vhost, rules.Ack(model.LeasesOf(deliveries)))
		acked <- err
	}()
	persistent := entry("b", 1, "free")
	persistent.Message.Persistent = true // so that it shares the ack's lane
	for {
		select {
		case err := <-acked:
			if model.CodeOf(err) != model.Unavailable {
				t.Errorf("the ack got %v", err)
			}
			return
		default:
			check(t, r.publish(persistent))
		}
	}
}

func TestAClaimInDoubtIsReleased(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{})
	check(t, r.publish(entry("held", 1, "q"), entry("a", 1, "q"), entry("b", 1, "q")))
	_, err := r.take(queue, 1)
	check(t, err)

	// The commit lingers until the driver, whose connection is cut, cancels it. It then succeeds.
	r.exec(r.sql, `
		CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN PERFORM pg_sleep(1); RETURN NULL; EXCEPTION WHEN query_canceled THEN RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON warren.leased INITIALLY DEFERRED
			FOR EACH ROW WHEN ((NEW.message).id = 'a') EXECUTE FUNCTION linger()`)
	var cut func() error
	check(t, r.db.Query(ctx, func(_ context.Context, conn *pgx.Conn) error { // the pool gives out the connection that was used last
		cut = conn.PgConn().Conn().Close
		return nil
	}))
	failure := make(chan error)
	go func() {
		_, err := r.take(queue, 2)
		failure <- err
	}()
	eventually(t, "the claim commits", func() bool {
		return r.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`) > 0
	})
	check(t, cut())
	if err := <-failure; model.CodeOf(err) != model.Unavailable {
		t.Fatalf("the claim ended with %v", err)
	}
	eventually(t, "the claim has committed", func() bool { return r.number(`SELECT count(*) FROM warren.leased`) == 3 })
	r.exec(r.sql, `DROP TRIGGER linger ON warren.leased`)

	r.ReleaseLater(vhost, []model.Lease{model.Place{QueueID: queue.ID, Position: 1}.Lease()}) // one that did not commit
	check(t, r.ReleaseDoubtful())
	r.want(2, `SELECT count(*) FROM warren.ready WHERE deliveries = 0`)
	again, err := r.take(queue, 9)
	check(t, err)
	if len(again) != 2 || again[0].ID != "a" || again[0].Redelivered {
		t.Errorf("got %+v", again)
	}
	r.checkBooks()
}

func TestAFrozenSessionIsEnded(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{})
	frozen, application := r.connect(), r.connect()
	r.exec(frozen, `SET application_name = 'warren'`)
	r.exec(frozen, `BEGIN`)
	r.exec(frozen, `SELECT warren.lock(ARRAY[$1::bigint])`, queue.ID)
	r.exec(application, `BEGIN; SELECT 1`)
	if err := r.publish(entry("a", 1, "q")); model.CodeOf(err) != model.Unavailable {
		t.Errorf("a publish behind the lock got %v", err)
	}
	eventually(t, "the session is ended", func() bool {
		ended, err := r.db.EndFrozenSessions(ctx)
		return err == nil && ended > 0
	})
	check(t, r.publish(entry("b", 1, "q")))
	r.exec(application, `COMMIT`)
	r.want(1, `SELECT count(*) FROM warren.ready`)
}
