package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showUser(u model.User) api.User {
	return api.User{Name: u.Name, Tags: u.Tags, HasPassword: u.PasswordHash != "", CreatedAt: u.CreatedAt.UTC()}
}

func (h *handler) ListUsers(w http.ResponseWriter, r *http.Request, p api.ListUsersParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showUser, func(page model.Page) (model.Listing[model.User], error) {
			return h.auth.Users(ctx, by, page)
		})
	})
}

func (h *handler) GetUser(w http.ResponseWriter, r *http.Request, name string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		user, err := h.auth.User(ctx, by, name)
		return answer(w, showUser(user), err)
	})
}

func (h *handler) SetUser(w http.ResponseWriter, r *http.Request, name string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		var request api.SetUserRequest
		if !h.decode(w, r, &request) {
			return nil
		}
		user, created, err := h.auth.SetUser(ctx, by, name, request.Password, request.Tags)
		if err == nil {
			respond(w, declared(created), showUser(user))
		}
		return err
	})
}

func (h *handler) DeleteUser(w http.ResponseWriter, r *http.Request, name string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error { return done(w, h.auth.DeleteUser(ctx, by, name)) })
}
