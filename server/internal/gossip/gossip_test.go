package gossip

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// whileSending says things during a Notify, so that they all wait for the next.
func whileSending(from, to *node, say func()) {
	from.suffer(faults{notifyLag: time.Millisecond})
	from.Wake([]int64{0})
	from.wantSent("wake 0")
	to.wantHeard("wake 0")
	say()
	pass(2 * time.Millisecond)
}

func TestHintsReachOnlyOtherNodes(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		a.Wake([]int64{1, 2})
		a.Hungry(3)
		a.Fed(4)
		b.wantHeard("fed 4", "hungry 3", "wake 1 2")
		a.wantHeard()
		b.Wake(nil)
		b.wantSent()
	})
}

func TestUnsentHintsAreMerged(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		whileSending(a, b, func() {
			a.Wake([]int64{1, 2})
			a.Wake([]int64{2, 3})
			a.Hungry(1)
			a.Hungry(2)
		})
		a.wantSent("hungry 1 2", "wake 1 2 3")
		b.wantHeard("hungry 1", "hungry 2", "wake 1 2 3")
	})
}

func TestManyIDsAreSplitIntoPayloadsThatFit(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		var ids []int64
		var want, got []string
		for i := range int64(2*idsPerPayload + 1) {
			ids = append(ids, math.MinInt64+i) // the longest to spell
			want = append(want, strconv.FormatInt(ids[i], 10))
		}
		a.Wake(ids)
		payloads := b.take(&b.heard)
		for _, payload := range payloads {
			got = append(got, strings.Fields(payload)[1:]...)
		}
		slices.Sort(got)
		slices.Sort(want)
		if len(payloads) != 3 || !slices.Equal(got, want) {
			t.Fatalf("heard %d ids in %d payloads, want each of %d once, in 3", len(got), len(payloads), len(want))
		}
	})
}

func TestHungryAndFedTakeEachOtherBack(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		whileSending(a, b, func() {
			a.Hungry(1)
			a.Fed(1)
		})
		a.wantSent("fed 1")
		b.wantHeard("fed 1")
		whileSending(a, b, func() {
			a.Fed(1)
			a.Fed(2)
			a.Hungry(1)
		})
		b.wantHeard("fed 2", "hungry 1")
	})
}

func TestWhatIsNotUnderstoodIsIgnored(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, _ := n.pair()
		n.broadcast("", "newer", "newer dance 1", "newer wake 2 x 3")
		a.wantHeard("wake 2 3")
		a.wantSent()
	})
}

func TestLoneNodeGoesQuiet(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a := n.start(faults{})
		a.wantSent("hello")
		pass(answerTime - time.Millisecond)
		a.Wake([]int64{1})
		a.wantSent("wake 1")
		for _, wait := range []time.Duration{2 * time.Millisecond, silenceTime, time.Hour} {
			pass(wait)
			a.Wake([]int64{2})
			a.Hungry(2)
			a.wantSent()
		}
	})
}

func TestNodeGoesQuietOnceItsPeerHasLeft(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		b.stop()
		pass(silenceTime - time.Millisecond)
		a.Wake([]int64{1})
		a.wantSent("wake 1")

		pass(time.Minute)
		a.Wake([]int64{2})
		a.wantSent("hello", "wake 2")
		pass(answerTime - time.Millisecond)
		a.Wake([]int64{3})
		a.wantSent("wake 3")
		for _, wait := range []time.Duration{2 * time.Millisecond, silenceTime, time.Hour} {
			pass(wait)
			a.Wake([]int64{4})
			a.wantSent()
		}
	})
}

func TestNewPeerEndsTheQuiet(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a := n.start(faults{})
		pass(time.Hour)
		b := n.start(faults{})
		a.wantSent("hello", "here")
		pass(2 * answerTime)
		a.Wake([]int64{1})
		b.wantHeard("wake 1")
		b.Wake([]int64{2})
		a.wantHeard("wake 2")
	})
}

func TestPeerThatOnlyListensKeepsHearing(t *testing.T) {
	// With a lag, the answer comes before the Notify that asked has returned.
	for _, lag := range []time.Duration{0, time.Millisecond} {
		simulate(t, func(t *testing.T, n *network) {
			a, b := n.pair()
			a.suffer(faults{notifyLag: lag})
			const rounds = 6
			for range rounds * (silenceTime/time.Second + 1) {
				pass(time.Second)
				a.Wake([]int64{1})
				b.wantHeard("wake 1")
			}
			if answers := b.take(&b.sent); len(answers) != rounds {
				t.Fatalf("the peer sent %q, want %d answers", answers, rounds)
			}
		})
	}
}

func TestIdleClusterSendsNothing(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		pass(time.Hour)
		a.wantSent()
		b.wantSent()
		a.Wake([]int64{1})
		b.wantHeard("wake 1")
		pass(time.Hour)
		a.wantSent("hello", "wake 1")
		b.wantSent("here")
	})
}

func TestReconnectingNodeIsHeardAndHearsAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		b.suffer(faults{listenFails: true})
		if b.Hears() {
			t.Fatal("the node claims to hear without a connection")
		}
		for range 2 { // it asks, and then gives up
			pass(time.Minute)
			a.Wake([]int64{1})
		}
		a.wantSent("hello", "wake 1")

		b.suffer(faults{})
		pass(retryTime)
		if !b.Hears() {
			t.Fatal("the node has not reconnected")
		}
		a.Wake([]int64{2})
		b.wantHeard("wake 2")
	})
}

func TestNodeThatCannotHearAssumesPeers(t *testing.T) {
	for _, f := range []faults{{neverListens: true}, {listenFails: true}} {
		simulate(t, func(_ *testing.T, n *network) {
			a := n.start(f)
			for range 3 {
				pass(time.Minute)
				a.Wake([]int64{1})
				a.wantSent("wake 1")
			}
		})
	}
}

func TestFailedHelloIsSentAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a := n.start(faults{})
		pass(time.Hour)
		b := n.start(faults{notifyFails: true})
		pass(time.Minute)
		b.suffer(faults{})
		pass(retryTime)
		b.wantSent("hello")
		a.Wake([]int64{1})
		b.wantHeard("wake 1")
	})
}

func TestWaitForAnAnswerBeginsWhenHelloHasLeft(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a := n.start(faults{notifyFails: true})
		pass(time.Minute)
		a.suffer(faults{})
		pass(retryTime)
		a.Wake([]int64{1})
		a.wantSent("hello", "wake 1")
	})
}

func TestFailedAnswerIsSentAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, n *network) {
		a, b := n.pair()
		pass(time.Minute)
		b.suffer(faults{notifyFails: true})
		a.Wake([]int64{1})
		b.wantHeard("wake 1")
		pass(time.Minute)
		b.suffer(faults{})
		pass(retryTime)
		a.Wake([]int64{2})
		b.wantHeard("wake 2")
	})
}
