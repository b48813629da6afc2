//go:build browser

package browser

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func TestAFailureIsShownAfterItsDialogWasClosed(t *testing.T) {
	v, p, proxy := startProxied(t)
	v.DeclareQueue("jobs", nil)
	p.open(inDefault + "queues/jobs")
	for _, leave := range []func(){func() { p.press(kb.Escape) }, func() { p.click("Close") }} {
		p.click("Delete")
		p.warns("its 0 messages")
		arrived, release := proxy.stall(t, http.MethodDelete)
		p.click("Delete queue")
		apitest.Eventually(t, "the request is under way", arrived.Load)
		leave()
		p.seeOnly("dialog")
		release()
		p.see(".toast.alert", "Failed: Delete jobs Something between this browser and Warren answered with status 502.")
		p.photograph("failure")
		p.clickIn(".toast", "Dismiss")
		p.seeOnly(".toast")
	}
}

func TestSigningOutWhileTheNodeIsAway(t *testing.T) {
	_, p, proxy := startProxied(t, withLogins)
	p.open("")
	p.signIn("admin", password)
	_, release := proxy.stall(t, http.MethodDelete)
	p.clickIn("aside", "Sign out")
	p.see("main", "You are signed out. Warren has not yet revoked")
	if kept, err := evaluate[int](p, `() => sessionStorage.length`); err != nil || kept > 0 {
		t.Errorf("the tab keeps %d items (%v), want none", kept, err)
	}
	release()
	p.see("main", "it stays good for up to 12h")
	p.photograph("signed-out")
}

func TestAListThatCannotBeReadIsNotCalledEmpty(t *testing.T) {
	_, p, proxy := startProxied(t)
	p.open(inDefault + "queues")
	p.see("main", "No queues yet")
	proxy.fail("/queues")
	p.see(".page-notice", "status 502")
	p.seeOnly(".empty, .loading")
	p.photograph("stale")
	for page, list := range map[string]string{"schedules": "/schedules", "consumers": "/channels", "dead-letters": "/bindings"} {
		proxy.fail(list)
		p.open(inDefault + page)
		p.see(".page-notice", "status 502")
		p.seeOnly(".empty, .loading")
	}
}

func TestAPageFollowsItsQueuesDeletion(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("jobs", nil)
	v.Send("jobs", "old")
	p.open(inDefault + "queues/jobs")
	p.seeOnly(".preview", "old")
	v.Delete("queues/jobs").Want(http.StatusNoContent)
	p.see(".page-notice", `There is no queue "jobs"`)
	p.seeOnly("main :is(.button, .tile, .card)")
	v.DeclareQueue("jobs", nil)
	v.Send("jobs", "new")
	p.seeOnly(".preview", "new")
}
