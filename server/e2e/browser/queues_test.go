//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const firstColumn = "tbody td:first-child .name"

func TestFirstMessageThroughAnEmptyBroker(t *testing.T) {
	v, p := start(t)
	p.open("")
	p.see(".welcome", "V="+p.base+"/v1/vhosts/default curl -X PUT $V/queues/jobs")
	p.inspect("empty")

	p.click("Declare a queue")
	p.fill("Name", " jobs ")
	p.submit("Declare queue", "Declared the queue jobs.")
	p.see("h1", "jobs")
	p.see(".messages", "No ready messages")

	p.click("Publish")
	p.fill("Payload", `{"resize": `)
	p.refused("Publish", "Payload", "JSON")
	p.fill("Payload", `{"resize":42}`)
	p.fill("Routing key", "jbos")
	p.clickIn("dialog footer", "Publish")
	p.see("dialog .notice", "jbos")
	p.fill("Routing key", "jobs")
	p.submit("Publish", "Published to 1 queue.")
	p.seeOnly(".message .preview", `{"resize":42}`)
	p.seeOnly(".tile.ready b", "1")

	if delivery := v.Take("jobs"); string(delivery.Payload) != `{"resize":42}` || delivery.DeliveryCount != 1 {
		t.Errorf("after a look in the console, got %s as delivery %d", delivery.Payload, delivery.DeliveryCount)
	}
	p.clickIn(".message-tabs", "Unacked")
	p.seeOnly(".tile.unacked b", "1")
	p.seeOnly(".message .preview", `{"resize":42}`)
}

func TestOverviewFollowsTheBroker(t *testing.T) {
	v, p := start(t)
	p.open("")
	p.see(".welcome", "Send your first message")

	v.DeclareQueue("jobs", nil)
	v.Send("jobs", 1, 2, 3)
	p.seeOnly(".steps .done h3", "Declare a queue", "Publish a message")
	p.seeOnly(".tile b", "3", "0", "0", "0", "0")
	p.seeOnly(".legend .ready b", "3")
	await(p, "for the line of publishes to leave zero", func(top float64) bool { return top < 100 },
		`() => document.querySelector('.published .line')?.getBBox().y ?? 100`)
	p.seeOnly(firstColumn, "jobs")
}

func TestEditingSettings(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", `{"max_length":10,"max_deliveries":3,"retry_backoff":{"initial_ms":1500,"max_ms":60000}}`)
	p.open(inDefault + "queues/jobs")
	p.see(".facts", "after 1500ms, then × 2 up to 1m")

	p.click("Edit")
	p.fill("Lease", "90")
	p.refused("Save settings", "Lease", "a number and a unit")
	p.fill("Lease", "5ms")
	p.refused("Save settings", "Lease", "“Lease” must be from 100ms to 12h.")
	p.fill("Lease", "")
	p.fill("Dead-letter key", "k")
	p.refused("Save settings", "Dead-letter key", "“Dead-letter key” needs a “Dead-letter exchange”.")
	p.fill("Dead-letter key", "")
	p.fill("Rate limit", "100")
	p.refused("Save settings", "In each period of", "needs a period")
	p.fill("In each period of", "1m")
	p.fill("Most unacked", "0")
	p.refused("Save settings", "Most unacked", "“Most unacked” must be from 1 to 2,147,483,647.")
	p.fill("Most unacked", "4")
	p.fill("Most unacked per key", "2")
	p.fill("Keep history for", "2d")
	p.fill("Lease", "1m30s")
	p.fill("Most messages", "")
	p.fill("Longest wait", "")
	p.fill("When full", "reject-publish")
	v.Patch("queues/jobs", `{"max_deliveries":7,"retry_backoff":{"multiplier":3}}`).Want(http.StatusOK)
	p.submit("Save settings", "Saved")
	v.Get("queues/jobs").Has(`{"lease_ms":90000,"max_length":null,"overflow":"reject-publish","max_deliveries":7,
		"retry_backoff":{"initial_ms":1500,"multiplier":3,"max_ms":null},
		"rate_limit":{"messages":100,"per_ms":60000},"max_unacked":4,"max_unacked_per_key":2,"retain_ms":172800000}`)
	p.see(".facts", "Lease 90s")

	p.click("Edit")
	p.fill("First retry after", "")
	p.submit("Save settings", "Saved")
	v.Get("queues/jobs").Has(`{"retry_backoff":null}`)
}

func TestDestructiveActionsAskFirst(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", nil)
	v.Send("jobs", 1, 2)
	p.open(inDefault + "queues/jobs")

	p.click("Delete")
	p.warns("its 2 messages")
	p.press(kb.Enter)
	p.seeOnly("dialog")
	p.click("Purge")
	p.seeOnly("dialog :focus", "Cancel")
	p.press(kb.Escape)
	p.seeOnly("dialog")
	p.seeOnly(":focus", "Purge")
	v.Get("queues/jobs").Has(`{"counts":{"ready":2}}`)

	p.click("Purge")
	p.submit("Purge messages", "Purged 2 messages.")
	p.click("Delete")
	p.submit("Delete queue", "Deleted the queue jobs.")
	p.see("main", "No queues yet")
	v.Get("queues/jobs").Want(http.StatusNotFound)

	p.open(inDefault + "queues/jobs")
	p.see(".page-notice", `"jobs"`)
	p.open(inDefault + "queues/..")
	p.see(".page-notice", `A name cannot be "..".`)
	p.open(inDefault + "nowhere")
	p.see("main", "There is no such page")
}

func TestAQueueSaysWhyItHoldsBackAndWhatItDiscarded(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", `{"max_unacked":1,"retain_ms":3600000,"lease_ms":600000}`)
	v.Send("jobs", "unwanted")
	fail(v, "jobs", "not for us", false)
	for i, key := range []string{"ann", "ann", "ann", "bob", "bob"} {
		v.Publish("amq.default", JSON{"routing_key": "jobs", "payload": i, "ordering_key": key})
	}
	v.Take("jobs")
	p.open(inDefault + "queues/jobs")
	p.see(".banner", "allows only 1 unacked message at once")
	p.seeOnly(".tile.blocked b, .tile.done b", "3", "1")
	p.click("Pause")
	p.see(".banner", "This queue is paused.")
	v.Get("queues/jobs").Has(`{"paused":true}`)
	p.click("Resume")
	p.see(".banner", "holding back")

	p.seeOnly("[aria-label='Longest lines'] tbody tr", "ann 3 2", "bob 2 1")
	p.clickIn("[aria-label='Longest lines']", "ann")
	p.seeOnly(".message .fate", "unacked", "blocked", "blocked")
	p.seeOnly(".message .ordering-key", "ann", "ann", "ann")
	p.see(".facts", "Discarded when rejected Find in the history 1")
	p.click("Find in the history")
	p.seeOnly(".message :is(.preview, .cause, .fate)", "unwanted", "not for us", "rejected")
}

func TestDeclaringWhatExistsSaysSo(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", `{"max_length":5}`)
	v.DeclareExchange("same", nil)
	v.DeclareExchange("differs", `{"type":"topic"}`)
	for _, taken := range []struct{ kind, name string }{{"queue", "jobs"}, {"exchange", "same"}, {"exchange", "differs"}} {
		p.open(inDefault + taken.kind + "s")
		p.click("New " + taken.kind)
		p.fill("Name", taken.name)
		p.refused("Declare", "Name", "This "+taken.kind+" already exists")
		p.click("Open " + taken.name)
		p.seeOnly("h1", taken.name)
	}
}

func TestTenThousandQueuesByKeyboard(t *testing.T) {
	v, p := start(t)
	var queues, bindings []JSON
	for i := range 10_000 {
		name := fmt.Sprintf("tenant-%04d", i)
		queues = append(queues, JSON{"name": name, "vhost": "/", "durable": true})
		bindings = append(bindings,
			JSON{"source": "amq.topic", "vhost": "/", "destination": name, "destination_type": "queue", "routing_key": name + ".#"})
	}
	v.Post("/v1/definitions", JSON{"queues": queues, "bindings": bindings}).Want(http.StatusOK)
	v.Send("tenant-7777", 1, 2, 3)

	p.open("")
	p.see("tbody tr:first-child", "tenant-7777")
	p.photograph("many-overview")

	p.press("k", kb.ModifierCtrl)
	p.press("queues" + kb.Enter)
	p.see(".pager", "1–50 of 10,000")
	p.photograph("many-queues")
	p.search(kb.Tab + kb.Tab + kb.Enter)
	p.seeOnly("th[aria-sort=descending] :focus", "Ready")
	p.see("tbody tr:first-child", "tenant-7777")
	p.search("9998")
	p.seeOnly(firstColumn, "tenant-9998")

	p.press("k", kb.ModifierCtrl)
	p.press("tenant-432")
	p.see("[role=option]", "tenant-4329")
	p.photograph("many-go-to")
	p.press(kb.ArrowDown + kb.Enter)
	p.seeOnly("h1", "tenant-4321")

	p.open(inDefault + "routing")
	p.see(".pager", "40 of 10,000 routes")
	p.search("tenant-9999.paid")
	p.seeOnly(".node.queue.lit .name", "tenant-9999")
	p.photograph("many-routing")
}

func TestRefreshingKeepsFocus(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("b", nil)
	p.open(inDefault + "queues")
	p.seeOnly(firstColumn, "b")
	p.must(evaluate[bool](p, `() => !document.querySelector('tbody a').focus()`))
	v.DeclareQueue("a", nil)
	p.seeOnly(firstColumn, "a", "b")
	p.seeOnly(":focus", "b")
}
