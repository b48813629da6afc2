package broker

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// Draft is a message as its publisher states it. The JSON names are those of warren.publish's options.
type Draft struct {
	Exchange   string     `json:"-"`
	RoutingKey string     `json:"-"`
	Form       model.Form `json:"-"`
	Body       []byte     `json:"-"`
	// Traceparent becomes the header of that name, unless there is one.
	Traceparent string `json:"-"`
	// IdempotencyKey is the header of that name: a dedup key that also vouches for the payload.
	IdempotencyKey *string `json:"-"`

	model.Properties
	Headers       jsontext.Value `json:"headers"`
	MessageID     *string        `json:"message_id"`
	Priority      *int           `json:"priority"`
	Persistent    *bool          `json:"persistent"`
	Mandatory     *bool          `json:"mandatory"`
	TTLMs         *int64         `json:"ttl_ms"`
	DelayMs       *int64         `json:"delay_ms"`
	DedupKey      *string        `json:"dedup_key"`
	DedupWindowMs *int64         `json:"dedup_window_ms"`
}

func checkText(field string, text *string) error {
	if text == nil {
		return nil
	}
	return model.CheckKey(field, *text)
}

func (d *Draft) check() error {
	return cmp.Or(
		d.checkDepth(),
		model.CheckKey("routing_key", d.RoutingKey),
		checkText("message_id", d.MessageID),
		checkText("content_type", d.ContentType),
		checkText("content_encoding", d.ContentEncoding),
		checkText("correlation_id", d.CorrelationID),
		checkText("reply_to", d.ReplyTo),
		checkText("type", d.Type),
		checkText("app_id", d.AppID),
		model.CheckRange("priority", d.Priority, 0, 255),
		model.CheckRange("ttl_ms", d.TTLMs, 0, model.MaxDurationMs),
		model.CheckRange("delay_ms", d.DelayMs, 0, model.MaxDelayMs),
		model.CheckRange("dedup_window_ms", d.DedupWindowMs, 1, model.MaxDurationMs),
	)
}

// entry makes a draft ready to be routed. Its dedup digest is set once the vhost's id is known.
func (d *Draft) entry() (entry storage.Entry, label routing.Label, err error) {
	if err := d.check(); err != nil {
		return entry, label, err
	}
	if string(d.Headers) == "null" {
		d.Headers = nil
	}
	headers, cc, bcc, err := routing.SplitHeaders(d.Headers)
	if err != nil {
		return entry, label, model.Invalid("headers", "%s.", err)
	}
	entry = storage.Entry{Mandatory: d.isMandatory(), DelayMs: model.Or(d.DelayMs, 0), Message: model.Message{
		ID: model.Or(d.MessageID, ""), Exchange: d.Exchange, RoutingKey: d.RoutingKey, Headers: withTraceparent(headers, d.Traceparent),
		Priority: d.Priority, Persistent: model.Or(d.Persistent, true), TTLMs: d.TTLMs,
	}}
	message := &entry.Message
	message.SetBody(d.Form, d.Body)
	if message.ID == "" {
		message.ID = uuid.NewString()
	}
	if d.Properties != (model.Properties{}) {
		message.Properties = encode(d.Properties)
	}
	if len(bcc) > 0 {
		message.BCC = encode(bcc)
	}
	entry.Dedup, err = d.dedup(message)
	return entry, routing.Label{Key: d.RoutingKey, Extra: append(cc, bcc...), Headers: headers}, err
}

// isMandatory takes a missing queue for a mistake by default, but not for a reply, whose caller may have left.
// The SQL function warren.lacks_queue must agree, since it refuses a message before any node sees it.
func (d *Draft) isMandatory() bool {
	isReply := isReplyQueue(d.RoutingKey) || strings.HasPrefix(d.RoutingKey, model.GeneratedPrefix) ||
		model.Or(d.CorrelationID, "") != "" && model.Or(d.ReplyTo, "") == ""
	return model.Or(d.Mandatory, d.Exchange == model.DefaultExchange && !isReply)
}

func withTraceparent(headers []byte, traceparent string) []byte {
	if traceparent == "" {
		return headers
	}
	present := decode[map[string]jsontext.Value](headers)
	if _, stated := present["traceparent"]; stated {
		return headers
	}
	added := encode(map[string]string{"traceparent": traceparent})
	if len(present) == 0 {
		return added
	}
	end := bytes.LastIndexByte(headers, '}')
	return append(append(headers[:end:end], ','), added[1:]...)
}

func (b *Broker) checkHeadersSize(field string, size int) error {
	return checkSize(field, size, b.limits.HeadersBytes)
}

func checkSize(field string, size int, limit int64) error {
	if int64(size) <= limit {
		return nil
	}
	tooLarge := model.Errorf(model.TooLarge, "%s is %d bytes long, and may be at most %d.", field, size, limit)
	tooLarge.Field = field
	return tooLarge
}

// prepare checks a user's drafts, which the request holds in the named list, or alone for "".
func (b *Broker) prepare(user string, drafts []Draft, list string) (*storage.Write, []routing.Label, error) {
	write := &storage.Write{User: user, Entries: make([]storage.Entry, len(drafts))}
	labels := make([]routing.Label, len(drafts))
	for i := range drafts {
		draft := &drafts[i]
		err := cmp.Or(checkSize("payload", len(draft.Body), b.limits.PayloadBytes), b.checkHeadersSize("headers", len(draft.Headers)))
		if err == nil {
			write.Entries[i], labels[i], err = draft.entry()
		}
		if err != nil {
			return nil, nil, At(list, i, err)
		}
	}
	return write, labels, nil
}

// At places an error at an index of a request's list, unless the list is "".
func At(list string, index int, err error) error {
	if list == "" || err == nil {
		return err
	}
	return model.Within(fmt.Sprintf("%s[%d]", list, index), err)
}

func checkCount(field string, count, least int) error {
	switch {
	case count < least:
		return model.Invalid(field, "%s must hold at least one item.", field)
	case count > model.MaxBatch:
		return model.Invalid(field, "%s holds %d items, and may hold at most %d.", field, count, model.MaxBatch)
	}
	return nil
}
