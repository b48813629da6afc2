package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

func TestABadBodyIsExplained(t *testing.T) {
	for _, c := range []struct {
		target            any
		body, field, says string
	}{
		{&api.GetRequest{}, `{"wait":5}`, "wait", `"wait_ms"`},
		{&api.GetRequest{}, `{"wait_ms":1.5}`, "wait_ms", "whole number"},
		{&api.GetRequest{}, "{\n\"wait_ms\":1,}", "", "line 2, column 12: a comma"},
		{&api.PublishBatchRequest{}, `{"messages":[` + strings.Repeat("{},", 30_000) + `{}]}`, "messages", "at most 1000"},
		{&api.GetRequest{}, `[]`, "", "JSON object"},
		{&api.GetRequest{}, "{\x00}\x00", "", "save it as UTF-8"},
		{&api.PublishRequest{}, `{"payload":[1,]}`, "payload", "a comma comes before a closing bracket"},
		{&api.PublishRequest{}, `{"payload":1} // one`, "", "JSON has no comments"},
		{&api.DeclareQueueRequest{}, `{"x-max-length":1}`, "x-max-length", `"max_length"`},
		{&api.UpdateQueueRequest{}, `{"durable":false}`, "durable", "cannot be changed"},
		{&api.UpdateQueueRequest{}, `{"retry_backoff":{"multiplir":2}}`, "retry_backoff.multiplir", `"multiplier"`},
		{&api.UpdateQueueRequest{}, `{"lease_ms":"1s"}`, "lease_ms", "whole number"},
		{&api.PublishBatchRequest{}, `{"messages":[{},{"payload_base64":"*"}]}`, "messages[1].payload_base64", "base64"},
		{&api.PublishBatchRequest{}, `{"messages":[{"payload":{"a":1,"a":2},"payload":1}]}`, "messages[0].payload", "twice"},
	} {
		refusal, _ := errors.AsType[*model.Error](decodeJSON([]byte(c.body), c.target))
		if refusal == nil || refusal.Field != c.field || !strings.Contains(refusal.Detail, c.says) {
			t.Errorf("%s got %#v, want the field %q and the words %s", c.body, refusal, c.field, c.says)
		}
	}
}

// FuzzEnvelope holds that a body is refused with a 400, or else its payload comes back unchanged in valid JSON.
func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{"payload":null}`, "\uFEFF" + `{"payload":"a\u0000\"\n"}`, `{"payload":{"z":1.10, "a":9007199254740993,"z":"<"}}`,
		`{"payload_base64":"AP8="}`, `{"payload":"\ud800"}`, "{\"payload\":[1,\r\n2]}", `{"payload":1,"payload":2}`, `{"payload":[[[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var request api.PublishRequest
		err := decodeJSON(body, &request)
		draft, draftErr := draftOf("x", &request, broker.Trace{})
		if err = errors.Join(err, draftErr); err != nil {
			if model.CodeOf(err) != model.InvalidRequest {
				t.Fatalf("got %v", err)
			}
			return
		}
		sent := model.Delivery{Count: 1, LeaseExpiresAt: time.Now()}
		sent.SetBody(draft.Form, draft.Body)
		encoded := appendDelivery(nil, &sent)
		if len(encoded) > sent.Weight() {
			t.Fatalf("the delivery has %d bytes, and its weight is %d", len(encoded), sent.Weight())
		}
		var received api.Delivery
		if err := json.Unmarshal(encoded, &received); err != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		again, err := draftOf("x", &api.PublishRequest{Payload: received.Payload, PayloadBase64: received.PayloadBase64}, broker.Trace{})
		if err != nil || again.Form != draft.Form || !bytes.Equal(again.Body, draft.Body) {
			t.Fatalf("%q comes back as %q, %v", draft.Body, again.Body, err)
		}
	})
}
