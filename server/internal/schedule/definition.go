package schedule

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/server/internal/timetable"
	"github.com/warrenmq/warren/storage/model"
)

const tickHeader = "x-scheduled-at"

// message is the JSON that a schedule stores.
type message struct {
	broker.Draft
	Key     string         `json:"routing_key"`
	Payload jsontext.Value `json:"payload"`
	Bytes   *[]byte        `json:"payload_base64"`
}

// draftOf is what a schedule publishes for a tick.
func draftOf(d model.ScheduleDefinition, tick time.Time) (broker.Draft, error) {
	var m message
	if err := json.Unmarshal([]byte(d.Message), &m, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return m.Draft, model.Invalid("message", "message must be an object with the fields of a publish: %s.", err)
	}
	m.Exchange, m.RoutingKey = d.Exchange, m.Key
	err := m.SetPayload(m.Payload, m.Bytes)
	var own map[string]jsontext.Value
	switch err = cmp.Or(err, m.Check()); {
	case err != nil:
	case m.DedupKey != nil || m.DedupWindowMs != nil || m.DeliverAt != nil:
		err = model.Invalid("", "A schedule's message takes no dedup_key, dedup_window_ms or deliver_at.")
	case json.Unmarshal(m.Headers, &own, jsontext.AllowDuplicateNames(true)) == nil && own[tickHeader] != nil:
		err = model.Invalid("headers", "headers must not have %s, which each tick sets.", tickHeader)
	default:
		m.Headers = broker.WithHeader(m.Headers, tickHeader, tick.UTC().Format(time.RFC3339Nano))
	}
	return m.Draft, model.Within("message", err)
}

// Checked normalizes a definition, and refuses one that no node could run.
func Checked(d model.ScheduleDefinition) (model.ScheduleDefinition, error) {
	d.Timetable = timetable.Normalized(d.Timetable)
	_, err := timetable.Parse(d.Timetable)
	if d.Exchange == "" && err == nil {
		err = model.Invalid("exchange", "A schedule needs an exchange. To publish to the queue that its routing key names, use amq.default.")
	}
	if err := cmp.Or(model.CheckName("name", d.Name), err, model.CheckName("exchange", d.Exchange), model.CheckSize("message", len(d.Message), model.MaxScheduleBytes)); err != nil {
		return d, err
	}
	_, err = draftOf(d, time.Time{})
	return d, err
}

// Redefined gives a schedule, which may be the zero value but for ReadAt, a checked definition.
func Redefined(current model.Schedule, d model.ScheduleDefinition) model.Schedule {
	s := Current(current)
	if d.Timetable != s.Timetable {
		times, _ := timetable.Parse(d.Timetable)
		now := s.ReadAt.Truncate(time.Millisecond)
		s.NextAt, s.LastError = times.Next(now, s.ReadAt), nil
	}
	if s.ScheduleDefinition = d; d.Paused {
		s.LastError = nil
	}
	return s
}

// Current passes over the ticks that have fallen while a schedule was paused.
func Current(s model.Schedule) model.Schedule {
	if s.Paused && !s.NextAt.After(s.ReadAt) {
		ticks := Upcoming(s, 2)
		s.NextAt = ticks[len(ticks)-1]
	}
	return s
}

// Upcoming lists a schedule's next ticks. If the first is overdue, it stands for all that were missed.
// A node that lacks the schedule's zone knows only the first.
func Upcoming(s model.Schedule, count int) []time.Time {
	times, err := timetable.Parse(s.Timetable)
	ticks := []time.Time{s.NextAt.UTC()}
	for after := s.ReadAt; len(ticks) < count && err == nil; {
		if last := ticks[len(ticks)-1]; last.After(after) {
			after = last
		}
		ticks = append(ticks, times.Next(s.NextAt, after).UTC())
	}
	return ticks
}
