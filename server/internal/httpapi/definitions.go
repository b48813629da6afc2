package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/definitions"
	"github.com/warrenmq/warren/storage/model"
)

// definitionsVhost admits administrators, and returns the vhost that they name, if any.
func definitionsVhost(r *http.Request, vhost *string) (string, error) {
	if !principalOf(r).IsAdmin() {
		return "", model.Errorf(model.AccessRefused, "Only an administrator may import or export definitions.")
	}
	if vhost == nil {
		return "", nil
	}
	return *vhost, model.CheckName("vhost", *vhost)
}

func (h *handler) ExportDefinitions(w http.ResponseWriter, r *http.Request, params api.ExportDefinitionsParams) {
	vhost, refusal := definitionsVhost(r, params.Vhost)
	h.unless(w, r, refusal, func(ctx context.Context) error {
		file, err := definitions.Export(ctx, h.store, vhost)
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store") // it holds password hashes
		send(w, http.StatusOK, "application/json", file)
		return nil
	})
}

func (h *handler) ImportDefinitions(w http.ResponseWriter, r *http.Request, params api.ImportDefinitionsParams) {
	vhost, refusal := definitionsVhost(r, params.Vhost)
	h.unless(w, r, refusal, func(ctx context.Context) error {
		file, ok := h.body(w, r)
		if !ok {
			return nil
		}
		options := definitions.Options{
			Vhost: vhost, DryRun: model.Or(params.DryRun, false), SkipUnsupported: model.Or(params.SkipUnsupported, false),
		}
		if !h.noAuth {
			options.Importer = principalOf(r).Name()
		}
		report, err := definitions.Import(ctx, h.store, file, options)
		if err != nil {
			return err
		}
		h.auth.Sync(ctx)
		respond(w, http.StatusOK, api.ImportResult{
			Created:   api.DefinitionCounts(report.Created),
			Updated:   api.DefinitionCounts(report.Updated),
			Unchanged: api.DefinitionCounts(report.Unchanged),
			Changes:   report.Changes,
			Warnings:  report.Warnings,
			DryRun:    options.DryRun,
		})
		return nil
	})
}
