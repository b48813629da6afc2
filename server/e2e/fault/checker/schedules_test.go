package checker_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/checker"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// everySecond ticks from 1,000 ms on. The faults are over at "calm".
func everySecond(name string, calm int64) step {
	return func(h *history.History, _ time.Duration) {
		h.Schedules = append(h.Schedules, history.Schedule{Name: name, Every: time.Second, First: time.UnixMilli(1000), Calm: time.UnixMilli(calm)})
	}
}

// tick delivers a message of the latest schedule.
func tick(id string, at, published int64) step {
	return func(h *history.History, _ time.Duration) {
		name := h.Schedules[len(h.Schedules)-1].Name
		h.Ticks = append(h.Ticks, history.Tick{Schedule: name, MessageID: id, At: time.UnixMilli(at), Published: time.UnixMilli(published)})
	}
}

func TestSchedulesAreJudged(t *testing.T) {
	onTime, late := tick("a", 1000, 1010), tick("a", 1000, 4500)
	for name, test := range map[string]struct {
		want  []checker.Kind
		calm  int64
		steps []step
	}{
		"on time":                  {nil, 1500, []step{onTime, tick("b", 2000, 2010)}},
		"redelivered out of order": {nil, 1500, []step{tick("b", 2000, 2010), onTime, tick("b", 2000, 2010)}},
		"one for an outage":        {nil, 4600, []step{late, tick("b", 5000, 5010)}},
		"read before an outage, and published after": {nil, 4600, []step{late, tick("b", 2000, 4510), tick("c", 5000, 5010)}},
		"two schedules with the same times":          {nil, 0, []step{onTime, everySecond("other", 0), tick("b", 1000, 1010)}},
		"two messages for a tick":                    {[]checker.Kind{checker.TickDoubled}, 0, []step{onTime, tick("b", 1000, 1020)}},
		"no first tick":                              {[]checker.Kind{checker.TickLost}, 0, []step{tick("b", 2000, 2010)}},
		"a gap with no outage":                       {[]checker.Kind{checker.TickLost}, 0, []step{onTime, tick("c", 3000, 3010)}},
		"a gap that outlasts its outage":             {[]checker.Kind{checker.TickLost}, 0, []step{late, tick("b", 6000, 6010)}},
		"an outage that no message stands for":       {[]checker.Kind{checker.TickLost}, 0, []step{onTime, tick("b", 4000, 4500)}},
		"a message for each missed tick":             {[]checker.Kind{checker.TicksNotFolded}, 0, []step{late, tick("b", 2000, 4510), tick("c", 3000, 4520)}},
		"out of step":                                {[]checker.Kind{checker.TickInvented}, 0, []step{onTime, tick("b", 2010, 2020)}},
		"before the first":                           {[]checker.Kind{checker.TickInvented}, 0, []step{tick("z", 0, 10), onTime}},
		"early":                                      {[]checker.Kind{checker.TickInvented}, 0, []step{tick("a", 1000, 990)}},
		"none after the faults":                      {[]checker.Kind{checker.ScheduleStopped}, 1500, []step{onTime}},
		"none at all":                                {[]checker.Kind{checker.ScheduleStopped}, 0, nil},
	} {
		report := check(everySecond("s", test.calm), all(test.steps...))
		if got := slices.Collect(maps.Keys(report.Violations)); !slices.Equal(got, test.want) {
			t.Errorf("%s: found %q, want %q", name, got, test.want)
		}
	}
	if report := check(everySecond("s", 0), late, late, tick("b", 5000, 5010)); report.Ticks != 2 || report.Folded != 3 {
		t.Errorf("counted %d ticks and %d folded, want 2 and 3", report.Ticks, report.Folded)
	}
}
