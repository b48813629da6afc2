package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// Walk is how far an action has come through the messages that its queue had when it began.
//
// It goes by age, which a message keeps whatever consumers do with it, and so meets each one once. Only a delayed message gets a
// new age, when it ripens. So after the ages that there were, a walk goes through those that have been given out since, in search
// of messages that ripened before it came to them.
type Walk struct {
	// Began is the database's time, and UpTo the queue's last position then.
	Began time.Time
	UpTo  int64
	// HadDelayed says that some of the messages could ripen.
	HadDelayed bool
	// After is the last age that it has passed, and End the last that it is to.
	After, End int64
	Marks      []Mark
}

// Mark says that the ages up to Passed, beyond those of the mark before, were read when the queue's last position was Last.
type Mark struct{ Passed, Last int64 }

func (w *Walk) seeksRipened() bool { return w.End > w.UpTo }

// IsOver tells whether it has passed every message.
func (w *Walk) IsOver() bool { return w.After >= w.End }

// StatesToRead are those that the messages may be in by now, which were in the given ones.
func (w *Walk) StatesToRead(states []model.State) []model.State {
	switch {
	case w.seeksRipened():
		return model.HeldStates
	case slices.Contains(states, model.Blocked) && !slices.Contains(states, model.Ready):
		return append(slices.Clip(states), model.Ready)
	}
	return states
}

// WasIn tells whether a message was in one of the states when the walk began, as far as its row shows.
func (w *Walk) WasIn(states []model.State, m *model.Peeked) bool {
	was := m.State
	switch {
	case m.Handle.Born > w.UpTo, m.State == model.Done && m.Until.After(w.Began):
		return false
	case m.Age > w.UpTo:
		if was = model.Delayed; len(m.Deaths) > 0 && m.DeathList()[0].Redriven {
			was = model.Dead
		}
	case m.State == model.Ready && m.Position > w.UpTo:
		was = model.Blocked
	}
	return slices.Contains(states, was)
}

// HasMet tells whether a message that has ripened was still delayed when the walk came to it.
func (w *Walk) HasMet(m *model.Peeked) bool {
	i, _ := slices.BinarySearchFunc(w.Marks, m.Handle.Born, func(mark Mark, born int64) int { return cmp.Compare(mark.Passed, born) })
	return m.Age > w.UpTo && i < len(w.Marks) && m.Age > w.Marks[i].Last
}

// Pass notes that the walk has dealt with the messages up to an age, which it read when the queue's last position was "last".
func (w *Walk) Pass(age, last int64, states []model.State) {
	if w.After = age; w.seeksRipened() || !w.HadDelayed || !slices.Contains(states, model.Delayed) {
		return
	}
	if w.Marks = append(w.Marks, Mark{age, last}); w.IsOver() {
		w.End = last
	}
}

// Brief is the walk with its marks merged, so that it fits a cursor. It misses nothing. But it meets a second time those
// messages that it left in place, and that ripened before its last part.
func (w Walk) Brief() Walk {
	w.Marks = w.Marks[max(0, len(w.Marks)-1):]
	return w
}
