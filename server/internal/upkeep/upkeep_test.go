package upkeep

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
)

const partTime = 10 * time.Millisecond

// rig runs a keeper over tasks that take a given number of parts.
type rig struct {
	t  *testing.T
	mu sync.Mutex
	// found is what the next survey returns, and parts how many each task has left.
	found                             []engine.Task
	parts                             map[key]int
	failing                           bool
	wait                              time.Duration
	surveys, forgets, tries, failures int
	running, mostRunning              int
	done                              []engine.Task
}

type key struct {
	vhost int32
	chore engine.Chore
}

func run(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, parts: map[key]int{}, wait: idlePause}
		ctx, stop := context.WithCancel(t.Context())
		var keeper sync.WaitGroup
		keeper.Go(func() { New(r, r.work, r.report).Run(ctx) })
		synctest.Wait()
		test(r)
		stop()
		if keeper.Wait(); r.running != 0 {
			t.Error("the keeper ended with a part under way")
		}
	})
}

func (r *rig) with(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) Survey(context.Context, time.Duration) (tasks []engine.Task, wait time.Duration, err error) {
	r.with(func() { tasks, wait, r.found, r.surveys = r.found, r.wait, nil, r.surveys+1 })
	return tasks, wait, nil
}

func (r *rig) Forget() { r.with(func() { r.forgets++ }) }

func (r *rig) report(err error) {
	if err != nil {
		r.with(func() { r.failures++ })
	}
}

func (r *rig) work(_ context.Context, task *engine.Task) (more bool, err error) {
	r.with(func() { r.running, r.mostRunning, r.tries = r.running+1, max(r.mostRunning, r.running+1), r.tries+1 })
	time.Sleep(partTime)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running--; r.failing {
		return false, errors.New("away")
	}
	k := key{task.Vhost.ID, task.Chore}
	r.parts[k], r.done = r.parts[k]-1, append(r.done, *task)
	return r.parts[k] > 0, nil
}

func (r *rig) due(vhost int32, chore engine.Chore, parts int, queueIDs ...int64) {
	r.with(func() {
		r.parts[key{vhost, chore}] += parts
		r.found = append(r.found, engine.Task{Chore: chore, Vhost: model.VhostRef{ID: vhost}, QueueIDs: queueIDs})
	})
}

func (r *rig) after(d time.Duration, what string, holds func() bool) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !holds() {
		r.t.Errorf("after %v it is not so that %s: %d surveys, %d tries, parts left %v", d, what, r.surveys, r.tries, r.parts)
	}
}

func TestSmallTasksDoNotWaitForHugeOnes(t *testing.T) {
	run(t, func(r *rig) {
		const huge = 2 * mostParts
		for vhost := range int32(huge) {
			r.due(vhost, engine.ExpiredMessages, 1000)
		}
		r.after(time.Second, "as many vhosts are worked on as may be", func() bool { return r.mostRunning == mostParts })
		r.due(99, engine.LapsedLeases, 1)
		r.due(0, engine.LapsedLeases, 1)
		r.after(8*partTime, "the small tasks are done", func() bool {
			return r.parts[key{99, engine.LapsedLeases}] == 0 && r.parts[key{0, engine.LapsedLeases}] == 0
		})
		r.after(time.Second, "the huge ones share alike", func() bool {
			return max(r.parts[key{1, engine.ExpiredMessages}], r.parts[key{huge - 1, engine.ExpiredMessages}]) <=
				min(r.parts[key{1, engine.ExpiredMessages}], r.parts[key{huge - 1, engine.ExpiredMessages}])+2
		})
	})
}

func TestAVhostHasOnePartAtATimeAndItsTasksOfAChoreMerge(t *testing.T) {
	run(t, func(r *rig) {
		r.due(1, engine.LapsedLeases, 1)
		r.due(1, engine.DueMessages, 1, 7)
		r.due(1, engine.DueMessages, 0, 8)
		r.after(time.Second, "two parts ran in turn, the second for both queues", func() bool {
			return r.mostRunning == 1 && len(r.done) == 2 && slices.Equal(r.done[1].QueueIDs, []int64{7, 8})
		})
	})
}

func TestAFailedTaskRestsAndIsNotLost(t *testing.T) {
	run(t, func(r *rig) {
		r.with(func() { r.failing = true })
		r.due(1, engine.DeadLetters, 1)
		r.after(10*idlePause+2*partTime, "it is tried once a pause", func() bool { return r.tries == 10 && r.failures == 10 })
		r.with(func() { r.failing = false })
		r.after(idlePause, "it is done", func() bool { return len(r.done) == 1 })
	})
}

func TestAFailedTaskIsNotOvertakenByALaterOneOfItsChore(t *testing.T) {
	run(t, func(r *rig) {
		r.with(func() { r.failing, r.wait = true, 4*partTime })
		r.due(1, engine.NewPosts, 1, 7)
		r.after(idlePause+2*partTime, "it has failed", func() bool { return r.failures > 0 })
		r.with(func() { r.failing = false })
		r.due(1, engine.NewPosts, 0, 8)
		r.after(idlePause, "they were done together", func() bool { return len(r.done) == 1 && slices.Equal(r.done[0].QueueIDs, []int64{7, 8}) })
	})
}

func TestSurveysComeWhenWorkIsDueAndOtherwiseSeldom(t *testing.T) {
	run(t, func(r *rig) {
		r.after(fullSurveyEvery, "an idle node has surveyed four times a second, and once in full", func() bool {
			return r.surveys == 241 && r.forgets == 1
		})
		r.with(func() { r.wait, r.surveys = 40*time.Millisecond, 0 })
		r.after(idlePause+40*time.Millisecond, "it has woken for a deadline", func() bool { return r.surveys == 2 })
		r.with(func() { r.wait, r.surveys = idlePause, 0 })
		r.due(1, engine.ExpiredMessages, 1)
		r.after(40*time.Millisecond+partTime, "it has looked for what the part caused", func() bool { return r.surveys == 2 })
	})
}
