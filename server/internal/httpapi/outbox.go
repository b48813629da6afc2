package httpapi

import (
	"context"
	"net/http"
	"strconv"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
)

func appendKept(out []byte, k *broker.Kept) []byte {
	out = appendString(out, `{"id":`, strconv.FormatInt(k.Position, 10))
	out = appendString(out, `,"role":`, k.Role)
	out = appendString(out, `,"exchange":`, k.Exchange)
	out = appendString(out, `,"routing_key":`, k.RoutingKey)
	if out = appendString(out, `,"message_id":`, k.MessageID); k.OrderingKey != "" {
		out = appendString(out, `,"ordering_key":`, k.OrderingKey)
	}
	draft := broker.DraftOf(k.Posted)
	out = appendTime(appendPayload(out, draft.Form, draft.Body), `,"published_at":`, k.PublishedAt)
	if out = appendTime(out, `,"retry_at":`, k.RetryAt); k.LastError != nil {
		out = appendString(out, `,"last_error":`, *k.LastError)
	}
	return append(out, '}')
}

func (h *handler) ListKeptPublishes(w http.ResponseWriter, r *http.Request, vhost string, p api.ListKeptPublishesParams) {
	h.inVhost(w, r, vhost, nil, func(ctx context.Context, s auth.Scope) error {
		page, err := pageOf(p.Limit, p.Cursor, nil)
		if err != nil {
			return err
		}
		listing, err := h.broker.Kept(ctx, s, page)
		if err == nil {
			respondPage(h, w, listing, func(k *broker.Kept) int { return len(k.Body) }, appendKept)
		}
		return err
	})
}

func (h *handler) DiscardKeptPublishes(w http.ResponseWriter, r *http.Request, vhost string) {
	withBody(h, w, r, vhost, nil, func(ctx context.Context, s auth.Scope, request *api.DiscardKeptRequest) error {
		discarded, err := h.broker.DiscardKept(ctx, s, request.Ids)
		return answer(w, api.DiscardKeptResult{Discarded: int64(discarded)}, err)
	})
}
