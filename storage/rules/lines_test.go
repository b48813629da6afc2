package rules

import (
	"testing"

	"github.com/warrenmq/warren/storage/model"
)

// ordered makes entries whose ordering key is the first letter of their id.
func ordered(ids ...string) *Publish {
	p := &Publish{}
	for _, id := range ids {
		p.Entries = append(p.Entries, entry(id, func(e *Entry) { e.Message.OrderingKey = id[:1] }))
	}
	return p
}

func TestAnAckHandsTheFollowerToAGetOfTheSameStep(t *testing.T) {
	w := newWorld(t, settings{})
	w.do(ordered("a1", "a2"))
	first, claim := w.get(5), getting(5)
	w.step(claim, Ack(model.LeasesOf(first)), ordered("a3"))
	want(t, "the queue", w.shown(), "blocked a3; unacked a2")
}

func TestAMessageBlockedEarlierInTheStepFollowsToo(t *testing.T) {
	w := newWorld(t, settings{})
	w.do(ordered("a1"))
	w.step(nil, ordered("a2", "b1", "a3"), Ack(model.LeasesOf(w.get(1))))
	want(t, "the queue", w.shown(), "ready b1 a2; blocked a3")
}

func TestOnlyTheAckOfAKeyedMessageNeedsTheLock(t *testing.T) {
	w := newWorld(t, settings{})
	for range 20 {
		w.do(publishing(entry("plain"), ordered("a").Entries[0]))
		got := model.LeasesOf(w.get(2))
		want(t, "the acks that need no lock", []bool{Ack(got[:1]).Needs().Lockless, Ack(got[1:]).Needs().Lockless}, []bool{true, false})
		w.do(Ack(got))
	}
}

func TestLinesFollowANewLimitPerKey(t *testing.T) {
	w := newWorld(t, settings{})
	w.do(ordered("a1", "a2", "a3", "a4", "a5", "a6"))
	w.queues[1].Settings.MaxUnackedPerKey = new(int64(5))
	w.do(Refill{{1, "a"}})
	want(t, "the raised queue", w.shown(), "ready a1 a2 a3 a4 a5; blocked a6")

	out := w.get(2)
	w.queues[1].Settings.MaxUnackedPerKey = new(int64(1))
	for _, place := range placesOf(w.in(1, model.Ready)) {
		w.do(Sweep{Reblock, []model.Place{place}})
	}
	want(t, "the lowered queue", w.shown(), "blocked a3 a4 a5 a6; unacked a1 a2")
	w.giveBack(model.Return{}, out[0])
	want(t, "after the first has come back", w.shown(), "blocked a1 a3 a4 a5 a6; unacked a2")
	w.giveBack(model.Return{}, out[1])
	want(t, "after the second has", w.shown(), "ready a1; blocked a2 a3 a4 a5 a6")
}

func TestALineWhoseFollowerWasNotReadIsStalled(t *testing.T) {
	w := newWorld(t, settings{})
	w.do(ordered("a1", "a2"))
	lease := w.get(1)[0].Lease
	state := &State{Now: w.now, Queues: w.queues, Acked: map[model.Lease]*Row{lease: new(w.rows[lease.Place()])}}
	w.readLines(state, nil)
	state.Lines[LineID{1, "a"}].Followers[0].Message = nil
	s := NewStep(state)
	s.Apply(Ack{lease})
	want(t, "the stalled lines", s.Changes().Stalled, []LineID{{1, "a"}})
}

func TestPriorityDoesNotActWithinAKeyThatHasSeveralOut(t *testing.T) {
	w := newWorld(t, settings{MaxPriority: new(5), MaxUnackedPerKey: new(int64(2))})
	publish := ordered("a1", "a2", "a3", "b1")
	for i := range publish.Entries[1:] {
		publish.Entries[1+i].Message.Priority = new(5)
	}
	w.do(publish)
	want(t, "the queue", w.shown(), "ready b1 a1 a2; blocked a3")
}
