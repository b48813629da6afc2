package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showVhost(v model.Vhost) api.Vhost { return api.Vhost{Name: v.Name, CreatedAt: v.CreatedAt.UTC()} }

func (h *handler) ListVhosts(w http.ResponseWriter, r *http.Request, p api.ListVhostsParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showVhost, func(page model.Page) (model.Listing[model.Vhost], error) {
			return h.topology.Vhosts(ctx, by, page)
		})
	})
}

func (h *handler) DeclareVhost(w http.ResponseWriter, r *http.Request, vhost string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, _ *api.DeclareVhostRequest) error {
		v, created, err := h.topology.DeclareVhost(ctx, s)
		if err == nil {
			respond(w, declared(created), showVhost(v))
		}
		return err
	})
}

func (h *handler) GetVhost(w http.ResponseWriter, r *http.Request, vhost string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		v, err := h.topology.Vhost(ctx, s)
		return answer(w, showVhost(v), err)
	})
}

func (h *handler) DeleteVhost(w http.ResponseWriter, r *http.Request, vhost string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error { return done(w, h.topology.DeleteVhost(ctx, s)) })
}

func (h *handler) GetOverview(w http.ResponseWriter, r *http.Request, vhost string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		o, err := h.topology.Overview(ctx, s)
		return answer(w, api.Overview{
			Queues: o.Queues, Exchanges: o.Exchanges, Consumers: o.Consumers, Channels: o.Channels, Counts: showCounts(o.Totals),
			PublishedTotal: o.Totals.Published, DeliveredTotal: o.Totals.Delivered, Time: o.Time.UTC(),
		}, err)
	})
}
