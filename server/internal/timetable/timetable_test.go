package timetable

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

func parse(t *testing.T, cron, zone string) Times {
	t.Helper()
	times, err := Parse(Normalized(model.Timetable{Cron: cron, Timezone: zone}))
	if err != nil {
		t.Fatal(err)
	}
	return times
}

func TestTicks(t *testing.T) {
	const layout = "2006-01-02T15:04"
	for _, each := range []struct{ name, cron, zone, ticks string }{
		{"a time that is skipped", "30 2 * * *", "Europe/Berlin", "2027-03-27T01:30 2027-03-28T01:00 2027-03-29T00:30"},
		{"a time that comes twice", "30 2 * * *", "Europe/Berlin", "2027-10-30T00:30 2027-10-31T00:30 2027-11-01T01:30"},
		{"from within the repeat", "30 2 * * *", "Europe/Berlin", "2027-10-31T01:10 2027-11-01T01:30"},
		{"several that are skipped", "0,30 2,3 * * *", "Europe/Berlin", "2027-03-28T00:00 2027-03-28T01:00 2027-03-28T01:30 2027-03-29T00:00"},
		{"every hour, through the repeat", "30 * * * *", "Europe/Berlin", "2027-10-30T23:30 2027-10-31T00:30 2027-10-31T01:30 2027-10-31T02:30"},
		{"every hour, through the gap", "30 * * * *", "Europe/Berlin", "2027-03-28T00:30 2027-03-28T01:30"},
		{"a midnight that is skipped", "@daily", "America/Santiago", "2027-09-04T04:00 2027-09-05T04:00 2027-09-06T03:00"},
		{"the end of a distant leap year", "0 12 * * *", "Europe/Berlin", "2040-12-30T11:00 2040-12-31T11:00 2041-01-01T11:00"},
		{"either day field", "0 0 1 * mon", "", "2027-03-29T00:00 2027-04-01T00:00 2027-04-05T00:00"},
		{"Sunday as 7", " 0  0 * * 7", "", "2027-03-22T00:00 2027-03-28T00:00"},
		{"a rare date", "0 0 29 2 *", "", "2096-02-29T00:00 2104-02-29T00:00"},
	} {
		times, ticks := parse(t, each.cron, each.zone), strings.Fields(each.ticks)
		at, _ := time.Parse(layout, ticks[0])
		for _, want := range ticks[1:] {
			if at = times.Next(at, at); at.UTC().Format(layout) != want {
				t.Errorf("%s: got %v, want %s", each.name, at, want)
			}
		}
	}
}

func TestADailyTimeTicksOnceEachDayInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "America/Havana", "Europe/Dublin"} {
		for hour := range 4 {
			clock := time.Date(0, 1, 1, hour, random.IntN(60), 0, 0, time.UTC)
			times := parse(t, clock.Format("4 15 * * *"), zone)
			day := time.Date(2027+random.IntN(20), 1, 1, 12, 0, 0, 0, times.zone)
			for at, n := day, 1; n < 800; n++ {
				if at = times.Next(at, at); at.In(times.zone).YearDay() != day.AddDate(0, 0, n).YearDay() {
					t.Fatalf("tick %d of %s in %s is at %v", n, clock.Format("15:04"), zone, at.In(times.zone))
				}
			}
		}
	}
}

func TestAnIntervalKeepsItsStep(t *testing.T) {
	times, _ := Parse(model.Timetable{EveryMs: 60_000})
	start := time.Unix(7, 0)
	for after, want := range map[int64]int64{7: 67, 66: 67, 67: 127, 1000: 1027} {
		if got := times.Next(start, time.Unix(after, 0)).Unix(); got != want {
			t.Errorf("after %d: got %d, want %d", after, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for timetable, cause := range map[model.Timetable]string{
		{Cron: "0 0 31 2,4 *"}: "never fires", {Cron: "@every 5m"}: "every_ms", {Cron: "@reboot"}: "five fields", {Cron: "@triggered"}: "every_ms",
		{Cron: "TZ=UTC"}: "timezone", {Cron: "60 * * * *"}: "five fields", {Cron: "*/0 * * * *"}: "five fields", {Cron: "* * * *"}: "five fields",
		{Cron: "@daily", Timezone: "Local"}: "IANA", {Cron: "@daily", Timezone: "../etc/passwd"}: "IANA", {EveryMs: 1000, Timezone: "UTC"}: "needs a cron",
		{Cron: "0 0 L * *"}: "not supported", {Cron: "0 0 * * 1#2"}: "not supported",
	} {
		if _, err := Parse(Normalized(timetable)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v: got %v, want %q", timetable, err, cause)
		}
	}
}
