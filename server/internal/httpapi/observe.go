package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
)

// track is what is known of a request while it is served.
type track struct {
	http.ResponseWriter
	id     string
	status int
	// tenant is charged for the bytes that are held for the request.
	tenant string
	held   int64
}

func trackOf(w http.ResponseWriter) *track { return w.(*track) }

func (t *track) WriteHeader(status int) {
	t.status = cmp.Or(t.status, status)
	t.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController reach the connection.
func (t *track) Unwrap() http.ResponseWriter { return t.ResponseWriter }

// observe gives a request its id, counts and logs it, survives its panic, and frees what it held.
func (h *handler) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started, t := time.Now(), &track{ResponseWriter: w, id: requestID(r)}
		w.Header()["X-Request-Id"] = []string{t.id}
		if h.draining.Load() {
			w.Header().Set("Connection", "close") // so that no balancer holds an idle connection when the listener closes
		}
		if r.ContentLength != 0 {
			// The server reads what a handler leaves of a body, and must not wait for ever.
			_ = http.NewResponseController(w).SetReadDeadline(started.Add(stallTimeout))
		}
		defer func() {
			if t.held > 0 {
				h.bytes.Give(t.tenant, t.held)
			}
			if failure := recover(); failure != nil {
				if err, ok := failure.(error); ok && errors.Is(err, http.ErrAbortHandler) {
					panic(failure)
				}
				h.fail(t, r, fmt.Errorf("panic: %v\n%s", failure, debug.Stack()))
			}
			h.record(r, t, time.Since(started))
		}()
		next.ServeHTTP(t, r)
	})
}

// requestID takes a balancer's id if it is plain and short, and else makes one.
func requestID(r *http.Request) string {
	id := r.Header.Get("X-Request-Id")
	if id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-_.:=", c)
	}) {
		return id
	}
	return strconv.FormatUint(rand.Uint64()|1<<63, 16)
}

func (h *handler) record(r *http.Request, t *track, took time.Duration) {
	method, route, status := r.Method, chi.RouteContext(r.Context()).RoutePattern(), cmp.Or(t.status, http.StatusOK)
	if route == "" {
		method, route = "other", "other"
	}
	h.metrics.Requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	h.metrics.Latency.WithLabelValues(method, route).Observe(took.Seconds())
	if h.log.Enabled(r.Context(), slog.LevelDebug) {
		// The route and not the path, which may hold a channel's id or a reply queue's name.
		h.log.Debug("request", "request_id", t.id, "address", peerAddress(r).String(), "method", method, "route", route, "vhost", t.tenant, "status", status, "took", took)
	}
}
