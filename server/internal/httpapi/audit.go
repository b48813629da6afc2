package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func showAuditEntry(e model.AuditEntry) api.AuditEntry {
	return api.AuditEntry{At: e.At.UTC(), User: e.User, Address: e.Address, Action: e.Action, Vhost: optional(e.Vhost), Name: e.Name}
}

func (h *handler) ListAudit(w http.ResponseWriter, r *http.Request, p api.ListAuditParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		return respondList(w, p.Limit, p.Cursor, nil, showAuditEntry, func(page model.Page) (model.Listing[model.AuditEntry], error) {
			return h.auth.Audit(ctx, by, model.AuditFilter{User: p.User, Action: p.Action, Vhost: p.Vhost, Name: p.Name}, h.auditRetention, page)
		})
	})
}
