//go:build browser

package browser

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

// A proxy stands between a tab and its node, under a prefix.
type proxy struct {
	interceptor atomic.Pointer[interceptor]
}

// An interceptor tells whether it has answered a request in the node's place.
type interceptor func(w http.ResponseWriter, r *http.Request) bool

func (p *proxy) intercept(with interceptor) { p.interceptor.Store(&with) }

func (p *proxy) relayAll() { p.interceptor.Store(nil) }

// fail answers each request whose path ends so with a 502.
func (p *proxy) fail(suffix string) {
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		failing := strings.HasSuffix(r.URL.Path, suffix)
		if failing {
			http.Error(w, "no node is up", http.StatusBadGateway)
		}
		return failing
	})
}

// stall holds up the requests with a method, and fails them once release is called.
func (p *proxy) stall(t *testing.T, method string) (arrived *atomic.Bool, release func()) {
	arrived = new(atomic.Bool)
	stalled, release := context.WithCancel(t.Context())
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != method {
			return false
		}
		arrived.Store(true)
		<-stalled.Done()
		http.Error(w, "no node is up", http.StatusBadGateway)
		return true
	})
	return arrived, release
}

// startProxied is start, with a tab that reaches the node through a proxy.
func startProxied(t *testing.T, options ...func(*server.Config)) (apitest.Client, *tab, *proxy) {
	t.Helper()
	t.Parallel()
	const prefix = "/tools/warren"
	node, err := url.Parse(servertest.Start(t, options...).URL())
	if err != nil {
		t.Fatal(err)
	}
	forward := http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(node) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	between := new(proxy)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := between.interceptor.Load(); intercept == nil || !(*intercept)(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return apitest.New(t, node.String()), newTab(t, front.URL+prefix), between
}

func TestConsoleBehindAProxyOutlastsAnOutage(t *testing.T) {
	v, p, proxy := startProxied(t)
	v.DeclareQueue("before", nil)
	p.open(inDefault + "queues")
	p.seeOnly(firstColumn, "before")

	proxy.fail("")
	p.see(".page-notice", "status 502")
	v.DeclareQueue("during", nil)
	proxy.relayAll()
	p.seeOnly(firstColumn, "before", "during")
	p.seeOnly(".notice")
}
