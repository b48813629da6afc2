package e2e

import (
	"strings"
	"testing"
	"time"
)

func retained(n int) obj { return obj{"counts": obj{"done": n}} }

func TestEachWayOfLeavingIsRetainedWithItsOutcome(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", dropping(obj{"retain_ms": hourMs, "max_length": 1}))
	a.DeclareQueue("other", nil)
	send := func(outcome string) { put(t, a, "q", obj{"payload": outcome, "message_id": outcome}) }
	began := time.Now()
	send("acked")
	a.Ack("q", a.Take("q"))
	send("acked")
	a.Receive("q", `{"auto_ack":true}`)
	send("acked")
	a.Post("transactions", obj{"ack": []obj{settling("q", a.Take("q"))}}).Want(200)
	send("rejected")
	settle(a, "q", "reject", obj{"requeue": false, "reason": "bad"}, a.Take("q")).Want(200)
	put(t, a, "q", obj{"payload": "expired", "message_id": "expired", "ttl_ms": 1})
	a.Await("queues/q", retained(5))
	send("maxlen")
	send("purged")
	a.Post("queues/q/purge", nil).Has(`{"purged":1}`)
	send("deleted")
	act(a, "delete", obj{"filter": fromQ}).Has(`{"deleted":1}`)
	send("moved")
	act(a, "move", obj{"filter": fromQ, "destination": "other"}).Has(`{"moved":1}`)
	a.Patch("queues/q", obj{"max_deliveries": 1, "dead_letter_exchange": "amq.default", "dead_letter_routing_key": "other"}).Want(200)
	send("delivery_limit")
	requeue(t, a, "q", a.Take("q"))
	a.Await("queues/q", retained(10))

	history := b.Get("queues/q/messages?state=done")
	wantList(t, "the outcomes", history.Each("items", "outcome"), history.Each("items", "message_id")...)
	wantEqual(t, "the last error", history.Text("items.3.last_error"), "bad")
	if finished := timeAt(t, history, "items.0.finished_at"); finished.Before(began) || finished.After(time.Now()) {
		t.Errorf("it finished at %v", finished)
	}
	b.Get("overview").Has(retained(10))

	a.DeclareQueue("again", nil)
	act(b, "replay", `{"destination":"again"}`).Has(`{"replayed":5,"skipped":0}`)
	act(b, "replay", `{"destination":"again","filter":{"outcome":"deleted"}}`).Has(`{"replayed":1}`)
	wantReady(t, a, "again", "acked acked acked rejected delivery_limit deleted")
	act(b, "replay", nil).Has(`{"replayed":1,"skipped":4}`)
	a.Get("queues/q").Has(retained(10))
}

func TestHistoryGoesOnlyWhenItIsNamed(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"retain_ms": hourMs})
	large := strings.Repeat("x", 5000)
	a.Send("q", large, 2, 3)
	a.Ack("q", a.Receive("q", `{"max_messages":3}`)...)
	handles := a.Get("queues/q/messages?state=done").Each("items", "handle")
	a.Post("queues/q/purge", nil).Has(`{"purged":0}`)
	act(a, "delete", obj{"filter": obj{"handles": handles}}).Has(`{"deleted":0}`)

	act(a, "replay", `{"max_messages":1}`).Has(`{"replayed":1}`)
	act(a, "delete", obj{"filter": obj{"handles": handles[:1], "states": []string{"done"}}}).Has(`{"deleted":1}`)
	a.Post("queues/q/purge", `{"states":["done"]}`).Has(`{"purged":2}`)
	wantTotals(t, a, "q", totals{published: 4, stored: 1, acked: 3})
	a.Ack("q", wantReady(t, a, "q", large)...)
	a.Get("queues/q").Has(retained(1))
	a.Delete("queues/q?if_empty=true").Want(204)
}

func TestHistoryIsForgottenInTime(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"retain_ms": 500})
	for range 2 {
		a.Send("q", 1)
		began := time.Now()
		a.Ack("q", a.Take("q"))
		b.Await("queues/q", retained(0))
		wantElapsed(t, began, 500*time.Millisecond)
	}
}

func TestCuttingHistoryShortNeedsForce(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1, 2)
	a.Ack("q", a.Take("q"))
	a.Patch("queues/q", obj{"retain_ms": 2 * hourMs}).Has(retained(0))
	a.Patch("queues/q", obj{"retain_ms": hourMs}).Want(200)
	a.Ack("q", a.Take("q"))
	for _, shorter := range []any{hourMs - 1, nil} {
		a.Patch("queues/q", obj{"retain_ms": shorter}).Problem(409, "conflict").Has(`{"would_discard":1}`).Mentions("force")
	}
	a.Patch("queues/q", obj{"retain_ms": 2 * hourMs}).Has(retained(1))
	a.Patch("queues/q?force=true", obj{"retain_ms": hourMs}).Has(retained(1))
	a.Patch("queues/q?force=true", `{"retain_ms":null}`).Has(`{"retain_ms":null,"counts":{"done":0}}`)
}

func TestARefusedPatchNamesAllThatForceWouldCost(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", dropping(obj{"retain_ms": hourMs, "max_length": 9}))
	a.Send("q", 1, 2, 3, 4)
	a.Ack("q", a.Take("q"))
	a.Patch("queues/q", `{"max_length":1}`).Has(`{"would_discard":2,"would_erase":null}`)
	a.Patch("queues/q", `{"max_length":1,"retain_ms":null}`).Has(`{"would_discard":3,"would_erase":1}`).Mentions("discard 2", "1 done")
}
