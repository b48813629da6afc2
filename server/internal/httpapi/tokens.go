package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showToken(t model.Token) api.Token {
	shown := api.Token{ID: t.ID, Description: t.Description, CreatedAt: t.CreatedAt.UTC()}
	if t.ExpiresAt != nil {
		shown.ExpiresAt = new(t.ExpiresAt.UTC())
	}
	if t.LastUsedAt != nil {
		shown.LastUsedAt = new(t.LastUsedAt.UTC())
	}
	return shown
}

func (h *handler) ListTokens(w http.ResponseWriter, r *http.Request, user string, p api.ListTokensParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showToken, func(page model.Page) (model.Listing[model.Token], error) {
			return h.auth.Tokens(ctx, by, user, page)
		})
	})
}

func (h *handler) CreateToken(w http.ResponseWriter, r *http.Request, user string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		var request api.CreateTokenRequest
		if !h.decode(w, r, &request) {
			return nil
		}
		token, secret, err := h.auth.CreateToken(ctx, by, user, model.Or(request.Description, ""), request.ExpiresAt)
		if err != nil {
			return err
		}
		shown := showToken(token)
		shown.Token = &secret
		w.Header().Set("Cache-Control", "no-store")
		respond(w, http.StatusCreated, shown)
		return nil
	})
}

func (h *handler) DeleteToken(w http.ResponseWriter, r *http.Request, user, id string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return done(w, h.auth.DeleteToken(ctx, by, user, id))
	})
}
