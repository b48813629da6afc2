// Package checker judges a history against Warren's promise. It expects a run that ended with consumers
// emptying every queue, so that a copy which was never delivered was never queued, or is lost.
package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// write is a recorded write, with what the deliveries prove about it.
type write struct {
	history.Write
	// witnessed is set if some delivery names it as its origin.
	witnessed bool
	// suspected is set if one of its copies was delivered and names no origin.
	suspected bool
}

func (w *write) certainlyApplied() bool { return w.Outcome == history.Applied || w.witnessed }

func (w *write) possiblyApplied() bool {
	return w.certainlyApplied() || w.Outcome == history.Unknown && (len(w.Adds) == 0 || w.suspected)
}

// life is all that happened to one copy.
type life struct {
	history.Copy
	digest           uint32
	key              string
	adders, removers []*write
	deliveries       []*history.Delivery
}

func (l *life) wasConfirmed() bool {
	return slices.ContainsFunc(l.adders, func(w *write) bool { return w.Outcome == history.Applied })
}

// Check finds every violation in a history.
func Check(h history.History) Report {
	report := Report{Violations: map[Kind][]string{}, Deliveries: len(h.Deliveries)}
	writes, lives := index(h)
	confirmed := map[int64]struct{}{}
	for _, l := range lives {
		if kind := l.judge(); kind != "" {
			report.add(kind, "%s", l)
		}
		if l.wasConfirmed() {
			confirmed[l.Message] = struct{}{}
		}
		report.Redeliveries += max(0, len(l.deliveries)-1)
	}
	report.Messages = len(confirmed)
	checkLines(lives, &report)
	checkMoves(h, lives, &report)
	checkSchedules(h, &report)
	for _, w := range writes {
		switch {
		case w.Outcome == history.Refused:
			report.Refusals++
		case w.Outcome == history.Unknown && len(w.Adds) > 0:
			report.Doubts++
			if w.witnessed {
				report.DoubtsApplied++
			}
		}
	}
	for place, count := range h.Leftovers {
		if count != 0 {
			report.add(Stranded, "%d in %s", count, place)
		}
	}
	for queue, t := range h.Totals {
		if t.Published != t.Stored+t.Acked+t.Discarded+t.DeadLettered+t.Moved {
			report.add(Miscounted, "%s has %+v", queue, t)
		}
	}
	if len(h.Surprises) > 0 {
		report.Violations[Surprise] = h.Surprises
	}
	return report
}

func index(h history.History) ([]write, map[history.Copy]*life) {
	lives := map[history.Copy]*life{}
	lifeOf := func(c history.Copy) *life {
		if lives[c] == nil {
			lives[c] = &life{Copy: c}
		}
		return lives[c]
	}
	writes := make([]write, len(h.Writes))
	for i, recorded := range h.Writes {
		w := &writes[i]
		w.Write = recorded
		for _, added := range w.Adds {
			l := lifeOf(added.Copy)
			l.digest, l.key, l.adders = added.Digest, added.Key, append(l.adders, w)
		}
		for _, removed := range w.Removes {
			l := lifeOf(removed)
			l.removers = append(l.removers, w)
		}
	}
	for i := range h.Deliveries {
		delivery := &h.Deliveries[i]
		l := lifeOf(delivery.Copy)
		l.deliveries = append(l.deliveries, delivery)
		for _, w := range l.adders {
			w.witnessed = w.witnessed || delivery.Origin == w.ID
			w.suspected = w.suspected || delivery.Origin == history.Untraced
		}
	}
	return writes, lives
}

// judge returns the first rule that the copy breaks, or "".
func (l *life) judge() Kind {
	for _, delivery := range l.deliveries {
		if kind := l.judgeDelivery(delivery); kind != "" {
			return kind
		}
	}
	if kind := l.judgeArrival(); kind != "" || len(l.deliveries) == 0 {
		return kind
	}
	return l.judgeDeparture()
}

func (l *life) judgeDelivery(delivery *history.Delivery) Kind {
	queuedIt := func(w *write) bool { return delivery.Origin == w.ID || delivery.Origin == history.Untraced }
	switch {
	case !slices.ContainsFunc(l.adders, queuedIt):
		return Invented
	case !slices.ContainsFunc(l.adders, func(w *write) bool { return queuedIt(w) && w.Outcome != history.Refused }):
		return RefusedYetQueued
	case delivery.Digest != l.digest:
		return Corrupted
	case delivery.Origin != l.deliveries[0].Origin:
		return Doubled
	case slices.ContainsFunc(l.removers, func(w *write) bool { return w.Outcome == history.Applied && w.Answered < delivery.Asked }):
		return BackAfterAck
	}
	return ""
}

// judgeArrival checks that the copy was queued by every write that must have queued it.
func (l *life) judgeArrival() Kind {
	for _, w := range l.adders {
		// A retry that was answered as a duplicate is applied and yet not witnessed: an earlier attempt queued its copies.
		if w.witnessed && (len(l.deliveries) == 0 || l.deliveries[0].Origin != w.ID) {
			return HalfApplied
		}
		if w.Outcome == history.Applied && len(l.deliveries) == 0 {
			return Lost
		}
	}
	return ""
}

// judgeDeparture checks that a delivered copy left its queue exactly once.
func (l *life) judgeDeparture() Kind {
	var certain, possible int
	var inDoubtfulTransaction bool
	for _, w := range l.removers {
		if w.certainlyApplied() {
			certain++
		}
		if w.possiblyApplied() {
			possible++
		}
		inDoubtfulTransaction = inDoubtfulTransaction || w.Outcome == history.Unknown && len(w.Adds) > 0
	}
	switch {
	case certain <= 1 && possible >= 1:
		return ""
	case inDoubtfulTransaction:
		return HalfApplied
	case certain > 1:
		return BackAfterAck
	}
	return Lost
}

func (l *life) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "message %d in %s", l.Message, l.Queue)
	for _, w := range l.adders {
		fmt.Fprintf(&text, "; added by write %d (%s at %s)", w.ID, w.Outcome, w.Answered)
	}
	for _, delivery := range l.deliveries {
		fmt.Fprintf(&text, "; delivered from write %d (asked at %s, arrived at %s)", delivery.Origin, delivery.Asked, delivery.Arrived)
	}
	for i, w := range l.removers {
		// Of a run of retries with one outcome, the last is enough.
		if w.Outcome == history.Applied || i == len(l.removers)-1 || l.removers[i+1].Outcome != w.Outcome {
			fmt.Fprintf(&text, "; removed by write %d (%s at %s)", w.ID, w.Outcome, w.Answered)
		}
	}
	return text.String()
}
