//go:build browser

package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

func TestAPageOfANamedSiteUsesATokenAndNoOtherPageDoes(t *testing.T) {
	t.Parallel()
	blank := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>") })
	named, other := httptest.NewServer(blank), httptest.NewServer(blank)
	t.Cleanup(named.Close)
	t.Cleanup(other.Close)
	const password = "only for this test"
	node := servertest.Start(t, func(c *server.Config) {
		c.NoAuth, c.AdminPassword, c.CORSOrigins = false, password, []string{named.URL}
	})
	admin := apitest.New(t, node.URL()).Basic("admin", password)
	token := admin.Post("/v1/users/admin/tokens", nil).Want(201).Text("token")

	const tour = `async (vhost, token) => {
		const call = (method, path, body, more) => fetch(vhost + path, {
			method, body, headers: {Authorization: 'Bearer ' + token, 'Content-Type': 'application/json', ...more}});
		const seen = [];
		try {
			seen.push((await call('PUT', 'queues/q')).status);
			await call('POST', 'exchanges/amq.default/publish', '{"routing_key":"q","payload":1}', {'Idempotency-Key': 'k'});
			seen.push((await call('POST', 'queues/q/get-raw')).headers.get('Warren-Delivery-Count'));
			const events = (await call('POST', 'queues/q/consume')).body.pipeThrough(new TextDecoderStream()).getReader();
			seen.push((await events.read()).value.split('\n')[0]);
			await events.cancel();
			seen.push((await (await call('GET', 'queues', undefined, {Authorization: 'Bearer wrong'})).json()).code);
			await fetch(vhost + 'queues', {credentials: 'include', headers: {Authorization: 'Bearer ' + token}});
		} catch {
			seen.push('blocked');
		}
		return seen.join(', ');
	}`
	// A tab of newTab would fail the test for each refusal that the browser logs.
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	defer closeTab()
	p := &tab{t: t, ctx: ctx}
	for site, want := range map[string]string{named.URL: "201, 1, event: consumer, unauthenticated, blocked", other.URL: "blocked"} {
		p.do(chromedp.Navigate(site))
		if got, err := evaluate[string](p, tour, admin.URL(""), token); err != nil || got != want {
			t.Errorf("the page saw %q (%v), want %q", got, err, want)
		}
	}
}
