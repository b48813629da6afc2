package checker_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/checker"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

const (
	applied = history.Applied
	refused = history.Refused
	unknown = history.Unknown
)

var (
	first   = history.Copy{Queue: "in", Message: 1}
	second  = history.Copy{Queue: "in", Message: 2}
	sibling = history.Copy{Queue: "other", Message: 1}
	result  = history.Copy{Queue: "out", Message: 1}
)

// step adds one event to a history, at a given time.
type step func(h *history.History, now time.Duration)

func write(id history.WriteID, outcome history.Outcome, removes []history.Copy, adds ...history.Copy) step {
	return func(h *history.History, now time.Duration) {
		w := history.Write{ID: id, Outcome: outcome, Removes: removes, Sent: now, Answered: now}
		for _, added := range adds {
			w.Adds = append(w.Adds, history.Addition{Copy: added})
		}
		h.Writes = append(h.Writes, w)
	}
}

func publish(id history.WriteID, outcome history.Outcome, copies ...history.Copy) step {
	return write(id, outcome, nil, copies...)
}

func ack(outcome history.Outcome, c history.Copy) step { return write(-1, outcome, []history.Copy{c}) }

// move is a transaction, or a reject, that takes first and queues result.
func move(id history.WriteID, outcome history.Outcome) step {
	return write(id, outcome, []history.Copy{first}, result)
}

func deliver(c history.Copy, origin history.WriteID) step {
	return func(h *history.History, now time.Duration) {
		h.Deliveries = append(h.Deliveries, history.Delivery{Copy: c, Origin: origin, Asked: now, Arrived: now})
	}
}

func consume(c history.Copy, origin history.WriteID) step {
	return all(deliver(c, origin), ack(applied, c))
}

func all(steps ...step) step {
	return func(h *history.History, now time.Duration) {
		for _, s := range steps {
			s(h, now)
		}
	}
}

// sameKey gives all that has been published one ordering key.
func sameKey(h *history.History, _ time.Duration) {
	for _, w := range h.Writes {
		for i := range w.Adds {
			w.Adds[i].Key = "k"
		}
	}
}

func askedLongAgo(h *history.History, _ time.Duration) { h.Deliveries[len(h.Deliveries)-1].Asked = 0 }

func garbled(h *history.History, _ time.Duration) { h.Deliveries[len(h.Deliveries)-1].Digest++ }

func leave(count int64) step {
	return func(h *history.History, _ time.Duration) { h.Leftovers = map[string]int64{"ready": count} }
}

// account reports totals that add up only if 31 messages were published.
func account(published int64) step {
	return func(h *history.History, _ time.Duration) {
		h.Totals = map[string]history.Totals{"in": {Published: published, Stored: 1, Acked: 2, Discarded: 4, DeadLettered: 8, Moved: 16}}
	}
}

func answer500(h *history.History, _ time.Duration) { h.Surprises = append(h.Surprises, "500") }

func check(steps ...step) checker.Report {
	var h history.History
	for i, s := range steps {
		s(&h, time.Duration(i))
	}
	return checker.Check(h)
}

var held = all(publish(1, applied, first), deliver(first, 1))

func TestGoodHistoriesPass(t *testing.T) {
	for name, steps := range map[string][]step{
		"a plain life":                      {publish(1, applied, first), consume(first, 1), leave(0)},
		"totals that add up":                {account(31)},
		"a redelivery":                      {held, ack(refused, first), consume(first, 1)},
		"a refused publish":                 {publish(1, refused, first)},
		"a doubtful publish that failed":    {publish(1, unknown, first, second)},
		"a doubtful publish that worked":    {publish(1, unknown, first), consume(first, 1)},
		"a retry that was a duplicate":      {publish(1, unknown, first), publish(2, applied, first), consume(first, 1)},
		"a retry that was needed":           {publish(1, unknown, first), publish(2, applied, first), consume(first, 2)},
		"a doubtful ack that worked":        {held, ack(unknown, first), ack(refused, first)},
		"a doubtful ack that failed":        {held, ack(unknown, first), consume(first, 1)},
		"an old delivery that arrives late": {held, ack(applied, first), deliver(first, 1), askedLongAgo, ack(refused, first)},
		"a doubtful move that worked":       {held, move(2, unknown), move(3, refused), consume(result, 2)},
		"a doubtful move that failed":       {held, move(2, unknown), move(3, applied), consume(result, 3)},
		"a doubtful reject that worked":     {held, move(2, unknown), move(3, refused), consume(result, history.Untraced)},
		"a doubtful reject that failed":     {held, move(2, unknown), move(3, applied), consume(result, history.Untraced)},
	} {
		if err := check(steps...).Err(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadHistoriesAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		want  checker.Kind
		steps []step
	}{
		"confirmed, never delivered":    {checker.Lost, []step{publish(1, applied, first)}},
		"a duplicate of nothing":        {checker.Lost, []step{publish(1, unknown, first), publish(2, applied, first)}},
		"delivered, gone with no ack":   {checker.Lost, []step{held}},
		"gone by a refused ack":         {checker.Lost, []step{held, ack(refused, first)}},
		"rejected, never dead-lettered": {checker.Lost, []step{held, move(2, applied)}},
		"never published":               {checker.Invented, []step{consume(first, 1)}},
		"in the wrong queue":            {checker.Invented, []step{held, ack(applied, first), consume(sibling, 1)}},
		"from another write":            {checker.Invented, []step{publish(1, applied, first), consume(first, 2)}},
		"another payload":               {checker.Corrupted, []step{held, garbled, ack(applied, first)}},
		"left in the database":          {checker.Stranded, []step{leave(1)}},
		"a message that left uncounted": {checker.Miscounted, []step{account(32)}},
		"a message counted twice":       {checker.Miscounted, []step{account(30)}},
		"a count below zero":            {checker.Stranded, []step{leave(-1)}},
		"queued by a try and its retry": {checker.Doubled, []step{
			publish(1, unknown, first), publish(2, applied, first), consume(first, 1), consume(first, 2)}},
		"delivered after its ack": {checker.BackAfterAck, []step{held, ack(applied, first), deliver(first, 1)}},
		"acked twice on a stream": {checker.BackAfterAck, []step{held, ack(applied, first), consume(first, 1), askedLongAgo}},
		"half a fan-out":          {checker.HalfApplied, []step{publish(1, unknown, first, sibling), consume(first, 1)}},
		"half a batch, made up by its retry": {checker.HalfApplied, []step{
			publish(1, unknown, first, second), publish(2, applied, first, second), consume(first, 1), consume(second, 2)}},
		"acked, not published":      {checker.HalfApplied, []step{held, move(2, unknown), move(3, refused)}},
		"published, not acked":      {checker.HalfApplied, []step{held, move(2, unknown), consume(result, 2), consume(first, 1)}},
		"queued after a 503":        {checker.RefusedYetQueued, []step{publish(1, refused, first), consume(first, 1)}},
		"a 503 hidden by a retry":   {checker.RefusedYetQueued, []step{publish(1, refused, first), publish(2, applied, first), consume(first, 1)}},
		"an answer the API forbids": {checker.Surprise, []step{answer500}},
	} {
		report := check(test.steps...)
		if got := slices.Collect(maps.Keys(report.Violations)); !slices.Equal(got, []checker.Kind{test.want}) {
			t.Errorf("%s: found %q, want %q", name, got, test.want)
		} else if !strings.Contains(report.Err().Error(), string(test.want)) {
			t.Errorf("%s: the error is %q", name, report.Err())
		}
	}
}

func TestOrderingKeysAreJudged(t *testing.T) {
	both := []step{publish(1, applied, first, second), sameKey}
	for name, test := range map[string]struct {
		want  []checker.Kind
		steps []step
	}{
		"in order":             {nil, append(both, deliver(first, 1), deliver(first, 1), ack(unknown, first), deliver(second, 1), ack(applied, second))},
		"an unconfirmed write": {nil, []step{publish(1, unknown, first), publish(2, applied, second), sameKey, consume(second, 2), consume(first, 1)}},
		"overtaken":            {[]checker.Kind{checker.Overtaken}, append(both, consume(second, 1), consume(first, 1))},
		"overtaken in a batch": {[]checker.Kind{checker.Overtaken}, []step{publish(1, unknown, first, second), sameKey, consume(second, 1), consume(first, 1)}},
		"before the ack":       {[]checker.Kind{checker.TwoAtOnce}, append(both, deliver(first, 1), deliver(second, 1), ack(applied, first), ack(applied, second))},
		"after a refused ack": {[]checker.Kind{checker.TwoAtOnce},
			append(both, deliver(first, 1), ack(refused, first), deliver(second, 1), ack(applied, first), ack(applied, second))},
		"after an ack that failed": {[]checker.Kind{checker.TwoAtOnce},
			append(both, deliver(first, 1), ack(unknown, first), consume(second, 1), consume(first, 1))},
	} {
		if got := slices.Collect(maps.Keys(check(test.steps...).Violations)); !slices.Equal(got, test.want) {
			t.Errorf("%s: found %q, want %q", name, got, test.want)
		}
	}
}

func TestTheReportCountsWhatWasTested(t *testing.T) {
	got := check(
		publish(1, refused, first, sibling), publish(2, unknown, first, sibling), publish(3, applied, first, sibling),
		publish(4, unknown, second), deliver(first, 2), consume(first, 2), consume(sibling, 2),
	).String()
	const want = "1 messages confirmed, 0 behind another of their key; 3 deliveries, 1 of them repeats; 1 writes refused; 2 in doubt, of which 1 took effect; " +
		"0 messages moved; 0 ticks published, and 0 folded into them"
	if got != want {
		t.Fatalf("got %q", got)
	}
}
