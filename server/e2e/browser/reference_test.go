//go:build browser

package browser

import (
	"regexp"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

func TestTheReferencesExamplesChainBehindALoginAndAProxy(t *testing.T) {
	v, p, _ := startProxied(t, withLogins)
	p.open("docs")
	p.see("h1, h2", "Warren")
	p.photograph("reference")
	enter := func(selector, text string) {
		t.Helper()
		await(p, "to type in "+selector, func(found bool) bool { return found },
			`selector => { const field = document.querySelector(selector); field.focus(); field.select(); return true; }`, selector)
		p.must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))
	}
	v.Basic("admin", password).Put("/v1/users/dev", `{"password":"secret","tags":["administrator"]}`).Want(201)
	p.click("Authorize")
	enter("[name=username]", "dev")
	enter("[name=password]", "secret")
	p.photograph("reference-authorize")
	p.clickIn(".auth-container", "Apply credentials")
	p.see(".auth-container", "Logout")
	p.clickIn(".auth-container", "Close")

	var tag string
	for _, step := range []struct{ operation, method, status string }{
		{"Queues-declareQueue", "PUT", "201"}, {"Publishing-publish", "POST", "200"},
		{"Receiving-getMessages", "POST", "200"}, {"Receiving-ack", "POST", "200"},
	} {
		block := "#operations-" + step.operation
		p.clickIn(block, step.method)
		p.see(block+" .opblock-section-request-body", "Edit Value")
		if tag != "" {
			enter(block+" textarea", `{"delivery_tags":["`+tag+`"]}`)
		}
		p.clickIn(block, "Execute")
		p.see(block+" .live-responses-table .response-col_status", step.status)
		p.see(block+" .request-url", p.base+"/v1/vhosts/default/")
		answer, err := evaluate[[]string](p, "driver.texts", block+" .live-responses-table")
		p.must(nil, err)
		if found := regexp.MustCompile(`"delivery_tag": "(.+?)"`).FindStringSubmatch(answer[0]); found != nil {
			tag = found[1]
		}
	}
	p.photograph("reference-operation")
	v.Basic("admin", password).Get("queues/jobs").Has(`{"max_deliveries":5,"acked_total":1}`)
}
