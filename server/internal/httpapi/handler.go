// Package httpapi turns HTTP requests into calls on the broker, and its answers and errors into responses.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/server/internal/budget"
	"github.com/warrenmq/warren/server/internal/console"
	"github.com/warrenmq/warren/server/internal/definitions"
	"github.com/warrenmq/warren/server/internal/metrics"
	"github.com/warrenmq/warren/server/internal/schedule"
	"github.com/warrenmq/warren/server/internal/topology"
	"github.com/warrenmq/warren/storage/model"
)

// Options are what the handler works with.
type Options struct {
	Broker      *broker.Broker
	Topology    *topology.Service
	Definitions definitions.Service
	Schedules   schedule.Service
	// Ready tells whether the database can be used.
	Ready   func(context.Context) error
	Auth    *auth.Service
	Metrics *metrics.Metrics
	Log     *slog.Logger
	Origins Origins
	Proxies Proxies
	// Bytes bounds the memory held for requests and responses.
	Bytes *budget.Pool
	// Draining is set once the node is on its way out.
	Draining                   *atomic.Bool
	NoAuth                     bool
	Version                    string
	RequestBytes, PayloadBytes int64
	AuditRetention             time.Duration
}

type handler struct {
	broker                     *broker.Broker
	topology                   *topology.Service
	definitions                definitions.Service
	schedules                  schedule.Service
	ready                      func(context.Context) error
	auth                       *auth.Service
	metrics                    *metrics.Metrics
	log                        *slog.Logger
	bytes                      *budget.Pool
	draining                   *atomic.Bool
	noAuth                     bool
	origins                    Origins
	version                    string
	requestBytes, payloadBytes int64
	auditRetention             time.Duration
	// outageLoggedAt is when a failure of the database was last logged, in Unix seconds.
	outageLoggedAt atomic.Int64
}

// New returns the handler of every path that a node serves.
func New(o Options) http.Handler {
	h := &handler{
		broker: o.Broker, topology: o.Topology, definitions: o.Definitions, schedules: o.Schedules, ready: o.Ready,
		auth: o.Auth, metrics: o.Metrics, log: o.Log, bytes: o.Bytes, draining: o.Draining, origins: o.Origins,
		noAuth: o.NoAuth, version: o.Version, requestBytes: o.RequestBytes, payloadBytes: o.PayloadBytes, auditRetention: o.AuditRetention,
	}
	router := chi.NewRouter()
	router.Use(o.Proxies.findClient, h.observe, o.Origins.share, h.guard, h.authenticate, mendTrace)
	pages := console.Handler()
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !console.Serves(r.URL.Path):
			h.fail(w, r, model.Errorf(model.NotFound, "There is no such route. %s", hintAtRoute(r.URL.Path)))
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			h.refuseMethod(w, r, []string{http.MethodGet, http.MethodHead})
		default:
			pages.ServeHTTP(w, r)
		}
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) { h.refuseMethod(w, r, methodsOf(router, r)) })
	// Many monitors probe with HEAD.
	router.Head("/healthz", h.GetHealth)
	router.Head("/readyz", h.GetReadiness)
	return api.HandlerWithOptions(h, api.ChiServerOptions{
		BaseRouter: router, Middlewares: []api.MiddlewareFunc{h.refuseStrays}, ErrorHandlerFunc: h.refuseParameter,
	})
}

var apiMethods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func methodsOf(router chi.Router, r *http.Request) []string {
	return slices.DeleteFunc(slices.Clone(apiMethods), func(method string) bool { return !router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) })
}

func (h *handler) refuseMethod(w http.ResponseWriter, r *http.Request, allowed []string) {
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	h.fail(w, r, model.Errorf(model.MethodNotAllowed, "This route does not take that method. Use %s.", strings.Join(allowed, " or ")))
}

// serve reports the error that work returns. A client that seems to hang up does not stop the work, since it may only have
// finished sending. Work that waits for messages asks for untilHangUp.
func (h *handler) serve(w http.ResponseWriter, r *http.Request, work func(ctx context.Context, user *auth.Principal) error) {
	user := principalOf(r)
	if err := work(user.Acting(context.WithoutCancel(r.Context()), peerAddress(r).String()), user); err != nil {
		h.fail(w, r, err)
	}
}

func untilHangUp(r *http.Request, s auth.Scope) context.Context { return s.Context(r.Context()) }

func channelToken(header *string) (string, error) {
	if header != nil && *header == "" {
		return "", model.Invalid("Warren-Channel", "The Warren-Channel header is empty. Send a channel's id, or leave the header out.")
	}
	return model.Or(header, ""), nil
}

// inVhost serves a request within its vhost and channel.
func (h *handler) inVhost(w http.ResponseWriter, r *http.Request, vhost string, channel *string, work func(context.Context, auth.Scope) error) {
	h.serve(w, r, func(ctx context.Context, user *auth.Principal) error {
		token, malformed := channelToken(channel)
		scope, err := auth.Enter(vhost, user)
		if err = cmp.Or(malformed, err); err == nil {
			scope, err = h.broker.Join(scope, token)
		}
		if err != nil {
			return err
		}
		trackOf(w).tenant = vhost
		return work(scope.Context(ctx), scope)
	})
}

// withBody is inVhost for a request that has a JSON body.
func withBody[Request any](h *handler, w http.ResponseWriter, r *http.Request, vhost string, channel *string,
	serve func(context.Context, auth.Scope, *Request) error,
) {
	h.inVhost(w, r, vhost, channel, func(ctx context.Context, s auth.Scope) error {
		var request Request
		if !h.decode(w, r, &request) {
			return nil
		}
		return serve(ctx, s, &request)
	})
}
