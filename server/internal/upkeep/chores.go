package upkeep

import (
	"context"
	"time"

	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/server/internal/schedule"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/pg"
)

// unusedPause is how long a queue that stays for its dead letters is left alone.
const unusedPause = 20 * time.Millisecond

// Chores does each task with the part of the node that knows how.
func Chores(b *broker.Broker, schedules schedule.Service) Work {
	chores := map[engine.Chore]Work{
		engine.LapsedLeases:    b.Engine.TakeBackLapsed,
		engine.DueMessages:     b.Engine.Ripen,
		engine.ExpiredMessages: b.Engine.Expire,
		engine.DeadLetters:     b.RouteDeadLetters,
		engine.RefusedPosts:    b.RoutePosted,
		engine.NewPosts:        b.RoutePosted,
		engine.TimedOutHolders: b.EndTimedOut,
		engine.Tombstones:      b.Engine.Reap,
		engine.OldDedupKeys:    b.Engine.ForgetDedupKeys,
		engine.OldHistory:      b.Engine.ForgetHistory,
		engine.DueSchedules:    schedules.PublishDue,
		engine.UnusedQueues: func(ctx context.Context, task *engine.Task) (more bool, err error) {
			due, err := b.Topology.RemoveUnusedQueues(ctx, task.Vhost.ID, task.First)
			if len(due) > 0 {
				time.Sleep(unusedPause)
			}
			return len(due) > 0, err
		},
	}
	return func(ctx context.Context, task *engine.Task) (bool, error) {
		return chores[task.Chore](pg.ForTenant(ctx, task.Vhost.Name), task)
	}
}
