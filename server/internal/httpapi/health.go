package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/storage/model"
)

func (h *handler) GetHealth(w http.ResponseWriter, _ *http.Request) {
	respond(w, http.StatusOK, api.Health{Status: "ok"})
}

func (h *handler) GetReadiness(w http.ResponseWriter, r *http.Request) {
	if h.draining.Load() {
		h.fail(w, r, model.Errorf(model.Unavailable, "This node is shutting down."))
	} else if err := h.ready(context.WithoutCancel(r.Context())); err != nil {
		h.fail(w, r, err)
	} else {
		h.GetHealth(w, r)
	}
}

func (h *handler) GetOpenAPI(w http.ResponseWriter, _ *http.Request) {
	send(w, http.StatusOK, "application/yaml", api.Spec)
}

func (h *handler) GetMetrics(w http.ResponseWriter, r *http.Request) {
	if err := principalOf(r).NeedMonitor(); err != nil {
		h.fail(w, r, err)
		return
	}
	h.metrics.Handler().ServeHTTP(w, r)
}
