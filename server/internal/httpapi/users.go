package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

func showUser(u model.User) api.User {
	return api.User{Name: u.Name, Tags: u.Tags, HasPassword: u.PasswordHash != "", CreatedAt: u.CreatedAt.UTC()}
}

func (h *handler) ListUsers(w http.ResponseWriter, r *http.Request, p api.ListUsersParams) {
	h.unless(w, r, needAdministrator(r), func(ctx context.Context) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showUser, paged(func(u model.User) string { return u.Name },
			func(page model.Page) ([]model.User, error) { return h.store.Users(ctx, page) }))
	})
}

func (h *handler) GetUser(w http.ResponseWriter, r *http.Request, name string) {
	h.unless(w, r, needAdministratorOver(r, name), func(ctx context.Context) error {
		user, err := h.store.User(ctx, name)
		return answer(w, showUser(user), err)
	})
}

func (h *handler) SetUser(w http.ResponseWriter, r *http.Request, name string) {
	if p := principalOf(r); !p.IsAdmin() && p.Name() == name {
		h.changeOwnPassword(w, r)
		return
	}
	h.unless(w, r, needAdministratorOver(r, name), func(ctx context.Context) error {
		var request api.SetUserRequest
		if !h.decode(w, r, &request) {
			return nil
		}
		user, created, err := h.auth.SetUser(ctx, name, request.Password, request.Tags)
		if err == nil {
			respond(w, declared(created), showUser(user))
		}
		return err
	})
}

func (h *handler) changeOwnPassword(w http.ResponseWriter, r *http.Request) {
	h.unless(w, r, nil, func(ctx context.Context) error {
		var request api.SetUserRequest
		if !h.decode(w, r, &request) {
			return nil
		}
		if request.Tags != nil || request.Password == nil {
			return model.Errorf(model.AccessRefused, "Users may change their own password, and nothing else. Only an administrator may change tags.")
		}
		user, err := h.auth.ChangeOwnPassword(ctx, principalOf(r), *request.Password)
		return answer(w, showUser(user), err)
	})
}

func (h *handler) DeleteUser(w http.ResponseWriter, r *http.Request, name string) {
	h.unless(w, r, needAdministratorOver(r, name), func(ctx context.Context) error { return done(w, h.auth.DeleteUser(ctx, name)) })
}

// unless answers with the refusal if there is one, and otherwise serves the request and reports its error.
func (h *handler) unless(w http.ResponseWriter, r *http.Request, refusal error, serve func(context.Context) error) {
	if refusal != nil {
		h.fail(w, r, refusal)
	} else if err := serve(r.Context()); err != nil {
		h.fail(w, r, err)
	}
}

func needAdministrator(r *http.Request) error {
	if principalOf(r).IsAdmin() {
		return nil
	}
	return model.Errorf(model.AccessRefused, "Only an administrator may see or change users and permissions.")
}

func needAdministratorOver(r *http.Request, user string) error {
	return cmp.Or(needAdministrator(r), model.CheckName("name", user))
}

// paged fetches one item more than a page holds, to learn whether it is the last.
func paged[T any](key func(T) string, fetch func(model.Page) ([]T, error)) func(model.Page) (broker.Listing[T], error) {
	return func(page model.Page) (broker.Listing[T], error) {
		wanted := page.Limit
		page.Limit++
		items, err := fetch(page)
		if len(items) <= wanted {
			return broker.Listing[T]{Items: items}, err
		}
		return broker.Listing[T]{Items: items[:wanted], Next: key(items[wanted-1])}, err
	}
}
