package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/definitions"
	"github.com/warrenmq/warren/storage/model"
)

func (h *handler) ExportDefinitions(w http.ResponseWriter, r *http.Request, params api.ExportDefinitionsParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		vhost, err := definitions.Admit(by, params.Vhost)
		if err != nil {
			return err
		}
		file, err := h.definitions.Export(ctx, vhost)
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store") // it holds password hashes
		send(w, http.StatusOK, "application/json", file)
		return nil
	})
}

func (h *handler) ImportDefinitions(w http.ResponseWriter, r *http.Request, params api.ImportDefinitionsParams) {
	h.serve(w, r, func(ctx context.Context, by *auth.Principal) error {
		vhost, err := definitions.Admit(by, params.Vhost)
		if err != nil {
			return err
		}
		file, ok := h.body(w, r)
		if !ok {
			return nil
		}
		options := definitions.Options{
			Vhost: vhost, DryRun: model.Or(params.DryRun, false), SkipUnsupported: model.Or(params.SkipUnsupported, false),
			Update: model.Or(params.Update, false), Force: model.Or(params.Force, false),
		}
		if !h.noAuth {
			options.Importer = by.Name()
		}
		report, err := h.definitions.Import(ctx, file, options)
		if err != nil {
			return err
		}
		respond(w, http.StatusOK, api.ImportResult{
			Created:   api.DefinitionCounts(report.Created),
			Updated:   api.DefinitionCounts(report.Updated),
			Differing: api.DefinitionCounts(report.Differing),
			Unchanged: api.DefinitionCounts(report.Unchanged),
			Changes:   report.Changes,
			Warnings:  report.Warnings,
			DryRun:    options.DryRun,
		})
		return nil
	})
}
