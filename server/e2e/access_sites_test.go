package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

const namedSite = "https://app.example"

func fromSite(client apitest.Client, origin string) apitest.Client {
	return client.With("Origin", origin).With("Sec-Fetch-Site", "cross-site")
}

func preflight(client apitest.Client, method, headers string) *apitest.Response {
	return client.Unchecked().With("Access-Control-Request-Method", method).With("Access-Control-Request-Headers", headers).
		Do(http.MethodOptions, "queues/q", nil)
}

func wantSharedWith(t *testing.T, origin string, answer *apitest.Response) {
	t.Helper()
	if answer.Header.Get("Access-Control-Allow-Origin") != origin || answer.Header.Get("Access-Control-Allow-Credentials") != "" {
		t.Errorf("%v\nwant it shared with %q and no credentials, got %v", answer, origin, answer.Header)
	}
}

func TestANamedSiteCallsTheAPIWithATokenOnly(t *testing.T) {
	t.Parallel()
	node := startGuarded(t, func(c *server.Config) { c.CORSOrigins = []string{"https://second.example", namedSite + "/"} })
	user := node.newMember("default", allRights)
	page, visitor := fromSite(user.Client, namedSite), fromSite(node.nobody, namedSite)

	const headers = "authorization,content-type,idempotency-key,traceparent,warren-channel"
	for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
		answer := preflight(visitor, method, headers).Want(204)
		wantSharedWith(t, namedSite, answer)
		if answer.Header.Get("Access-Control-Allow-Methods") != method || answer.Header.Get("Access-Control-Allow-Headers") != headers {
			t.Errorf("the preflight of %s got %v", method, answer.Header)
		}
	}
	declared := page.DeclareQueue("q", nil)
	wantSharedWith(t, namedSite, declared)
	wantExposed(t, declared.Header.Get("Access-Control-Expose-Headers"))
	wantSharedWith(t, namedSite, page.Get("queues/missing").Want(404))
	wantSharedWith(t, namedSite, visitor.Put("queues/other", nil).Want(401))
	stream := page.Consume("q", nil)
	page.Send("q", 1)
	wantSharedWith(t, namedSite, stream.Next("delivery"))

	for _, remembered := range []apitest.Client{fromSite(node.admin, namedSite), node.admin.With("Origin", namedSite)} {
		remembered.Put("queues/other", nil).Problem(403, "access_refused").Mentions("Bearer")
		remembered.Get("queues").Problem(403, "access_refused")
	}
	node.admin.With("Origin", namedSite).With("Sec-Fetch-Site", "same-origin").Put("queues/q", nil).Want(200)

	for _, origin := range []string{"https://other.example", "http://app.example", namedSite + ".other.example", namedSite + ":8443", "null"} {
		wantSharedWith(t, "", preflight(fromSite(node.nobody, origin), "PUT", headers))
		wantSharedWith(t, "", fromSite(node.admin, origin).Get("queues"))
		fromSite(user.Client, origin).Put("queues/other", nil).Problem(403, "access_refused").Mentions("--cors-origin")
	}
	user.Get("queues/other").Want(404)
}

// wantExposed requires every response header of openapi.yaml.
func wantExposed(t *testing.T, exposed string) {
	t.Helper()
	text, err := os.ReadFile("../../openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	spec, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	wanted := map[string]bool{"X-Request-Id": true}
	for _, path := range spec.Paths.Map() {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				for name := range response.Value.Headers {
					wanted[http.CanonicalHeaderKey(name)] = true
				}
			}
		}
	}
	for name := range wanted {
		if !slices.Contains(strings.Split(exposed, ", "), name) {
			t.Errorf("a page cannot read %s, only %s", name, exposed)
		}
	}
}

func TestNoSiteIsNamedByDefaultAndALocalOneNeedsNoTokenWithoutAuth(t *testing.T) {
	t.Parallel()
	const local = "http://localhost:5173"
	closed := fromSite(apitest.New(t, servertest.Start(t).URL()), local)
	wantSharedWith(t, "", preflight(closed, "PUT", "authorization"))
	wantSharedWith(t, "", closed.Get("queues"))

	open := apitest.New(t, servertest.Start(t, func(c *server.Config) { c.CORSOrigins = []string{local} }).URL())
	wantSharedWith(t, local, fromSite(open, local).DeclareQueue("q", nil))
	fromSite(open, namedSite).Delete("queues/q").Problem(403, "access_refused")
}

func TestOnlyATrustedProxyNamesTheClient(t *testing.T) {
	t.Parallel()
	for trusted, want := range map[string]string{"127.0.0.0/8": "203.0.113.7", "192.0.2.1": "127.0.0.1"} {
		var log nodeLog
		node := startGuarded(t, log.attach, func(c *server.Config) { c.TrustedProxies = []string{trusted} })
		proxied := node.admin.With("X-Forwarded-For", "198.51.100.1, 203.0.113.7")
		proxied.DeclareQueue("q", nil)
		node.admin.Get("/v1/audit?limit=1").Has(obj{"items": []obj{{"name": "q", "address": want}}})
		proxied.Bearer("wrong").Get("/v1/whoami").Want(401)
		apitest.Eventually(t, "the log has the address "+want, func() bool {
			return log.hasLine("a login failed", want) && log.hasLine("method=PUT", "address="+want)
		})
	}
}
