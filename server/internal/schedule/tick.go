package schedule

import (
	"cmp"
	"context"
	"errors"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/server/internal/timetable"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// PublishDue publishes some of a vhost's ticks that are due, and tells whether there may be more. Any node may try the
// same tick, and one succeeds. Those that are refused are tried again later.
func (v Service) PublishDue(ctx context.Context, task *engine.Task) (more bool, err error) {
	due, err := v.Broker.Catalog.DueSchedules(ctx, task.Vhost.ID, task.First, task.Last, engine.StepBytes/2)
	if err != nil || due == nil {
		return false, err
	}
	ticks := make([]broker.Tick, len(due))
	for i, s := range due {
		if ticks[i], err = v.tickOf(ctx, task.Vhost.Name, s); err != nil {
			return false, err
		}
	}
	arrivals, err := v.Broker.PublishTicks(task.Vhost, ticks)
	var (
		refused []int64
		reasons []string
	)
	for i, arrival := range arrivals {
		if arrival.Err != nil && !errors.Is(arrival.Err, rules.ErrMoved) {
			refused, reasons = append(refused, due[i].Version), append(reasons, arrival.Err.Error())
		}
	}
	if refused != nil {
		err = v.Broker.Catalog.PostponeTicks(ctx, refused, reasons)
	}
	return true, err
}

func (v Service) tickOf(ctx context.Context, vhost string, s model.Schedule) (tick broker.Tick, err error) {
	tick = broker.Tick{Version: s.Version, Owner: auth.Scope{Vhost: vhost, User: auth.Open}}
	if !v.NoAuth {
		if tick.Owner.User, err = v.Broker.Auth.Named(ctx, s.Owner); err != nil {
			return tick, err
		}
	}
	times, unknownZone := timetable.Parse(s.Timetable)
	tick.Draft, tick.Refusal = draftOf(s.ScheduleDefinition, s.NextAt)
	if tick.Refusal = cmp.Or(unknownZone, tick.Refusal); tick.Owner.User == nil {
		tick.Refusal = model.Errorf(model.AccessRefused, "Its owner, the user %q, does not exist. Set its message again to become the owner.", s.Owner)
	}
	if tick.Refusal == nil {
		tick.Next = times.Next(s.NextAt, s.ReadAt)
	}
	return tick, nil
}
