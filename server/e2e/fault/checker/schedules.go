package checker

import (
	"cmp"
	"slices"

	"github.com/warrenmq/warren/server/e2e/fault/history"
)

func checkSchedules(h history.History, report *Report) {
	for _, s := range h.Schedules {
		ticks := slices.DeleteFunc(slices.Clone(h.Ticks), func(t history.Tick) bool { return t.Schedule != s.Name })
		slices.SortFunc(ticks, func(a, b history.Tick) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.MessageID, b.MessageID)) })
		ticks = slices.CompactFunc(ticks, func(a, b history.Tick) bool { return a.At.Equal(b.At) && a.MessageID == b.MessageID })
		checkTicks(s, ticks, report)
	}
}

// checkTicks judges a schedule's messages, in the order of their ticks. Each stands for its own tick, and for the later ones that
// were due when a node read the schedule. That moment is known only to lie between its publish and the publish before.
func checkTicks(s history.Schedule, ticks []history.Tick, report *Report) {
	report.Ticks += len(ticks)
	for i, t := range ticks {
		switch {
		case t.At.Before(s.First), t.At.Sub(s.First)%s.Every != 0, t.Published.Before(t.At):
			report.add(TickInvented, "%+v, of %+v", t, s)
		case i == 0:
			if !t.At.Equal(s.First) {
				report.add(TickLost, "%+v is the first of %+v", t, s)
			}
		case t.At.Equal(ticks[i-1].At):
			report.add(TickDoubled, "%+v, and %+v", ticks[i-1], t)
		case t.At.Add(-s.Every).After(ticks[i-1].Published):
			report.add(TickLost, "between %+v and %+v", ticks[i-1], t)
		case i >= 2 && !t.At.After(ticks[i-2].Published):
			report.add(TicksNotFolded, "%+v was already due at the publish of %+v", t, ticks[i-2])
		default:
			report.Folded += int(t.At.Sub(ticks[i-1].At)/s.Every) - 1
		}
	}
	if len(ticks) == 0 || !ticks[len(ticks)-1].At.After(s.Calm) {
		report.add(ScheduleStopped, "%+v had no tick after the faults", s)
	}
}
