package engine

import (
	"context"
	"slices"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// mostTries is how often an action goes after a message that keeps changing its place, before it counts it as skipped.
const mostTries = 10

// Act does something to messages, none of them unacked. Its outcome says how many it did, and which it missed.
type Act func(found []model.Peeked) (rules.Outcome, error)

// Action is an Act for each selected message that a queue had when the walk began.
type Action struct {
	Selection
	Walk rules.Walk
	Act  Act
	// Most ends it, once so many are done.
	Most          int
	Done, Skipped int
	// unseen are the first positions, in order, of those of the filter's handles that it has not met.
	unseen []int64
}

// IsOver tells whether the action has nothing more to do.
func (a *Action) IsOver() bool { return a.Walk.IsOver() || a.Done >= a.Most }

// BeginWalk starts one through the messages that a queue has now.
func (e *Engine) BeginWalk(ctx context.Context, queueID int64) (w rules.Walk, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`SELECT position, position, delayed > 0, clock_timestamp() FROM warren.totals($1)`, queueID).Into(&w.UpTo, &w.End, &w.HadDelayed, &w.Began)
		return nil
	})
	return w, err
}

// Run does a part of an action, and further ones until it is over or is not to go on.
func (e *Engine) Run(ctx context.Context, a *Action, goOn func() bool) error {
	byHandles := a.Filter != nil && a.Filter.Handles != nil
	if byHandles {
		a.unseen = distinct(column(a.Filter.Handles, func(h *model.Handle) int64 { return h.Born }))
	}
	for first := true; !a.IsOver() && (first || goOn()); first = false {
		if len(a.States) == 0 || byHandles && len(a.unseen) == 0 {
			a.Walk.After = a.Walk.End
			break
		} else if byHandles { // no message is older than its first position
			a.Walk.After = max(a.Walk.After, min(a.unseen[0], a.Walk.UpTo)-1)
		}
		if err := e.runPart(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) runPart(ctx context.Context, a *Action) error {
	selection, w := a.Selection, &a.Walk
	selection.States = w.StatesToRead(a.States)
	part, err := e.scan(ctx, selection, span{after: model.Place{Position: w.After}, upTo: w.End, limit: partRows})
	found := slices.DeleteFunc(part.found, func(m model.Peeked) bool { return !w.WasIn(a.States, &m) || w.HasMet(&m) })
	for i := range found {
		if at, ok := slices.BinarySearch(a.unseen, found[i].Handle.Born); ok {
			a.unseen = slices.Delete(a.unseen, at, at+1)
		}
	}
	for len(found) > 0 && !a.IsOver() && err == nil {
		some := min(len(found), a.Most-a.Done)
		err, found = e.pursue(ctx, a, found[:some], part.last), found[some:]
	}
	if err == nil {
		w.Pass(model.Or(part.next, model.Place{Position: w.End}).Position, part.last, a.States)
	}
	return err
}

// pursue acts on messages that were found when the queue's last position was "last", and follows those that have changed their places.
func (e *Engine) pursue(ctx context.Context, a *Action, found []model.Peeked, last int64) error {
	for try := 0; len(found) > 0; try++ {
		free := slices.DeleteFunc(slices.Clone(found), func(m model.Peeked) bool { return m.State == model.Unacked || try == mostTries })
		if a.Skipped += len(found) - len(free); len(free) == 0 {
			break
		}
		outcome, err := a.Act(free)
		if a.Done += outcome.Done; err != nil {
			return err
		}
		a.Skipped += len(free) - outcome.Done - len(outcome.Missed)
		missed := make(map[model.Place]bool, len(outcome.Missed))
		for _, place := range outcome.Missed {
			missed[place] = true
		}
		if found, err = e.findAgain(ctx, a, slices.DeleteFunc(free, func(m model.Peeked) bool { return !missed[m.Place] }), last); err != nil {
			return err
		}
	}
	return nil
}

// findAgain looks for messages at their ages and, if some were delayed, among all that have joined the queue since "last".
func (e *Engine) findAgain(ctx context.Context, a *Action, missed []model.Peeked, last int64) (found []model.Peeked, err error) {
	if len(missed) == 0 {
		return nil, nil
	}
	wanted, mayHaveRipened := make(map[model.Handle]bool, len(missed)), false
	for _, m := range missed {
		wanted[m.Handle], mayHaveRipened = true, mayHaveRipened || m.State == model.Delayed
	}
	selection := Selection{QueueID: a.QueueID, States: model.HeldStates, Filter: a.Filter}
	read := func(after, upTo int64) (now int64) {
		for next := (&model.Place{Position: after}); next != nil && err == nil && len(wanted) > 0; {
			var some part
			some, err = e.scan(ctx, selection, span{after: *next, upTo: upTo, limit: partRows})
			for _, m := range some.found {
				if wanted[m.Handle] && (m.State == model.Unacked || a.Walk.WasIn(a.States, &m)) {
					found = append(found, m)
				}
				delete(wanted, m.Handle)
			}
			next, now = some.next, some.last
		}
		return now
	}
	if now := read(missed[0].Age-1, missed[len(missed)-1].Age); mayHaveRipened {
		read(last, now)
	}
	return found, err
}
