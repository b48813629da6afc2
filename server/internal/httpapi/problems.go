package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/storage/model"
)

// statusHungUp is nginx's status for a client that left before the answer. Only the metrics see it.
const statusHungUp = 499

var statuses = map[model.Code]int{
	model.InvalidRequest:   http.StatusBadRequest,
	model.Unauthenticated:  http.StatusUnauthorized,
	model.AccessRefused:    http.StatusForbidden,
	model.NotFound:         http.StatusNotFound,
	model.MethodNotAllowed: http.StatusMethodNotAllowed,
	model.RequestTimeout:   http.StatusRequestTimeout,
	model.Conflict:         http.StatusConflict,
	model.LeaseLost:        http.StatusConflict,
	model.ChannelClosed:    http.StatusGone,
	model.TooLarge:         http.StatusRequestEntityTooLarge,
	model.Unroutable:       http.StatusUnprocessableEntity,
	model.KeyReused:        http.StatusUnprocessableEntity,
	model.Unsupported:      http.StatusUnprocessableEntity,
	model.ResourceLocked:   http.StatusLocked,
	model.QueueFull:        http.StatusTooManyRequests,
	model.TooManyRequests:  http.StatusTooManyRequests,
	model.Internal:         http.StatusInternalServerError,
	model.Unavailable:      http.StatusServiceUnavailable,
	model.OutcomeUnknown:   http.StatusGatewayTimeout,
}

// fail answers with the problem that an error stands for.
func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	t := trackOf(w)
	if r.Context().Err() != nil && errors.Is(err, context.Canceled) {
		w.WriteHeader(statusHungUp)
		return
	}
	failure, coded := errors.AsType[*model.Error](err)
	if !coded {
		failure = model.Errorf(model.Internal, "Warren failed in a way that it should not. The node's log has the cause under this request's id.")
		h.log.Error("request failed", "request_id", t.id, "route", chi.RouteContext(r.Context()).RoutePattern(), "error", err)
	} else if failure.Cause != nil {
		h.logOutage(r, t.id, failure)
	}
	status := statuses[failure.Code]
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if failure.Code == model.Unauthenticated {
		challenge(w, r)
	}
	writeJSON(w, status, "application/problem+json", api.Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Code: api.ProblemCode(failure.Code), Detail: failure.Detail,
		Field: optional(failure.Field), Queue: optional(failure.Queue), DeliveryTags: failure.DeliveryTags, Unsupported: failure.Unsupported,
		WouldDiscard: optional(failure.WouldDiscard), WouldErase: optional(failure.WouldErase), RequestID: &t.id,
	})
}

// logOutage logs every unknown outcome, but only one refusal a second: in an outage all requests fail alike.
func (h *handler) logOutage(r *http.Request, requestID string, failure *model.Error) {
	if now := time.Now().Unix(); h.outageLoggedAt.Swap(now) != now || failure.Code == model.OutcomeUnknown {
		h.log.Warn("the database failed a request", "request_id", requestID, "route", chi.RouteContext(r.Context()).RoutePattern(),
			"code", failure.Code, "error", failure.Cause)
	}
}

// optional is nil for the zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
