package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// checkLines judges the messages that share a queue and an ordering key. It takes them in the order of their first
// deliveries, and so judges only those that were delivered.
func checkLines(lives map[history.Copy]*life, report *Report) {
	lines := map[[2]string][]*life{}
	for _, l := range lives {
		if name := [2]string{l.Queue, l.key}; l.key != "" && len(l.deliveries) > 0 {
			lines[name] = append(lines[name], l)
		}
	}
	for _, line := range lines {
		slices.SortFunc(line, func(a, b *life) int { return cmp.Compare(a.firstArrival(), b.firstArrival()) })
		// newest is the last to be published of those that have been delivered.
		newest := line[0]
		for i, l := range line[1:] {
			report.Followers++
			// A write that was never confirmed may have been applied late, so only its own messages have an order.
			switch before := line[i]; {
			case l.Message < newest.Message && l.wasConfirmed(), l.Message < before.Message && l.deliveries[0].Origin == before.deliveries[0].Origin:
				report.add(Overtaken, "%s, which came after %s", l, before)
			case !before.hadLeftBy(l.firstArrival()):
				report.add(TwoAtOnce, "%s, beside %s", l, before)
			}
			if l.Message > newest.Message {
				newest = l
			}
		}
	}
}

func (l *life) firstArrival() time.Duration {
	return slices.MinFunc(l.deliveries, func(a, b *history.Delivery) int { return cmp.Compare(a.Arrived, b.Arrived) }).Arrived
}

// hadLeftBy tells whether the copy can have left its queue by a moment: its removal had begun, and no later request found it.
func (l *life) hadLeftBy(moment time.Duration) bool {
	return slices.ContainsFunc(l.removers, func(w *write) bool { return w.possiblyApplied() && w.Sent < moment }) &&
		!slices.ContainsFunc(l.deliveries, func(d *history.Delivery) bool { return d.Asked > moment })
}
