//go:build browser

package browser

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestAnEditThatLosesMessagesAsksWithTheNumber(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", `{"overflow":"drop-head","max_length":10,"retain_ms":3600000}`)
	v.Send("jobs", 1, 2, 3, 4, 5, 6)
	v.Ack("jobs", v.Take("jobs"))
	p.open(inDefault + "queues/jobs")
	p.click("Edit")
	p.fill("Most messages", "2")
	p.fill("Keep history for", "")
	p.click("Save settings")
	p.warns("This discards 3 messages for good")
	p.warns("erases up to 1 done message")
	p.photograph("discard")
	p.press(kb.Enter)
	p.seeOnly(".forecast")
	v.Get("queues/jobs").Has(`{"max_length":10,"counts":{"ready":5,"done":1}}`)

	p.click("Save settings")
	p.warns("This discards 3 messages")
	v.Send("jobs", 7)
	p.click("Discard and save")
	p.warns("This discards 4 messages")
	p.submit("Discard and save", "Saved")
	v.Get("queues/jobs").Has(`{"max_length":2,"counts":{"ready":2,"done":0}}`)

	p.see(".facts", "Most messages 2")
	p.click("Edit")
	p.fill("Most messages", "1")
	p.fill("Dead-letter exchange", "amq.fanout")
	p.fill("Delete if unused for", "1h")
	p.click("Save settings")
	p.warns("This dead-letters 1 message to amq.fanout.")
	p.warns("unused for 1h, the queue is deleted. It now has 2 messages.")
	p.submit("Save all the same", "Saved")
}

func TestACountInAQuestionIsFresh(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", nil)
	v.Send("jobs", 1)
	p.open(inDefault + "queues/jobs")
	p.click("Purge")
	p.warns("This discards 1 message: 1 ready.")
	v.Send("jobs", 2)
	p.warns("This discards 2 messages: 2 ready.")
	p.click("Cancel")

	p.click("Delete")
	p.warns("its 2 messages")
	// A hidden tab reads nothing, so the count can only be caught when it is confirmed.
	p.must(evaluate[bool](p, `() => Object.defineProperty(document, 'hidden', {value: true}).hidden`))
	v.Send("jobs", 3)
	p.click("Delete queue")
	p.see("dialog .notice", "Nothing was done yet")
	p.warns("its 3 messages")
	v.Get("queues/jobs").Want(http.StatusOK)
	v.Send("jobs", 4)
	p.submit("Delete queue", "Deleted")
}

func TestAQuestionNamesWhatElseWillBeDeleted(t *testing.T) {
	v, p := start(t)
	for _, exchange := range []string{"first", "second", "third"} {
		v.DeclareExchange(exchange, `{"auto_delete":true}`)
	}
	v.Post("bindings", `{"source":"first","destination":"second","destination_type":"exchange"}`).Want(http.StatusCreated)
	v.DeclareQueue("fleeting", `{"auto_delete":true,"paused":true,"dead_letter_exchange":"second"}`)
	v.Bind("second", "fleeting", "")
	v.Send("fleeting", 1, 2)
	channel := v.OpenChannel(`{"timeout_ms":600000}`)
	channel.DeclareQueue("mine", `{"exclusive":true}`)
	channel.Bind("third", "mine", "")
	stream := v.With("User-Agent", "mailer/2.1").Consume("fleeting", nil)
	channel.Consume("fleeting", nil)

	p.open(inDefault + "queues/mine")
	p.see(".messages", "only its own channel")
	p.seeOnly("main .button", "Publish")
	p.open(inDefault + "exchanges/second")
	p.click("Unbind")
	p.warns("auto-delete exchanges second and first")
	p.click("Cancel")
	p.click("Delete")
	p.warns("auto-delete exchange first,")
	p.warns("The dead letters of the queue fleeting will be parked.")
	p.open(inDefault + "queues/fleeting")
	p.click("Delete")
	p.warns("auto-delete exchanges second and first")

	p.open(inDefault + "consumers?filter=mailer")
	p.see("tbody tr", "fleeting admin 127.0.0.1 mailer/2.1")
	p.click("Unsubscribe")
	p.seeOnly(".forecast", "Its unacked messages are requeued.")
	p.submit("Unsubscribe", "Unsubscribed")
	stream.Cancelled("unsubscribed")
	p.open(inDefault + "consumers")
	p.click("Unsubscribe")
	p.warns("This deletes the auto-delete queue fleeting, with 2 messages.")
	p.click("Cancel")
	p.click("Close")
	p.warns("This deletes the exclusive queue mine, with 0 messages. This deletes the auto-delete queue fleeting, with 2 messages. " +
		"This also deletes the auto-delete exchanges second, first and third")
	p.photograph("close-channel")
	p.submit("Close channel", "Closed")
	v.Await("queues", `{"items":[]}`)
	for _, exchange := range []string{"first", "second", "third"} {
		v.Get("exchanges/" + exchange).Want(http.StatusNotFound)
	}
}
