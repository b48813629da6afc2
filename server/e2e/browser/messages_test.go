//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// fail takes the next message from a queue and rejects it.
func fail(v apitest.Client, queue, reason string, requeue bool) {
	body := JSON{"delivery_tags": apitest.Tags(v.Take(queue)), "reason": reason, "requeue": requeue}
	v.Post(apitest.Queue(queue)+"/reject", body).Want(http.StatusOK)
}

// download clicks a button, and waits until it has saved a file with the content.
func (p *tab) download(label, name, content string) {
	p.t.Helper()
	folder := p.t.TempDir()
	p.must(chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	}))
	p.click(label)
	apitest.Eventually(p.t, name+" is saved", func() bool {
		saved, _ := os.ReadFile(filepath.Join(folder, name))
		return string(saved) == content
	})
}

func TestUsersTextStaysText(t *testing.T) {
	v, p := start(t)
	const text = `<img src=x onerror=alert(1)> a/b?c#d%2F &amp; "é" 日本`
	v.DeclareExchange(text, nil)
	v.DeclareQueue(text, `{"max_deliveries":1}`)
	v.DeclareQueue("plain", nil)
	v.Bind(text, text, text)
	v.Publish(text, JSON{"routing_key": text, "payload": text, "message_id": text})
	fail(v, text, text, true)

	for _, address := range []string{"overview", "queues", "exchanges", "exchanges/" + url.PathEscape(text), "routing", "dead-letters"} {
		p.open(inDefault + address)
		p.see("main :is(td, .node) .name", text)
		p.seeOnly("main img")
	}
	p.open(inDefault + "queues")
	p.click(text)
	p.seeOnly("h1", text)
	p.clickIn(".message-tabs", "Dead")
	p.unfold(text)
	p.seeOnly(".message .code", text, text)

	v.Publish("amq.default", `{"routing_key":"plain","payload":{"<img src=x>":1},"headers":{"note":"<img src=x>"}}`)
	p.open(inDefault + "queues/plain")
	p.unfold("plain")
	p.seeOnly(".message .code", `{ "<img src=x>": 1 }`, `{ "note": "<img src=x>" }`)
}

func TestPayloadsKeepEveryDigitAndByte(t *testing.T) {
	v, p := start(t)
	const exact = `{"id":12345678901234567890,"2":1.10,"1":[],"id":{"payload":"\"}"}}`
	v.DeclareQueue("jobs", nil)
	p.open(inDefault + "queues/jobs")
	p.see("main", "No ready messages")
	p.click("Publish")
	p.fill("Payload", exact)
	p.submit("Publish", "Published")
	p.unfold("jobs")
	p.seeOnly(".message .code", `{ "id": 12345678901234567890, "2": 1.10, "1": [], "id": { "payload": "\"}" } }`)
	if got := v.Take("jobs").Payload; string(got) != exact {
		t.Errorf("published %s, want %s", got, exact)
	}

	v.Publish("amq.default", `{"routing_key":"jobs","payload_base64":"AP9oaQ=="}`)
	v.Send("jobs", nil, strings.Repeat(`"\`, 1<<20))
	p.click("Refresh messages")
	p.see(".preview", "null")
	p.unfold("binary")
	p.see(".message .code", "00 ff 68 69 ··hi")
	p.download("Download payload", "payload.bin", "\x00\xffhi")
	p.unfold(`"\"\`)
	p.see(".message:last-child", "text, 2 MiB")
	p.see(".message:last-child", "Only the start is shown")
}

func TestADownloadIsTheStoredBytes(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", nil)
	payloads := []struct{ contentType, body, shown, file string }{
		{"application/json", " {\"a\": 1.10}\r\n", `{ "a": 1.10 }`, "payload.json"},
		{"application/json", `"caf\u00e9"`, `"caf\u00e9"`, "payload.json"},
		{"text/csv", "\ufeffa,\"ö\"\r\n", `a,"ö"`, "payload.txt"},
		{"application/xml", "\ufeff<order id=\"7\">ö</order>\n", `<order id="7">ö</order>`, "payload.txt"},
	}
	for i, payload := range payloads {
		v.With("Content-Type", payload.contentType).
			Post(fmt.Sprint("exchanges/amq.default/publish-raw?routing_key=jobs&message_id=raw-", i), payload.body).Want(http.StatusOK)
	}
	for i, payload := range payloads {
		p.open(fmt.Sprint(inDefault, "queues/jobs?message_id=raw-", i))
		p.unfold(fmt.Sprint("raw-", i))
		p.seeOnly(".message .code", payload.shown)
		p.download("Download payload", payload.file, payload.body)
	}
}

func TestAParkedMessageSaysWhyInItsOwnRow(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", `{"dead_letter_exchange":"nowhere"}`)
	v.Send("jobs", 1)
	fail(v, "jobs", "Traceback:\n"+strings.Repeat("  at line\r\n", 20)+"ValueError", false)
	p.open(inDefault + "dead-letters")
	p.see(".message summary", "Parked because its dead-letter exchange was missing.")
	if height, err := evaluate[int](p, `() => document.querySelector('.cause .name').scrollHeight`); err != nil || height > 25 {
		t.Errorf("the error is %d pixels high (%v), want one line", height, err)
	}
	p.unfold("Traceback")
	p.see("[aria-label='Last error']", "ValueError")
}

func TestRedrivingDeadLetters(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("thumbnails", `{"max_deliveries":1}`)
	v.DeclareQueue("failed", nil)
	v.Bind("amq.fanout", "failed", "")
	v.DeclareQueue("invoices", `{"dead_letter_exchange":"amq.fanout"}`)
	for _, payload := range []string{"a", "b"} {
		v.Publish("amq.default", JSON{"routing_key": "thumbnails", "payload": payload, "message_id": "shared"})
	}
	v.Send("invoices", "c", "still ready")
	fail(v, "thumbnails", "not an image", true)
	fail(v, "thumbnails", "too large", true)
	fail(v, "invoices", "no such customer", false)
	v.Await("queues/thumbnails", `{"counts":{"dead":2}}`)
	v.Await("queues/failed", `{"counts":{"ready":1}}`)

	p.open(inDefault + "dead-letters")
	p.seeOnly(firstColumn, "thumbnails", "failed")
	p.search("fail")
	p.seeOnly(".preview", "c")
	p.press("!")
	p.seeOnly(".message")
	p.press(strings.Repeat(kb.Backspace, len("fail!")))
	p.click("thumbnails")
	p.seeOnly(".cause, .fate", "not an image", "out of deliveries", "too large", "out of deliveries")
	p.unfold("too large")
	p.click("Redrive this message")
	p.submit("Redrive", "Redrove 1 message.")
	v.Get("queues/thumbnails/messages").Has(`{"items":[{"payload":"b"}]}`)

	p.click("failed")
	p.seeOnly(".fate", "rejected")
	p.clickIn("tr[aria-current]", "Redrive")
	p.submit("Redrive", "Redrove 1 message.")
	v.Get("queues/invoices").Has(`{"counts":{"ready":2}}`)

	p.seeOnly(firstColumn, "thumbnails")
	p.click("Redrive")
	p.submit("Redrive", "Redrove 1 message.")
	p.see("main", "No dead letters")

	p.open(inDefault + "queues/thumbnails")
	p.seeOnly(".fate", "died before", "died before")
	p.unfold("shared")
	p.see(".deaths", "out of deliveries")
	p.seeOnly(".message :is(.dead, .cause)")
	p.seeOnly(".message .button", "Move this message", "Delete this message")
}
