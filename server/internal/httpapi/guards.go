package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/warrenmq/warren/storage/model"
)

// forwardingHeaders are spelt as keys of an http.Header.
var forwardingHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip"}

// guard refuses what a web page or a proxy could send in the name of someone who never meant to.
func (h *handler) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.noAuth {
			if err := needLocal(r); err != nil {
				h.fail(w, r, err)
				return
			}
		}
		if err := h.checkSite(r); err != nil {
			h.fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// needLocal refuses a request that reached loopback through a proxy, or from a page whose name was pointed at it.
func needLocal(r *http.Request) error {
	for _, name := range forwardingHeaders {
		if _, forwarded := r.Header[name]; forwarded {
			return model.Errorf(model.AccessRefused, "A node with --no-auth refuses requests with the header %s. To serve through a proxy, start it without --no-auth.", name)
		}
	}
	if isLocalHost(r.Host) {
		return nil
	}
	return model.Errorf(model.AccessRefused, "A node with --no-auth answers only to localhost or a loopback address, and the Host is %q.", clip(r.Host))
}

// isLocalHost takes a host with or without a port.
func isLocalHost(hostPort string) bool {
	host := strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), ".")
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
