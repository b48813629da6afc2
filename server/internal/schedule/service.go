// Package schedule keeps the messages that are published by a timetable, and publishes their ticks.
package schedule

import (
	"cmp"
	"context"
	"time"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

// Service checks the requests about schedules, and the user's rights.
type Service struct {
	Broker *broker.Broker
	// NoAuth lets every owner publish.
	NoAuth bool
}

func needConfigure(s auth.Scope, name string) error { return s.Need(auth.Configure, "schedule", name) }

// permit refuses a user who could not publish a schedule's message themselves.
func (v Service) permit(s auth.Scope, d model.ScheduleDefinition) error {
	draft, err := draftOf(d, time.Time{})
	if err != nil {
		return err
	}
	return v.Broker.Permit(s, draft)
}

// Get shows a schedule.
func (v Service) Get(ctx context.Context, s auth.Scope, name string) (model.Schedule, error) {
	if err := needConfigure(s, name); err != nil {
		return model.Schedule{}, err
	}
	found, err := v.Broker.Catalog.Schedule(ctx, s.Vhost, name)
	return Current(found), err
}

// List lists the schedules that the user may configure. A page ends early once their messages take 4 MiB.
func (v Service) List(ctx context.Context, s auth.Scope, page model.Page) (listing model.Listing[model.Schedule], err error) {
	const pageBytes = 4 << 20
	s.User = s.User.Current()
	names, err := model.List(page, func(page model.Page) ([]string, error) { return v.Broker.Catalog.ScheduleNames(ctx, s.Vhost, page) },
		func(name string) string { return name }, func(name string) bool { return s.User.Allows(s.Vhost, auth.Configure, name) })
	if err != nil {
		return listing, err
	}
	listing.Next = names.Next
	listing.Items, err = v.Broker.Catalog.Schedules(ctx, s.Vhost, names.Items, pageBytes)
	for i, found := range listing.Items {
		if listing.Items[i] = Current(found); len(listing.Items) < len(names.Items) {
			listing.Next = found.Name
		}
	}
	return listing, err
}

// Set creates a schedule, or replaces all of one but its pause.
func (v Service) Set(ctx context.Context, s auth.Scope, d model.ScheduleDefinition) (saved model.Schedule, created bool, err error) {
	saved, err = v.edit(ctx, s, d.Name, &d.Exchange, func(current model.Schedule) (model.ScheduleDefinition, error) {
		wanted := d
		if created = current.Version == 0; !created {
			wanted.Paused = current.Paused
		}
		wanted.Owner = s.User.Name()
		return wanted, nil
	})
	return saved, created, err
}

// Patch changes some of a schedule. Nil means not stated.
type Patch struct {
	Timetable func(model.Timetable) model.Timetable
	Exchange  *string
	Message   func(string) (string, error)
	Paused    *bool
}

// Update changes a schedule that exists.
func (v Service) Update(ctx context.Context, s auth.Scope, name string, patch Patch) (model.Schedule, error) {
	return v.edit(ctx, s, name, patch.Exchange, func(current model.Schedule) (d model.ScheduleDefinition, err error) {
		if d = current.ScheduleDefinition; current.Version == 0 {
			return d, model.Missing("schedule", name)
		}
		d.Timetable, d.Exchange, d.Paused = patch.Timetable(d.Timetable), model.Or(patch.Exchange, d.Exchange), model.Or(patch.Paused, d.Paused)
		if patch.Message != nil {
			d.Message, err = patch.Message(d.Message)
		}
		if patch.Exchange != nil || patch.Message != nil {
			d.Owner = s.User.Name()
		}
		return d, err
	})
}

// edit stores what a change makes of a schedule. An exchange that is stated must exist, so that a misspelt one is not found out at the first tick.
func (v Service) edit(ctx context.Context, s auth.Scope, name string, exchange *string, change func(model.Schedule) (model.ScheduleDefinition, error)) (model.Schedule, error) {
	if err := needConfigure(s, name); err != nil {
		return model.Schedule{}, err
	}
	var unusable error
	if exchange != nil {
		unusable = v.Broker.NeedExchange(s, *exchange)
	}
	s.User = s.User.Current() // a later check must not ask the database while the schedule is locked
	saved, err := v.Broker.Catalog.EditSchedule(ctx, s.Vhost, name, func(current model.Schedule) (*model.Schedule, error) {
		d, err := change(current)
		if err == nil {
			d, err = Checked(d)
		}
		if err == nil {
			err = v.permit(s, d)
		}
		if err := cmp.Or(err, unusable); err != nil {
			return nil, err
		}
		return new(Redefined(current, d)), nil
	})
	return Current(saved), err
}

// Delete deletes a schedule, if there is one.
func (v Service) Delete(ctx context.Context, s auth.Scope, name string) error {
	if err := needConfigure(s, name); err != nil {
		return err
	}
	s.User = s.User.Current()
	_, err := v.Broker.Catalog.EditSchedule(ctx, s.Vhost, name, func(current model.Schedule) (*model.Schedule, error) {
		if current.Version == 0 || current.Owner == s.User.Name() { // an owner who has lost the right can still clear up
			return nil, nil
		}
		if err := v.permit(s, current.ScheduleDefinition); model.CodeOf(err) == model.AccessRefused {
			return nil, err
		}
		return nil, nil
	})
	return err
}

// Run publishes a schedule's message now, as the user.
func (v Service) Run(ctx context.Context, s auth.Scope, name string) (receipt model.Receipt, err error) {
	found, err := v.Get(ctx, s, name)
	if err != nil {
		return receipt, err
	}
	draft, err := draftOf(found.ScheduleDefinition, found.ReadAt.Truncate(time.Millisecond))
	if err == nil {
		receipt, err = v.Broker.Publish(s, draft)
	}
	if err == nil {
		_ = v.Broker.Catalog.NoteRun(context.WithoutCancel(ctx), s.Vhost, name) // a failure must not hide that it was published
	}
	return receipt, err
}
