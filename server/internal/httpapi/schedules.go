package httpapi

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/schedule"
	"github.com/warrenmq/warren/storage/model"
)

func showSchedule(s model.Schedule) api.Schedule {
	const upcoming = 5
	shown := api.Schedule{
		Name: s.Name, Cron: optional(s.Cron), Timezone: optional(s.Timezone), EveryMs: optional(s.EveryMs), Exchange: s.Exchange, Paused: s.Paused,
		Owner: s.Owner, NextAt: s.NextAt.UTC(), Upcoming: schedule.Upcoming(s, upcoming), LastError: s.LastError, CreatedAt: s.CreatedAt.UTC(),
	}
	if s.LastAt != nil {
		shown.LastAt = new(s.LastAt.UTC())
	}
	_ = json.Unmarshal([]byte(s.Message), &shown.Message, verbatim) // it was checked when it was stored
	return shown
}

// members are the fields of a JSON object, each byte for byte.
type members map[string]jsontext.Value

func (m members) text() string {
	out := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(m)) {
		out = append(append(appendString(out, ","[:min(i, 1)], name), ':'), m[name]...)
	}
	return string(append(out, '}'))
}

// messageText is the JSON that a schedule stores. An encoder would drop the spaces in the payload.
func messageText(m api.ScheduleMessageRequest) string {
	if string(m.Headers) == "null" {
		m.Headers = nil
	}
	fields := members{}
	encoded, _ := json.Marshal(m, verbatim) // it has just been decoded
	if _ = json.Unmarshal(encoded, &fields, verbatim); m.Payload != nil {
		fields["payload"] = jsontext.Value(m.Payload)
	}
	return fields.text()
}

// patchedMessage replaces the fields of a stored message that a patch has.
func patchedMessage(current string, patch []byte) (string, error) {
	var (
		stated  api.ScheduleMessageRequest
		fields  members
		changes members
	)
	if err := decodeJSON(patch, &stated); err != nil {
		return "", model.Within("message", err)
	}
	if _ = json.Unmarshal([]byte(current), &fields, verbatim); stated.Payload != nil || stated.PayloadBase64 != nil {
		delete(fields, "payload")
		delete(fields, "payload_base64")
	}
	_ = json.Unmarshal(patch, &changes, verbatim)
	maps.Copy(fields, changes)
	err := decodeJSON([]byte(fields.text()), &stated)
	return messageText(stated), err
}

func patchedTimetable(t model.Timetable, p *api.UpdateScheduleRequest) model.Timetable {
	if p.EveryMs.IsSpecified() && !p.EveryMs.IsNull() {
		t.Cron, t.Timezone = "", ""
	}
	if p.Cron.IsSpecified() && !p.Cron.IsNull() {
		t.EveryMs = 0
	}
	return model.Timetable{
		Cron: model.Or(merged(&t.Cron, p.Cron), ""), Timezone: model.Or(merged(&t.Timezone, p.Timezone), ""), EveryMs: model.Or(merged(&t.EveryMs, p.EveryMs), 0),
	}
}

func (h *handler) ListSchedules(w http.ResponseWriter, r *http.Request, vhost string, p api.ListSchedulesParams) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showSchedule, func(page model.Page) (model.Listing[model.Schedule], error) {
			return h.schedules.List(ctx, s, page)
		})
	})
}

func (h *handler) GetSchedule(w http.ResponseWriter, r *http.Request, vhost, name string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		found, err := h.schedules.Get(ctx, s, name)
		return answer(w, showSchedule(found), err)
	})
}

func (h *handler) SetSchedule(w http.ResponseWriter, r *http.Request, vhost, name string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, m *api.SetScheduleRequest) error {
		saved, created, err := h.schedules.Set(ctx, s, model.ScheduleDefinition{
			Name: name, Exchange: m.Exchange, Message: messageText(m.Message), Paused: model.Or(m.Paused, false),
			Timetable: model.Timetable{Cron: model.Or(m.Cron, ""), Timezone: model.Or(m.Timezone, ""), EveryMs: model.Or(m.EveryMs, 0)},
		})
		if err == nil {
			respond(w, declared(created), showSchedule(saved))
		}
		return err
	})
}

func (h *handler) UpdateSchedule(w http.ResponseWriter, r *http.Request, vhost, name string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, m *api.UpdateScheduleRequest) error {
		patch := schedule.Patch{Exchange: m.Exchange, Timetable: func(t model.Timetable) model.Timetable { return patchedTimetable(t, m) }}
		if m.Paused.IsSpecified() {
			patch.Paused = new(model.Or(merged(nil, m.Paused), false))
		}
		if m.Message != nil && string(m.Message) != "null" {
			patch.Message = func(current string) (string, error) { return patchedMessage(current, m.Message) }
		}
		saved, err := h.schedules.Update(ctx, s, name, patch)
		return answer(w, showSchedule(saved), err)
	})
}

func (h *handler) DeleteSchedule(w http.ResponseWriter, r *http.Request, vhost, name string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error { return done(w, h.schedules.Delete(ctx, s, name)) })
}

func (h *handler) RunSchedule(w http.ResponseWriter, r *http.Request, vhost, name string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, _ *struct{}) error {
		receipt, err := h.schedules.Run(ctx, s, name)
		return answer(w, showReceipt(receipt), err)
	})
}
