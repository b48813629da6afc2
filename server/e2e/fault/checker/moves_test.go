package checker_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/checker"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// movedIn says how many messages moves answered for the queue "in", and how many copies that queue says it stored.
func movedIn(answered, stored int64) step {
	return func(h *history.History, _ time.Duration) {
		h.Moves = append(h.Moves, history.Move{Source: "staged", Destination: "in", Count: answered})
		h.Totals = map[string]history.Totals{"staged": {Published: stored, Moved: stored}, "in": {Published: stored, Acked: stored}}
	}
}

func TestMovesAreJudged(t *testing.T) {
	staged := all(publish(1, applied, first), publish(2, applied, second), sameKey)
	for name, test := range map[string]struct {
		want  []checker.Kind
		steps []step
	}{
		"each once":               {nil, []step{movedIn(2, 2), consume(first, 1), consume(second, 2)}},
		"an answer that was lost": {nil, []step{movedIn(1, 2), consume(first, 1), consume(second, 2)}},
		"dropped on the way":      {[]checker.Kind{checker.Lost}, []step{movedIn(1, 1), consume(first, 1)}},
		"out of order":            {[]checker.Kind{checker.Overtaken}, []step{movedIn(2, 2), consume(second, 2), consume(first, 1)}},
		"counted by two moves":    {[]checker.Kind{checker.Miscounted}, []step{movedIn(3, 2), consume(first, 1), consume(second, 2)}},
		"a copy that passes for a redelivery": {[]checker.Kind{checker.MovedTwice},
			[]step{movedIn(2, 3), deliver(first, 1), ack(unknown, first), consume(first, 1), consume(second, 2)}},
	} {
		report := check(append([]step{staged}, test.steps...)...)
		if got := slices.Collect(maps.Keys(report.Violations)); !slices.Equal(got, test.want) {
			t.Errorf("%s: found %q, want %q", name, got, test.want)
		}
	}
	if report := check(movedIn(2, 2), movedIn(1, 3)); report.Moved != 3 {
		t.Errorf("counted %d as moved, want 3", report.Moved)
	}
}
