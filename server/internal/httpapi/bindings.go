package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showBinding(b model.Binding) api.Binding {
	shown := api.Binding{
		ID: b.ID(), Source: b.Source, Destination: b.Destination, DestinationType: api.DestinationTypeQueue,
		RoutingKey: b.RoutingKey, Arguments: []byte(b.Arguments),
	}
	if b.ToExchange {
		shown.DestinationType = api.DestinationTypeExchange
	}
	return shown
}

// toExchange reads a destination_type, and returns nil if none is stated.
func toExchange(stated *api.DestinationType) (*bool, error) {
	if stated == nil {
		return nil, nil
	}
	if !stated.Valid() {
		return nil, model.Invalid("destination_type", "destination_type is %q, and must be queue or exchange.", clip(string(*stated)))
	}
	return new(*stated == api.DestinationTypeExchange), nil
}

func (h *handler) ListBindings(w http.ResponseWriter, r *http.Request, vhost string, p api.ListBindingsParams) {
	h.inVhost(w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope) error {
		kind, err := toExchange(p.DestinationType)
		if err != nil {
			return err
		}
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showBinding, func(page model.Page) (model.Listing[model.Binding], error) {
			return h.topology.Bindings(ctx, s, model.BindingFilter{Source: p.Source, Destination: p.Destination, ToExchange: kind}, page)
		})
	})
}

func (h *handler) Bind(w http.ResponseWriter, r *http.Request, vhost string, p api.BindParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, request *api.BindRequest) error {
		kind, err := toExchange(request.DestinationType)
		if err != nil {
			return err
		}
		binding, created, err := h.topology.Bind(ctx, s, model.Binding{
			Source: request.Source, Destination: request.Destination, ToExchange: model.Or(kind, false),
			RoutingKey: model.Or(request.RoutingKey, ""), Arguments: string(request.Arguments),
		})
		if err == nil {
			respond(w, declared(created), showBinding(binding))
		}
		return err
	})
}

func (h *handler) Unbind(w http.ResponseWriter, r *http.Request, vhost, id string, p api.UnbindParams) {
	h.inVhost(w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope) error { return done(w, h.topology.Unbind(ctx, s, id)) })
}
