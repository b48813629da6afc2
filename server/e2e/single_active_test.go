package e2e

import (
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// declareSingleActive declares "q" with the messages 1 to 4.
func declareSingleActive(c apitest.Client, settings obj) {
	c.DeclareQueue("q", merged(obj{"single_active_consumer": true, "lease_ms": hourMs}, settings))
	c.Send("q", upTo(4)...)
}

func awaitActive(c apitest.Client, stream *apitest.Stream) {
	c.Await("consumers?prefix="+stream.Tag, obj{"items": []obj{{"active": true}}})
}

func TestARetryHoldsBackASingleActiveConsumer(t *testing.T) {
	a, b := cluster(t)
	declareSingleActive(a, obj{"retry_backoff": obj{"initial_ms": 100, "multiplier": 100_000}})
	stream := a.Consume("q", nil)
	requeue(t, b, "q", wantStreamed(t, stream, "1")...)
	requeue(t, b, "q", wantStreamed(t, stream, "1r")...)
	a.Get("queues/q").Has(heldBy("retry")).Has(counts(3, 0, 1, 0))
	a.Post("queues/q/purge", `{"states":["delayed"]}`).Has(obj{"purged": 1})

	put(t, a, "q", obj{"payload": 5, "delay_ms": hourMs}) // this is no retry
	b.Ack("q", wantStreamed(t, stream, "2")...)
	wantStreamed(t, stream, "3")
}

func TestAStandbyWaitsForTheLeasesThatItsPredecessorKept(t *testing.T) {
	for verb, next := range map[string]string{"ack": "2", "reject": "1r", "extend": "1r"} {
		t.Run(verb, func(t *testing.T) {
			a, b := cluster(t)
			declareSingleActive(a, nil)
			active := a.Consume("q", nil)
			held := wantStreamed(t, active, "1")
			standby := b.Consume("q", nil)
			a.Delete("consumers/" + active.Tag + "?requeue=false").Want(204)
			awaitActive(a, standby)
			b.Post("queues/q/get", nil).Problem(423, "resource_locked") // so the standby's node has looked since
			a.Get("queues/q").Has(counts(3, 1, 0, 0))
			settle(a, "q", verb, map[string]obj{"extend": {"lease_ms": 100}}[verb], held...).Want(200)
			wantStreamed(t, standby, next)
		})
	}
}

func TestAHungActiveConsumerLosesAllItsLeasesAndBecomesTheLastStandby(t *testing.T) {
	a, b := cluster(t)
	declareSingleActive(a, nil)
	hung := a.Consume("q", obj{"prefetch": 3})
	held := wantStreamed(t, hung, "1 2 3")
	second, third := b.Consume("q", obj{"prefetch": 2}), a.Consume("q", nil)
	settle(a, "q", "extend", obj{"lease_ms": 100}, held[1]).Want(200)
	wantStreamed(t, second, "1r 2r")
	settle(a, "q", "ack", nil, held...).Problem(409, "lease_lost") // it is at work again, and takes nothing back

	second.Close()
	wantStreamed(t, third, "1r")
	third.Close()
	wantStreamed(t, hung, "1r 2r 3r")
}

func TestAStandbyThatComesAfterTheLapseTakesOverToo(t *testing.T) {
	a, b := cluster(t)
	declareSingleActive(a, nil)
	held := wantStreamed(t, a.Consume("q", nil), "1")
	settle(a, "q", "extend", obj{"lease_ms": 100}, held...).Want(200)
	a.Await("queues/q", counts(4, 0, 0, 0))
	wantStreamed(t, b.Consume("q", nil), "1r")
}
