package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// surveyOf returns a function that gives a new survey's task of one chore, or nil.
func surveyOf(r *rig, chore Chore) func() *Task {
	surveyor := r.NewSurveyor()
	return func() *Task {
		tasks, _, err := surveyor.Survey(ctx, time.Second)
		check(r.t, err)
		if i := slices.IndexFunc(tasks, func(task Task) bool { return task.Chore == chore }); i >= 0 {
			return &tasks[i]
		}
		return nil
	}
}

func (r *rig) wantPosted(task *Task, want ...string) {
	r.t.Helper()
	if task == nil {
		r.t.Fatalf("the survey found nothing, want %v", want)
	}
	posted, err := r.Posted(ctx, task)
	check(r.t, err)
	if got := column(posted, func(p *Posted) string { return p.RoutingKey }); !slices.Equal(got, want) {
		r.t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnOutboxRowThatCommitsLateIsFoundAndNotOvertaken(t *testing.T) {
	r := newRig(t)
	survey, late := surveyOf(r, NewPosts), r.connect()
	r.exec(late, `BEGIN; SELECT warren.publish('amq.topic', 'late', '1')`)
	r.exec(r.sql, `SELECT warren.publish('amq.topic', 'early', '2')`)
	task := survey()
	r.wantPosted(task, "early")
	if again := survey(); again != nil {
		t.Errorf("a second survey found %+v", again)
	}
	r.exec(late, `SELECT warren.publish('amq.topic', 'later', '3'); COMMIT`)
	r.wantPosted(task, "late", "early", "later")
	r.exec(r.sql, `DELETE FROM warren.outbox WHERE routing_key = 'early'`)
	r.wantPosted(survey(), "late", "later")
}

func TestADeadlineThatCommitsLateIsNotLeftBelowTheFloor(t *testing.T) {
	r := newRig(t)
	survey, late := surveyOf(r, Tombstones), r.connect()
	r.exec(late, `SET application_name = 'warren'`)
	r.exec(late, `BEGIN; INSERT INTO warren.tombstones VALUES (7)`)
	began := time.Now()
	eventually(t, "the deadline is well past", func() bool { return survey() == nil && time.Since(began) > 300*time.Millisecond })
	r.exec(late, `COMMIT`)
	task := survey()
	if task == nil {
		t.Fatal("the survey missed the tombstone")
	}
	_, err := r.Reap(ctx, task)
	check(t, err)
	r.want(1, `SELECT count(*) FROM warren.tombstones WHERE final`)
}

func TestADeletedQueueLeavesNoRow(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{MaxPriority: new(3)})
	delayed := entry("later", 1, "q")
	delayed.DelayMs = 60_000
	check(t, r.publish(entry("a", 1, "q"), entry("b", 1, "q"), delayed))
	_, err := r.take(queue, 1)
	check(t, err)
	_, err = r.catalog.DeleteVhost(ctx, "default")
	check(t, err)
	for range 2 {
		r.exec(r.sql, `UPDATE warren.tombstones SET due_at = now()`)
		r.reap()
	}
	r.exec(r.sql, `UPDATE warren.routing_log SET logged_at = now() - interval '1 hour'`)
	check(t, r.catalog.TrimRoutingLog(ctx))
	for _, table := range []string{"ready", "leased", "delayed", "counters", "locks", "tombstones", "exchanges", "routing_log"} {
		r.want(0, `SELECT count(*) FROM warren.`+table)
	}
}
