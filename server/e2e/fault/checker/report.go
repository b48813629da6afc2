package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is a way to break the promise.
type Kind string

// The kinds of violation.
const (
	Lost             Kind = "lost"
	Invented         Kind = "invented"
	Corrupted        Kind = "corrupted"
	Stranded         Kind = "stranded"
	Miscounted       Kind = "totals that do not add up"
	Doubled          Kind = "doubled"
	BackAfterAck     Kind = "back after its ack"
	HalfApplied      Kind = "half applied"
	RefusedYetQueued Kind = "refused yet queued"
	Overtaken        Kind = "overtaken within its key"
	TwoAtOnce        Kind = "two of a key at once"
	MovedTwice       Kind = "moved twice"
	TickDoubled      Kind = "tick published twice"
	TickLost         Kind = "tick lost"
	TickInvented     Kind = "tick outside its timetable"
	TicksNotFolded   Kind = "missed ticks published one by one"
	ScheduleStopped  Kind = "schedule stopped"
	Surprise         Kind = "answer outside the API"
)

// examplesShown keeps a report readable when one cause breaks thousands of messages.
const examplesShown = 5

// Report is the verdict on a history, with the counts that show how much it put to the test.
type Report struct {
	// Violations holds the evidence for each case, by kind.
	Violations map[Kind][]string

	// Messages counts those that were confirmed, however many queues each went to.
	Messages     int
	Deliveries   int
	Redeliveries int
	Refusals     int
	// Followers counts the messages that were delivered after another with their ordering key.
	Followers int
	// Doubts counts the writes that add messages and had an unknown outcome; DoubtsApplied, those that took effect.
	Doubts, DoubtsApplied int
	// Moved counts the messages that moves said they had moved.
	Moved int
	// Ticks counts the messages of schedules; Folded, the further ticks that they stood for.
	Ticks, Folded int
}

func (r *Report) add(kind Kind, evidence string, args ...any) {
	r.Violations[kind] = append(r.Violations[kind], fmt.Sprintf(evidence, args...))
}

// Err describes the violations, and is nil if there are none.
func (r Report) Err() error {
	if len(r.Violations) == 0 {
		return nil
	}
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(r.Violations)) {
		cases := r.Violations[kind]
		fmt.Fprintf(&text, "\n%s: %d", kind, len(cases))
		for _, evidence := range cases[:min(len(cases), examplesShown)] {
			fmt.Fprintf(&text, "\n  %s", evidence)
		}
	}
	return fmt.Errorf("the history breaks the promise:%s", &text)
}

func (r Report) String() string {
	return fmt.Sprintf("%d messages confirmed, %d behind another of their key; %d deliveries, %d of them repeats; "+
		"%d writes refused; %d in doubt, of which %d took effect; %d messages moved; %d ticks published, and %d folded into them",
		r.Messages, r.Followers, r.Deliveries, r.Redeliveries, r.Refusals, r.Doubts, r.DoubtsApplied, r.Moved, r.Ticks, r.Folded)
}
