// Package timetable says when a schedule ticks. It does no I/O.
package timetable

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files

	"github.com/netresearch/go-cron"

	"github.com/warrenmq/warren/storage/model"
)

const leastEveryMs = 1000

// As in crontab, a day that meets either of two restricted day fields counts.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)

// Times are the ticks of a timetable.
type Times struct {
	every time.Duration
	// wall gives readings of the clock in zone, as if they were times in UTC.
	wall *cron.SpecSchedule
	zone *time.Location
}

// Normalized gives a timetable the one form in which it is stored and compared.
func Normalized(t model.Timetable) model.Timetable {
	if t.Cron = strings.Join(strings.Fields(t.Cron), " "); t.Cron != "" {
		t.Timezone = cmp.Or(t.Timezone, "UTC")
	}
	return t
}

// Parse refuses a normalized timetable that is malformed or never ticks.
func Parse(t model.Timetable) (Times, error) {
	switch {
	case t.Cron == "" && t.EveryMs == 0:
		return Times{}, model.Invalid("cron", "A schedule needs a cron, or an every_ms of at least %d.", leastEveryMs)
	case t.Cron != "" && t.EveryMs != 0:
		return Times{}, model.Invalid("every_ms", "A schedule has either a cron or an every_ms, not both.")
	case t.Cron != "":
		return parseCron(t)
	case t.Timezone != "":
		return Times{}, model.Invalid("timezone", "timezone needs a cron. It means nothing to every_ms.")
	}
	return Times{every: time.Duration(t.EveryMs) * time.Millisecond}, model.CheckRange("every_ms", &t.EveryMs, leastEveryMs, model.MaxDelayMs)
}

func parseCron(t model.Timetable) (Times, error) {
	if err := cmp.Or(model.CheckKey("cron", t.Cron), model.CheckKey("timezone", t.Timezone)); err != nil {
		return Times{}, err
	}
	zone, err := time.LoadLocation(t.Timezone)
	if err != nil || strings.HasPrefix(strings.ToLower(t.Timezone), "local") { // which would differ between nodes
		return Times{}, model.Invalid("timezone", "timezone is %q, and must be the IANA name of a zone, such as Europe/Berlin.", t.Timezone)
	}
	if strings.Contains(t.Cron, "TZ=") {
		return Times{}, model.Invalid("cron", "cron must not name a zone. Give that as timezone.")
	}
	parsed, err := parser.Parse(t.Cron)
	if err != nil && strings.Contains(err.Error(), " option") { // the library's own, which no user can set
		return Times{}, model.Invalid("cron", "cron is %q, and may have only numbers, names, ranges, lists and steps. L, W and # are not supported.", t.Cron)
	} else if err != nil {
		return Times{}, model.Invalid("cron", `cron is %q, and must be five fields such as "30 2 * * 1-5", or a word such as @daily: %s.`, t.Cron, err)
	}
	wall, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Times{}, model.Invalid("cron", "cron is %q, which names no times of day. For an interval, use every_ms.", t.Cron)
	}
	wall.Location, wall.MaxSearchYears = time.UTC, 9 // there is no 29th of February in 2100
	if wall.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Times{}, model.Invalid("cron", "cron is %q, which never fires, since no year has such a date.", t.Cron)
	}
	return Times{wall: wall, zone: zone}, nil
}

// Next is the first tick after a moment. Those of an interval keep in step with an earlier tick, or with when it was set.
func (t Times) Next(earlier, after time.Time) time.Time {
	if t.wall == nil {
		return earlier.Add((after.Sub(earlier)/t.every + 1) * t.every)
	}
	// A timetable for every hour goes by the time that passes. Any other ticks once for each time that it names: at the change of
	// clocks if that skips the time, and at its first coming if it repeats it.
	const everyHour = 1<<24 - 1
	onceEach := t.wall.Hour&everyHour != everyHour
	for inside := after; ; {
		start, end := inside.In(t.zone).ZoneBounds()
		if !end.IsZero() && !end.After(inside) { // past a zone's listed changes, Go ends a leap year a day early
			end = inside.Add(24 * time.Hour)
		}
		if repeated := t.offset(start.Add(-time.Second)) - t.offset(inside); onceEach && repeated > 0 && !start.IsZero() && after.Before(start.Add(repeated)) {
			after = start.Add(repeated - time.Second)
		}
		tick := t.wall.Next(after.UTC().Add(t.offset(inside))).Add(-t.offset(inside))
		switch {
		case end.IsZero() || tick.Before(end):
			return tick
		case onceEach && tick.Before(end.Add(t.offset(end)-t.offset(inside))):
			return end.UTC()
		}
		inside, after = end, end.Add(-time.Second)
	}
}

func (t Times) offset(at time.Time) time.Duration {
	_, seconds := at.In(t.zone).Zone()
	return time.Duration(seconds) * time.Second
}
