package httpapi

import (
	"context"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

// draftWithout is a message without its payload.
func draftWithout(exchange string, m *api.PublishRequest, trace broker.Trace) broker.Draft {
	return broker.Draft{
		Exchange: exchange, RoutingKey: model.Or(m.RoutingKey, ""), Headers: []byte(m.Headers), Trace: trace, MessageID: m.MessageID,
		Properties: model.Properties{
			ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, CorrelationID: m.CorrelationID, ReplyTo: m.ReplyTo, Type: m.Type, AppID: m.AppID,
		},
		Priority: m.Priority, Persistent: m.Persistent, Mandatory: m.Mandatory, TTLMs: m.TTLMs, DelayMs: m.DelayMs,
		DeliverAt: m.DeliverAt, OrderingKey: m.OrderingKey, DedupKey: m.DedupKey, DedupWindowMs: m.DedupWindowMs,
	}
}

func draftOf(exchange string, m *api.PublishRequest, trace broker.Trace) (broker.Draft, error) {
	draft := draftWithout(exchange, m, trace)
	err := draft.SetPayload(m.Payload, m.PayloadBase64)
	return draft, err
}

func showReceipt(r model.Receipt) api.PublishResult {
	return api.PublishResult{MessageID: r.MessageID, QueueCount: int64(r.QueueCount), Duplicate: r.Duplicate, Sequence: optional(r.Sequence)}
}

func (h *handler) publishOne(w http.ResponseWriter, s auth.Scope, draft broker.Draft, idempotencyKey *string) error {
	draft.IdempotencyKey = idempotencyKey
	receipt, err := h.broker.Publish(s, draft)
	return answer(w, showReceipt(receipt), err)
}

func (h *handler) Publish(w http.ResponseWriter, r *http.Request, vhost, name string, p api.PublishParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(_ context.Context, s auth.Scope, request *api.PublishRequest) error {
		draft, err := draftOf(name, request, traceOf(p.Traceparent, p.Tracestate))
		if err != nil {
			return err
		}
		return h.publishOne(w, s, draft, p.IdempotencyKey)
	})
}

func (h *handler) PublishBatch(w http.ResponseWriter, r *http.Request, vhost, name string, p api.PublishBatchParams) {
	withBody(h, w, r, vhost, nil, func(_ context.Context, s auth.Scope, request *api.PublishBatchRequest) error {
		channel, err := channelToken(p.WarrenChannel)
		if err != nil {
			return err
		}
		drafts, trace := make([]broker.Draft, len(request.Messages)), traceOf(p.Traceparent, p.Tracestate)
		for i := range drafts {
			if drafts[i], err = draftOf(name, &request.Messages[i], trace); err != nil {
				return broker.At("messages", i, err)
			}
		}
		receipts, err := h.broker.PublishBatch(s, channel, name, drafts, broker.RequestKey{Header: p.IdempotencyKey, WindowMs: request.DedupWindowMs})
		return answer(w, api.PublishBatchResult{Results: convert(receipts, showReceipt)}, err)
	})
}

func (h *handler) PublishRaw(w http.ResponseWriter, r *http.Request, vhost, name string, p api.PublishRawParams) {
	h.inVhost(w, r, vhost, p.WarrenChannel, func(_ context.Context, s auth.Scope) error {
		body, err := h.read(w, r, min(h.payloadBytes, h.requestBytes))
		if err != nil {
			return err
		}
		deliverAt, err := timeOf("deliver_at", p.DeliverAt)
		if err != nil {
			return err
		}
		if p.ContentEncoding == nil {
			p.ContentEncoding = optional(r.Header.Get("Content-Encoding"))
		}
		draft := draftWithout(name, &api.PublishRequest{
			RoutingKey: p.RoutingKey, Headers: []byte(model.Or(p.Headers, "")), MessageID: p.MessageID,
			ContentType: optional(r.Header.Get("Content-Type")), ContentEncoding: p.ContentEncoding, CorrelationID: p.CorrelationID,
			ReplyTo: p.ReplyTo, Type: p.Type, AppID: p.AppID, Priority: p.Priority, Persistent: p.Persistent, Mandatory: p.Mandatory,
			TTLMs: p.TTLMs, DelayMs: p.DelayMs, DeliverAt: deliverAt, OrderingKey: p.OrderingKey, DedupKey: p.DedupKey, DedupWindowMs: p.DedupWindowMs,
		}, traceOf(p.Traceparent, p.Tracestate))
		draft.SetRaw(body)
		return h.publishOne(w, s, draft, p.IdempotencyKey)
	})
}

func (h *handler) Call(w http.ResponseWriter, r *http.Request, vhost, name string, p api.CallParams) {
	withBody(h, w, r, vhost, p.WarrenChannel, func(_ context.Context, s auth.Scope, m *api.CallRequest) error {
		draft, err := draftOf(name, &api.PublishRequest{
			RoutingKey: m.RoutingKey, Payload: m.Payload, PayloadBase64: m.PayloadBase64, Headers: m.Headers, MessageID: m.MessageID,
			ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, CorrelationID: m.CorrelationID, ReplyTo: m.ReplyTo, Type: m.Type, AppID: m.AppID,
			Priority: m.Priority, Persistent: m.Persistent, TTLMs: m.TTLMs, DelayMs: m.DelayMs, DeliverAt: m.DeliverAt,
			OrderingKey: m.OrderingKey, DedupKey: m.DedupKey, DedupWindowMs: m.DedupWindowMs,
		}, traceOf(p.Traceparent, p.Tracestate))
		if err != nil {
			return err
		}
		draft.IdempotencyKey = p.IdempotencyKey
		switch called, err := h.broker.Call(untilHangUp(r, s), s, draft, m.WaitMs); {
		case err != nil:
			return err
		case called.Reply == nil:
			respond(w, http.StatusAccepted, api.CallPending{ReplyQueue: called.ReplyQueue, CorrelationID: called.CorrelationID, MessageID: called.MessageID})
		default:
			h.respondEncoded(w, int64(called.Reply.Weight()), func(out []byte) []byte { return appendDelivery(append(out, `{"reply":`...), called.Reply) })
		}
		return nil
	})
}

func (h *handler) Transact(w http.ResponseWriter, r *http.Request, vhost string, p api.TransactParams) {
	withBody(h, w, r, vhost, nil, func(_ context.Context, s auth.Scope, request *api.TransactionRequest) error {
		channel, err := channelToken(p.WarrenChannel)
		if err != nil {
			return err
		}
		transaction := broker.Transaction{
			Ack: convert(request.Ack, func(a api.TransactionAck) broker.Settlement {
				return broker.Settlement{Queue: a.Queue, Tags: a.DeliveryTags}
			}),
			Reject: convert(request.Reject, func(r api.TransactionReject) broker.Settlement {
				return broker.Settlement{Queue: r.Queue, Tags: r.DeliveryTags, Rejection: broker.Rejection{
					Requeue: r.Requeue, Park: model.Or(r.Park, false), DelayMs: r.DelayMs, Reason: r.Reason,
				}}
			}),
		}
		for i, m := range request.Publish {
			draft, err := draftOf(m.Exchange, &api.PublishRequest{
				RoutingKey: m.RoutingKey, Payload: m.Payload, PayloadBase64: m.PayloadBase64, Headers: m.Headers, MessageID: m.MessageID,
				ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, CorrelationID: m.CorrelationID, ReplyTo: m.ReplyTo, Type: m.Type, AppID: m.AppID,
				Priority: m.Priority, Persistent: m.Persistent, Mandatory: m.Mandatory, TTLMs: m.TTLMs, DelayMs: m.DelayMs,
				DeliverAt: m.DeliverAt, OrderingKey: m.OrderingKey, DedupKey: m.DedupKey, DedupWindowMs: m.DedupWindowMs,
			}, traceOf(p.Traceparent, p.Tracestate))
			if err != nil {
				return broker.At("publish", i, err)
			}
			transaction.Publish = append(transaction.Publish, draft)
		}
		receipts, err := h.broker.Transact(s, channel, transaction, broker.RequestKey{Header: p.IdempotencyKey, WindowMs: request.DedupWindowMs})
		return answer(w, api.TransactionResult{Results: convert(receipts, showReceipt)}, err)
	})
}
