package client

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/oapi-codegen/nullable"

	"github.com/warrenmq/warren/api"
)

// Schedule is a message and the timetable by which it is published. It has either Cron or Every.
type Schedule struct {
	// Cron is five fields, such as "30 2 * * *", or a word such as "@daily".
	Cron string
	// Timezone is the IANA zone of Cron: UTC if empty.
	Timezone string
	// Every is the time between ticks, at least a second.
	Every time.Duration
	// Exchange is DefaultExchange if empty.
	Exchange string
	// Message cannot have a DedupKey or a DeliverAt.
	Message Message
	// Paused applies only if the schedule is new.
	Paused bool
}

// SetSchedule creates or replaces a schedule. A program can call it at every start: a pause is kept,
// and so is the next tick if the timetable is the same.
func (c *Client) SetSchedule(ctx context.Context, name string, s Schedule) (api.Schedule, error) {
	message, err := encode(s.Message)
	if err != nil {
		return api.Schedule{}, err
	}
	fields, _ := marshal(struct { // none of these can fail
		Cron     string `json:"cron,omitzero"`
		Timezone string `json:"timezone,omitzero"`
		EveryMs  int64  `json:"every_ms,omitzero"`
		Exchange string `json:"exchange"`
		Paused   bool   `json:"paused"`
	}{s.Cron, s.Timezone, milliseconds(s.Every), cmp.Or(s.Exchange, DefaultExchange), s.Paused})
	// Spliced in, because an encoder would rewrite the payload's white space.
	body := slices.Concat(fields[:len(fields)-1], []byte(`,"message":`), message, []byte("}"))
	return do[api.Schedule](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.SetScheduleWithBody(ctx, c.vhost, name, jsonType, bytes.NewReader(body))
	}})
}

// Schedule returns a schedule with its next ticks and its last error, or ErrNotFound.
func (c *Client) Schedule(ctx context.Context, name string) (api.Schedule, error) {
	return do[api.Schedule](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.GetSchedule(ctx, c.vhost, name)
	}})
}

// Schedules yields, by name, those that the user may configure. An error is the last thing that it yields.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[api.Schedule, error] {
	return list[api.Schedule](ctx, c, c.vhost, func(ctx context.Context, limit *int, cursor *string) (*http.Response, error) {
		return c.api.ListSchedules(ctx, c.vhost, &api.ListSchedulesParams{Limit: limit, Cursor: cursor})
	})
}

// PauseSchedule lets a schedule's ticks pass unpublished.
func (c *Client) PauseSchedule(ctx context.Context, name string) (api.Schedule, error) {
	return c.setSchedulePaused(ctx, name, true)
}

// ResumeSchedule has a schedule publish again, from its next tick.
func (c *Client) ResumeSchedule(ctx context.Context, name string) (api.Schedule, error) {
	return c.setSchedulePaused(ctx, name, false)
}

func (c *Client) setSchedulePaused(ctx context.Context, name string, paused bool) (api.Schedule, error) {
	return do[api.Schedule](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.UpdateSchedule(ctx, c.vhost, name, api.UpdateScheduleRequest{Paused: nullable.NewNullableWithValue(paused)})
	}})
}

// RunSchedule publishes a schedule's message now, even if it is paused. A try that may have been
// applied is not repeated, and the error is then ErrOutcomeUnknown.
func (c *Client) RunSchedule(ctx context.Context, name string) (api.PublishResult, error) {
	return do[api.PublishResult](ctx, c, request{name: name, unsafeToRepeat: true, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.RunSchedule(ctx, c.vhost, name)
	}})
}

// DeleteSchedule deletes a schedule, if there is one.
func (c *Client) DeleteSchedule(ctx context.Context, name string) error {
	_, err := do[noContent](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.DeleteSchedule(ctx, c.vhost, name)
	}})
	return err
}
