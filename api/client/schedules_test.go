package client_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

func TestSchedules(t *testing.T) {
	f := setUp(t)
	const payload = `{"kind":  "<sales>"}`
	yearly := client.Schedule{Cron: "@yearly", Timezone: "Europe/Berlin", Message: job(json.RawMessage(payload))}
	first, err := f.SetSchedule(f.ctx, "report", yearly)
	f.must(err)
	_, err = f.PauseSchedule(f.ctx, "report")
	f.must(err)
	if again, err := f.SetSchedule(f.ctx, "report", yearly); err != nil || !again.Paused || !again.NextAt.Equal(first.NextAt) || *again.Timezone != yearly.Timezone {
		t.Errorf("set again, it is %+v, %v", again, err)
	}

	_, err = f.through("/run", client.Config{}, inTurn(unavailable, loseAnswer, deliver)).RunSchedule(f.ctx, "report")
	f.wantError(err, client.ErrOutcomeUnknown)
	f.awaitCounts(api.Counts{Ready: 1})
	if got := string(f.take(1)[0].Body()); got != payload {
		t.Errorf("it published %s", got)
	}
	if resumed, err := f.ResumeSchedule(f.ctx, "report"); err != nil || resumed.Paused {
		t.Errorf("resumed, it is %+v, %v", resumed, err)
	}

	_, err = f.SetSchedule(f.ctx, "hourly", client.Schedule{Every: time.Hour, Message: client.Message{RoutingKey: "jobs", DedupKey: "once"}})
	f.wantError(err, client.ErrInvalidRequest)
	_, err = f.SetSchedule(f.ctx, "hourly", client.Schedule{Every: time.Hour, Message: job(nil)})
	f.must(err)
	var names []string
	for schedule, err := range f.Schedules(f.ctx) {
		f.must(err)
		names = append(names, schedule.Name)
	}
	if !slices.Equal(names, []string{"hourly", "report"}) {
		t.Errorf("listed %q", names)
	}
	f.must(f.DeleteSchedule(f.ctx, "report"))
	_, err = f.Schedule(f.ctx, "report")
	f.wantError(err, client.ErrNotFound)
}
