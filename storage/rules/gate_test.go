package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

func TestARateLimitSpreadsDeliveriesAndSavesUpOnlyItsBurst(t *testing.T) {
	w := newWorld(t, settings{RateLimit: &model.RateLimit{Messages: 30, PerMs: 3000}})
	w.do(publishing(slices.Repeat([]Entry{entry("m")}, 100)...))
	for _, c := range []struct {
		afterMs    int64
		deliveries int
		opensIn    time.Duration
	}{{0, 3, 100 * time.Millisecond}, {75, 0, 25 * time.Millisecond}, {25, 1, 100 * time.Millisecond}, {250, 2, 50 * time.Millisecond}, {9000, 3, 100 * time.Millisecond}} {
		w.pass(c.afterMs)
		claim := getting(10)
		w.step(claim)
		want(t, "the answer", []any{len(claim.Answer.Shares[0].Deliveries), claim.Answer.OpensIn, claim.Answer.Drained}, []any{c.deliveries, c.opensIn, true})
	}
}

func TestALateWaiterLosesNoneOfARateLimit(t *testing.T) {
	w := newWorld(t, settings{RateLimit: &model.RateLimit{Messages: 1, PerMs: 20}})
	w.do(publishing(entry("a"), entry("b"), entry("c")))
	w.get(1)
	w.pass(25)
	claim := getting(2)
	w.step(claim)
	want(t, "the answer", []any{idsOf(claim.Answer.Shares[0].Deliveries), claim.Answer.OpensIn}, []any{"b", 15 * time.Millisecond})
}

func TestAGatedQueueServesOnlyAClaimWithItsLock(t *testing.T) {
	w := newWorld(t, settings{MaxUnacked: new(int64(1))})
	w.do(publishing(entry("a"), entry("b")))
	w.queues[1].Locked = false
	claim := getting(1)
	w.step(claim)
	want(t, "it is told to come again", []bool{claim.Answer.Gated, claim.Answer.Drained}, []bool{true, false})
	w.queues[1].Locked = true
	first := w.get(2)
	want(t, "the deliveries", idsOf(first), "a")
	w.do(Ack(model.LeasesOf(first)))
	want(t, "the ack wakes", w.last.Wake, []int64{1})
}

func TestALapseAndTheHungConsumersClaimInOneStepDeliverNothing(t *testing.T) {
	const consumer = 7
	w := newWorld(t, settings{SingleActiveConsumer: new(true)})
	w.holders[consumer], w.queues[1].SoleConsumer = &Holder{Locked: true}, consumer
	claim := &Claim{QueueID: 1, Gated: true, Takers: []Taker{{Want: 2, Stride: 1, Holder: consumer, Prefetch: 10}}}
	w.do(publishing(entry("a"), entry("b"), entry("c")))
	w.step(claim)
	held := model.LeasesOf(claim.Answer.Shares[0].Deliveries)
	w.do(Returning(model.Forfeit, held))
	want(t, "with no lapse", w.shown(), "ready c; unacked a b")

	w.pass(30_000)
	w.step(claim, append(Returning(model.Lapse, held[1:]), Returning(model.Forfeit, held)...))
	want(t, "the queue", w.shown(), "ready a b c")
	want(t, "the demoted", w.last.Demoted, []int64{consumer})
}
