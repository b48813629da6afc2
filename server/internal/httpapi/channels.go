package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showChannel(c model.Channel) api.Channel {
	return api.Channel{
		ID: c.Token, User: c.User, Prefetch: optional(c.Prefetch), Confirm: c.Confirm, TimeoutMs: c.TimeoutMs,
		Sequence: c.Sequence, Unacked: c.Unacked, CreatedAt: c.CreatedAt.UTC(), ExpiresAt: c.ExpiresAt.UTC(),
	}
}

func (h *handler) OpenChannel(w http.ResponseWriter, r *http.Request, vhost string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, request *api.OpenChannelRequest) error {
		channel, err := h.broker.OpenChannel(ctx, s, request.Prefetch, model.Or(request.Confirm, false), request.TimeoutMs)
		if err == nil {
			respond(w, http.StatusCreated, showChannel(channel))
		}
		return err
	})
}

func (h *handler) ListChannels(w http.ResponseWriter, r *http.Request, vhost string, p api.ListChannelsParams) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showChannel, func(page model.Page) (model.Listing[model.Channel], error) {
			return h.broker.Channels(ctx, s, page)
		})
	})
}

func (h *handler) GetChannel(w http.ResponseWriter, r *http.Request, vhost, id string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		channel, err := h.broker.Channel(ctx, s, id)
		return answer(w, showChannel(channel), err)
	})
}

func (h *handler) CloseChannel(w http.ResponseWriter, r *http.Request, vhost, id string) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error { return done(w, h.broker.CloseChannel(ctx, s, id)) })
}

// HeartbeatChannel renews the channel by joining it.
func (h *handler) HeartbeatChannel(w http.ResponseWriter, r *http.Request, vhost, id string) {
	h.inVhost(w, r, vhost, &id, func(ctx context.Context, s auth.Scope) error {
		channel, err := h.broker.Channel(ctx, s, id)
		return answer(w, showChannel(channel), err)
	})
}

func (h *handler) RecoverChannel(w http.ResponseWriter, r *http.Request, vhost, id string) {
	h.inVhost(w, r, vhost, &id, func(ctx context.Context, s auth.Scope) error {
		requeued, err := h.broker.Recover(ctx, s)
		return answer(w, api.RecoverResult{Requeued: requeued}, err)
	})
}
