//go:build browser

package browser

import (
	"net/http"
	"strings"
	"testing"
)

func TestManagingSchedules(t *testing.T) {
	v, p := start(t)
	p.liveIn("Asia/Tokyo")
	v.DeclareQueue("reports", nil)
	const exact = `{"id":12345678901234567890}`
	p.open(inDefault + "schedules")
	p.see("main", "No schedules yet")
	p.click("New schedule")
	p.holds("timezone", "Asia/Tokyo")
	p.fill("Name", "nightly")
	p.fill("Cron expression", "0 0 31 2 *")
	p.fill("Time zone", "UTC")
	p.fill("Routing key", "reports")
	p.fill("Payload", exact)
	p.refused("Create schedule", "Cron expression", "never fires")
	p.fill("Cron expression", "30 2 * * *")
	p.submit("Create schedule", "Created the schedule nightly.")
	p.see("[aria-label='Next times']", "in your zone, Asia/Tokyo")
	p.see(".times-ahead", "tomorrow at 11:30")
	p.seeOnly("[aria-label=Payload]", `{ "id": 12345678901234567890 }`)

	p.click("Edit")
	p.holds("payload", exact)
	p.fill("Runs", "interval")
	p.fill("Every", "10ms")
	p.refused("Save schedule", "Every", "“Every” must be from 1s to 365d.")
	p.fill("Every", "2h")
	p.click("Headers and properties")
	p.fill("Headers", `{"n":98765432109876543210}`)
	v.Patch("schedules/nightly", `{"message":{"type":"set elsewhere"}}`).Want(http.StatusOK)
	p.submit("Save schedule", "Saved")
	v.Get("schedules/nightly").Has(`{"every_ms":7200000,"cron":null,"message":{"type":"set elsewhere"}}`)

	p.click("Pause")
	p.see(".banner", "paused")
	p.click("Run now")
	p.submit("Run now", "Published to 1 queue.")
	if got := v.Take("reports"); string(got.Payload) != exact || !strings.Contains(string(got.Headers), "98765432109876543210") {
		t.Errorf("it published %s with %s, want every digit", got.Payload, got.Headers)
	}
	p.click("Delete")
	p.submit("Delete schedule", "Deleted")

	v.Put("schedules/broken", `{"every_ms":1000,"exchange":"amq.default","message":{"routing_key":"nowhere","payload":1}}`).Want(http.StatusCreated)
	p.see("tbody", "broken failing every 1s")
	p.click("New schedule")
	p.fill("Name", "broken")
	p.fill("Cron expression", "@daily")
	p.fill("Payload", "2")
	p.refused("Create schedule", "Name", "already exists")
	p.click("Open broken")
	p.see(".notice", `There is no queue "nowhere"`)
}
