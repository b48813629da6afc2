package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showPermission(p model.Permission) api.Permission {
	return api.Permission{Vhost: p.Vhost, User: p.User, Configure: p.Configure, Write: p.Write, Read: p.Read, Send: optional(p.Send)}
}

func (h *handler) ListPermissions(w http.ResponseWriter, r *http.Request, vhost string, p api.ListPermissionsParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showPermission, func(page model.Page) (model.Listing[model.Permission], error) {
			return h.auth.Permissions(ctx, by, vhost, page)
		})
	})
}

func (h *handler) ListUserPermissions(w http.ResponseWriter, r *http.Request, name string, p api.ListUserPermissionsParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, p.Prefix, showPermission, func(page model.Page) (model.Listing[model.Permission], error) {
			return h.auth.UserPermissions(ctx, by, name, page)
		})
	})
}

func (h *handler) GetPermission(w http.ResponseWriter, r *http.Request, vhost, user string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		permission, err := h.auth.Permission(ctx, by, vhost, user)
		return answer(w, showPermission(permission), err)
	})
}

func (h *handler) SetPermission(w http.ResponseWriter, r *http.Request, vhost, user string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		var request api.SetPermissionRequest
		if !h.decode(w, r, &request) {
			return nil
		}
		permission, created, err := h.auth.SetPermission(ctx, by, vhost, user,
			model.PermissionChange{Configure: request.Configure, Write: request.Write, Read: request.Read, Send: request.Send})
		if err == nil {
			respond(w, declared(created), showPermission(permission))
		}
		return err
	})
}

func (h *handler) DeletePermission(w http.ResponseWriter, r *http.Request, vhost, user string) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return done(w, h.auth.DeletePermission(ctx, by, vhost, user))
	})
}
