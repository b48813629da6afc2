// Package upkeep does the work that time brings due: lapsed leases, delays, expiry, dead letters, the outbox.
// Every node runs it, by the database's clock. There is no leader.
//
// Work is done in bounded parts. Vhosts take turns at them, and so do the chores within a vhost.
package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/engine"
)

const (
	// idlePause bounds how late new work is noticed, and is how long a task rests after a failure.
	idlePause = 250 * time.Millisecond
	// busyPause lets work that trickles in gather into fewer parts.
	busyPause = 5 * time.Millisecond
	// fullSurveyEvery is how often a survey looks at everything, as a safeguard against a clock that was set back.
	fullSurveyEvery = time.Minute
	// mostParts is how many vhosts are worked on at once.
	mostParts = 4
)

// Surveyor finds the tasks that have come up since it last looked, and tells how long it may rest.
type Surveyor interface {
	Survey(ctx context.Context, idle time.Duration) (tasks []engine.Task, wait time.Duration, err error)
	// Forget makes the next survey look at everything.
	Forget()
}

// Work does a bounded part of a task, moves the task on, and tells whether there may be more.
type Work func(ctx context.Context, task *engine.Task) (more bool, err error)

// Keeper does one node's upkeep.
type Keeper struct {
	surveyor Surveyor
	work     Work
	// report hears how each survey and part has gone.
	report func(error)

	// tasks has, for each vhost with work, the tasks that wait, in turn. turns are the vhosts that have no part under way.
	tasks map[int32][]engine.Task
	turns []int32
	// resting are tasks that have failed, and wait to be tried again.
	resting []engine.Task
	running int
}

// New returns a keeper.
func New(surveyor Surveyor, work Work, report func(error)) *Keeper {
	return &Keeper{surveyor: surveyor, work: work, report: report, tasks: map[int32][]engine.Task{}}
}

type part struct {
	task engine.Task
	more bool
	err  error
}

// Run works until the context ends, and then waits for the parts under way.
func (k *Keeper) Run(ctx context.Context) {
	var (
		ended      = make(chan part)
		survey     = time.NewTimer(0)
		surveyAt   time.Time
		soonest    time.Time
		full, rest = time.NewTicker(fullSurveyEvery), time.NewTicker(idlePause)
	)
	for {
		k.startParts(ctx, ended)
		select {
		case <-survey.C:
			began := time.Now()
			tasks, wait, err := k.surveyor.Survey(ctx, idlePause)
			k.report(err)
			for _, task := range tasks {
				k.add(task)
			}
			// A survey that has much to look at leaves as much time to others.
			soonest = time.Now().Add(max(busyPause, time.Since(began)))
			surveyAt = slices.MaxFunc([]time.Time{soonest, began.Add(wait)}, time.Time.Compare)
			survey.Reset(time.Until(surveyAt))
		case p := <-ended:
			if k.finish(p); p.err == nil && soonest.Before(surveyAt) {
				surveyAt = soonest // one chore's work is often the cause of another's
				survey.Reset(time.Until(surveyAt))
			}
		case <-rest.C:
			for _, task := range k.resting {
				k.add(task)
			}
			k.resting = nil
		case <-full.C:
			k.surveyor.Forget()
		case <-ctx.Done():
			for ; k.running > 0; k.running-- {
				<-ended
			}
			return
		}
	}
}

// add puts a task behind the others of its vhost, or merges it with the one of its chore that waits.
func (k *Keeper) add(task engine.Task) {
	id := task.Vhost.ID
	waiting, known := k.tasks[id]
	if !known {
		k.turns = append(k.turns, id)
	}
	if i := slices.IndexFunc(waiting, func(t engine.Task) bool { return t.Chore == task.Chore }); i >= 0 {
		waiting[i] = waiting[i].Merge(task)
	} else {
		k.tasks[id] = append(waiting, task)
	}
}

func (k *Keeper) startParts(ctx context.Context, ended chan<- part) {
	for ; k.running < mostParts && len(k.turns) > 0; k.running++ {
		id := k.turns[0]
		p := part{task: k.tasks[id][0]}
		k.turns, k.tasks[id] = k.turns[1:], k.tasks[id][1:]
		// The earlier work of a chore must not be overtaken, or messages would be routed out of order.
		if i := slices.IndexFunc(k.resting, func(t engine.Task) bool { return t.Vhost.ID == id && t.Chore == p.task.Chore }); i >= 0 {
			p.task, k.resting = k.resting[i].Merge(p.task), slices.Delete(k.resting, i, i+1)
		}
		go func() {
			p.more, p.err = k.work(ctx, &p.task)
			ended <- p
		}()
	}
}

func (k *Keeper) finish(p part) {
	k.running--
	if k.report(p.err); p.err != nil {
		k.resting = append(k.resting, p.task)
	} else if p.more {
		k.add(p.task)
	}
	if id := p.task.Vhost.ID; len(k.tasks[id]) > 0 {
		k.turns = append(k.turns, id)
	} else {
		delete(k.tasks, id)
	}
}
