package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

func filterOf(f api.MessageFilter) broker.Filter {
	filter := broker.Filter{
		States: convert(f.States, func(state api.MessageState) model.State { return model.State(state) }), HandleTexts: f.Handles,
		Fields: broker.Fields{
			OrderingKey: f.OrderingKey, RoutingKey: f.RoutingKey, Type: f.Type, CorrelationID: f.CorrelationID,
			Header: f.Header, Contains: f.Contains, ErrorContains: f.ErrorContains,
			PublishedAfter: f.PublishedAfter, PublishedBefore: f.PublishedBefore, FinishedAfter: f.FinishedAfter, FinishedBefore: f.FinishedBefore,
		},
	}
	if f.MessageID != nil {
		filter.MessageIDs = []string{*f.MessageID}
	}
	if f.Outcome != nil {
		filter.Outcomes = []model.Outcome{model.Outcome(*f.Outcome)}
	}
	return filter
}

func (h *handler) PeekMessages(w http.ResponseWriter, r *http.Request, vhost, name string, p api.PeekMessagesParams) {
	h.inVhost(w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope) error {
		page, malformed := pageOf(p.Limit, p.Cursor, nil)
		moment := func(name string, text *string) *time.Time {
			at, err := timeOf(name, text)
			malformed = cmp.Or(malformed, err)
			return at
		}
		filter := filterOf(api.MessageFilter{
			MessageID: p.MessageID, OrderingKey: p.OrderingKey, RoutingKey: p.RoutingKey, Type: p.Type, CorrelationID: p.CorrelationID,
			Header: p.Header, Contains: p.Contains, ErrorContains: p.ErrorContains, Outcome: p.Outcome,
			PublishedAfter: moment("published_after", p.PublishedAfter), PublishedBefore: moment("published_before", p.PublishedBefore),
			FinishedAfter: moment("finished_after", p.FinishedAfter), FinishedBefore: moment("finished_before", p.FinishedBefore),
		})
		if malformed != nil {
			return malformed
		}
		listing, err := h.broker.Search(ctx, s, name, model.State(model.Or(p.State, "")), filter, page)
		if err == nil {
			respondPage(h, w, listing, (*model.Peeked).Weight, appendPeeked)
		}
		return err
	})
}

func actionOf(filter *api.MessageFilter, most *int, dryRun *bool, cursor *string) broker.ActionRequest {
	return broker.ActionRequest{Filter: filterOf(model.Or(filter, api.MessageFilter{})), MaxMessages: most, DryRun: model.Or(dryRun, false), Cursor: cursor}
}

func (h *handler) DeleteMessages(w http.ResponseWriter, r *http.Request, vhost, name string, p api.DeleteMessagesParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, m *api.DeleteMessagesRequest) error {
		acted, err := h.broker.Delete(ctx, s, name, actionOf(&m.Filter, m.MaxMessages, m.DryRun, m.Cursor))
		return answer(w, api.DeleteMessagesResult{Deleted: acted.Done, Skipped: acted.Skipped, NextCursor: optional(acted.NextCursor)}, err)
	})
}

func (h *handler) MoveMessages(w http.ResponseWriter, r *http.Request, vhost, name string, p api.MoveMessagesParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, m *api.MoveMessagesRequest) error {
		acted, err := h.broker.Move(ctx, s, name, actionOf(&m.Filter, m.MaxMessages, m.DryRun, m.Cursor), m.Destination)
		return answer(w, api.MoveMessagesResult{Moved: acted.Done, Skipped: acted.Skipped, NextCursor: optional(acted.NextCursor)}, err)
	})
}

func (h *handler) RescheduleMessages(w http.ResponseWriter, r *http.Request, vhost, name string, p api.RescheduleMessagesParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, m *api.RescheduleMessagesRequest) error {
		acted, err := h.broker.Reschedule(ctx, s, name, actionOf(m.Filter, m.MaxMessages, m.DryRun, m.Cursor), m.DelayMs, m.DeliverAt)
		return answer(w, api.RescheduleMessagesResult{Rescheduled: acted.Done, Skipped: acted.Skipped, NextCursor: optional(acted.NextCursor)}, err)
	})
}

func (h *handler) ReplayMessages(w http.ResponseWriter, r *http.Request, vhost, name string, p api.ReplayMessagesParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, m *api.ReplayMessagesRequest) error {
		acted, err := h.broker.Replay(ctx, s, name, actionOf(m.Filter, m.MaxMessages, m.DryRun, m.Cursor), m.Destination)
		return answer(w, api.ReplayMessagesResult{Replayed: acted.Done, Skipped: acted.Skipped, NextCursor: optional(acted.NextCursor)}, err)
	})
}

func (h *handler) Redrive(w http.ResponseWriter, r *http.Request, vhost, name string, p api.RedriveParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(ctx context.Context, s auth.Scope, m *api.RedriveRequest) error {
		acted, err := h.broker.Redrive(ctx, s, name, actionOf(m.Filter, m.MaxMessages, m.DryRun, m.Cursor), model.State(model.Or(m.State, "")), m.MessageIds)
		return answer(w, api.RedriveResult{Moved: acted.Done, Skipped: acted.Skipped, NextCursor: optional(acted.NextCursor)}, err)
	})
}
