package definitions

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/schedule"
	"github.com/warrenmq/warren/storage/model"
)

// scheduleEntry is in a section that RabbitMQ ignores.
type scheduleEntry struct {
	Name     string         `json:"name"`
	Vhost    string         `json:"vhost,omitzero"`
	Cron     string         `json:"cron,omitzero"`
	Timezone string         `json:"timezone,omitzero"`
	EveryMs  int64          `json:"every_ms,omitzero"`
	Exchange string         `json:"exchange"`
	Message  jsontext.Value `json:"message"`
	Paused   bool           `json:"paused"`
	Owner    string         `json:"owner"`
}

func scheduleEntryOf(s model.Schedule, vhost string) scheduleEntry {
	return scheduleEntry{s.Name, vhost, s.Cron, s.Timezone, s.EveryMs, s.Exchange, jsontext.Value(s.Message), s.Paused, s.Owner}
}

// compacted takes out the spaces, which an export lays out anew.
func compacted(message []byte) string {
	value := jsontext.Value(bytes.Clone(message))
	_ = value.Compact() // the file and the database hold only valid JSON
	return string(value)
}

func (f *file) readSchedule(entry object) {
	v := f.vhostOf(entry)
	d, err := schedule.Checked(model.ScheduleDefinition{
		Name: entry.requiredText("name"), Exchange: entry.requiredText("exchange"), Message: compacted(entry.take("message")),
		Paused: entry.flag("paused", false), Owner: entry.text("owner"),
		Timetable: model.Timetable{Cron: entry.text("cron"), Timezone: entry.text("timezone"), EveryMs: model.Or(entry.integer("every_ms", 1, math.MaxInt64), 0)},
	})
	if err := cmp.Or(err, model.CheckKey("owner", d.Owner)); err != nil {
		entry.document.fail(entry.pointer, "is not a valid schedule: "+trimStop(err))
	}
	f.warnOfUnread(entry, about("schedule", d.Name, v.name))
	v.schedules.add(entry, d.Name, d)
}

// planSchedules treats one that exists as a PUT does, and so keeps its pause.
func (p *planner) planSchedules(v *vhost, held model.VhostDefinition, now time.Time) (changed []model.Schedule) {
	schedules := index(held.Schedules, func(s model.Schedule) string { return s.Name })
	for _, wanted := range sortedValues(v.schedules) {
		s := about("schedule", wanted.Name, v.name)
		present, exists := schedules[wanted.Name]
		importer := cmp.Or(p.importer, auth.Open.Name())
		wanted.Owner = cmp.Or(wanted.Owner, importer)
		// Taking it over would let a user's schedule run on after the user has gone.
		if _, known := p.users[wanted.Owner]; !known && wanted.Owner != importer {
			p.warnings.add(s, "there is no user %q, so it publishes nothing until there is, or until someone sets its message", wanted.Owner)
		}
		if present.ReadAt = now; exists {
			if wanted.Paused = present.Paused; wanted.Message == compacted([]byte(present.Message)) {
				wanted.Message = present.Message
			}
		}
		switch {
		case !exists:
			p.create(&p.report.Created.Schedules, s)
		case wanted != present.ScheduleDefinition:
			p.change(&p.report.Updated.Schedules, "update", s)
		default:
			p.report.Unchanged.Schedules++
			continue
		}
		changed = append(changed, schedule.Redefined(present, wanted))
	}
	return changed
}
