package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

func TestPayloadsComeBackAsSent(t *testing.T) {
	f := setUp(t)
	const exact = "{ \"b\": \"<&>\\u0000\",\n  \"a\": 1.10, \"a\": 12345678901234567890123 }"
	cases := []struct {
		payload any
		want    string
	}{
		{json.RawMessage(exact), exact},
		{map[string]string{"html": "<b>&"}, `{"html":"<b>&"}`},
		{"two\nlines <\"é\">", "two\nlines <\"é\">"},
		{"", ""},
		{"not UTF-8: \xff", "not UTF-8: \xff"},
		{[]byte{0, 255, '"'}, "\x00\xff\""},
		{[]byte(nil), ""},
		{nil, "null"},
	}
	var batch []client.Message
	for _, tc := range cases {
		_, err := f.Publish(f.ctx, client.DefaultExchange, job(tc.payload))
		f.must(err)
		batch = append(batch, job(tc.payload))
	}
	_, err := f.PublishBatch(f.ctx, client.DefaultExchange, batch)
	f.must(err)
	for i, delivery := range f.take(2 * len(cases)) {
		if got, want := string(delivery.Body()), cases[i%len(cases)].want; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPropertiesComeBackAsSent(t *testing.T) {
	f := setUp(t)
	_, err := f.Publish(f.ctx, client.DefaultExchange, client.Message{
		RoutingKey: "jobs", Payload: []byte(`{"n":7}`), Headers: map[string]any{"try": 2},
		MessageID: "id", ContentType: "a/b", ContentEncoding: "identity", CorrelationID: "c", ReplyTo: "r", Type: "t", AppID: "app",
		Priority: 3, Transient: true, TTL: time.Hour + time.Microsecond,
	})
	f.must(err)
	d := f.take(1)[0]
	got := []any{string(d.Headers), d.MessageID, *d.ContentType, *d.ContentEncoding, *d.CorrelationID, *d.ReplyTo, *d.Type, *d.AppID, *d.Priority, d.Persistent, *d.TTLMs}
	want := []any{`{"try":2}`, "id", "a/b", "identity", "c", "r", "t", "app", 3, false, int64(3_600_001)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	var decoded struct{ N int }
	if err := d.Decode(&decoded); err != nil || decoded.N != 7 {
		t.Errorf("decoded %+v, %v", decoded, err)
	}

	_, err = f.Publish(f.ctx, client.DefaultExchange, client.Message{RoutingKey: "jobs", Delay: time.Hour})
	f.must(err)
	f.awaitCounts(api.Counts{Unacked: 1, Delayed: 1})
}

func TestAMessageThatCannotBeSentFaithfullyIsRefused(t *testing.T) {
	f := setUp(t)
	for _, message := range []client.Message{
		job(json.RawMessage(`1,"routing_key":"other"`)), job(json.RawMessage{}), job(make(chan int)),
		{RoutingKey: "jobs\xff"}, {RoutingKey: "jobs", Headers: map[string]any{"f": func() {}}}, {RoutingKey: "jobs", Delay: -time.Second},
	} {
		_, err := f.PublishBatch(f.ctx, client.DefaultExchange, []client.Message{job(1), message})
		f.wantError(err, client.ErrInvalidRequest)
	}
	f.awaitCounts(api.Counts{})
}

func TestRetriesDoNotDouble(t *testing.T) {
	f := setUp(t)
	stormy := func() network { return inTurn(unavailable, loseAnswer, answerWith(502, ""), deliver) }
	result, err := f.through("/publish", client.Config{}, stormy()).Publish(f.ctx, client.DefaultExchange, job("same"))
	if err != nil || !result.Duplicate {
		t.Fatalf("got %+v, %v", result, err)
	}
	_, err = f.through("/publish-batch", client.Config{}, stormy()).PublishBatch(f.ctx, client.DefaultExchange, []client.Message{job("same"), job("same")})
	f.must(err)
	f.awaitCounts(api.Counts{Ready: 3})
}

func TestWithoutRetriesThereIsNoDedupKey(t *testing.T) {
	f := setUp(t)
	var bodies []string
	c := f.through("", client.Config{RetryFor: -1}, func(request *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(request.Body)
		bodies = append(bodies, request.Header.Get("Idempotency-Key")+string(body))
		return unavailable(request)
	})
	_, err := c.Publish(f.ctx, client.DefaultExchange, job(1))
	f.wantError(err, client.ErrUnavailable)
	_, err = c.PublishBatch(f.ctx, client.DefaultExchange, []client.Message{job(1)})
	f.wantError(err, client.ErrUnavailable)
	if want := []string{`{"routing_key":"jobs","payload":1}`, `{"messages":[{"routing_key":"jobs","payload":1}]}`}; !slices.Equal(bodies, want) {
		t.Errorf("sent %q, want %q", bodies, want)
	}
}

func TestPublisherKeepsOrderAndIsolatesRefusals(t *testing.T) {
	f := setUp(t)
	const count, unroutable, outOfRange = 1500, 700, 1201
	gate, requests := make(chan struct{}), 0
	flaky := inTurn(deliver, unavailable, deliver)
	publisher := f.through("/publish-batch", client.Config{}, func(request *http.Request) (*http.Response, error) {
		<-gate
		requests++
		return flaky(request)
	}).NewPublisher(client.DefaultExchange)

	var (
		outcomes []error
		want     []string
	)
	for i := range count {
		message := job(i)
		switch i {
		case unroutable:
			message.RoutingKey, message.Mandatory = "nowhere", true
		case outOfRange:
			message.Priority = 999
		default:
			want = append(want, strconv.Itoa(i))
		}
		f.must(publisher.Publish(f.ctx, message, func(_ api.PublishResult, err error) { outcomes = append(outcomes, err) }))
	}
	close(gate)
	f.must(publisher.Flush(f.ctx))

	if len(outcomes) != count || requests > 60 {
		t.Fatalf("%d confirms after %d requests", len(outcomes), requests)
	}
	for i, err := range outcomes {
		f.wantError(err, map[int]error{unroutable: client.ErrUnroutable, outOfRange: client.ErrInvalidRequest}[i])
	}
	f.awaitCounts(api.Counts{Ready: count - 2})
	for i, delivery := range f.take(count - 2) {
		if string(delivery.Body()) != want[i] {
			t.Fatalf("got %s where %s belongs", delivery.Body(), want[i])
		}
	}
	f.must(publisher.Close(f.ctx))
	f.wantError(publisher.Publish(f.ctx, job(0), nil), client.ErrClosed)
	f.must(publisher.Close(f.ctx))
}

func TestPublisherIsBoundedAndCanBeAbandoned(t *testing.T) {
	f := setUp(t)
	publisher := f.through("/publish-batch", client.Config{}, func(request *http.Request) (*http.Response, error) {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}).NewPublisher(client.DefaultExchange)

	const bound = 4096
	cancelled := 0
	for i := range bound {
		f.must(publisher.Publish(f.ctx, job(i), func(_ api.PublishResult, err error) {
			if errors.Is(err, context.Canceled) {
				cancelled++
			}
		}))
	}
	brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	f.wantError(publisher.Publish(brief, job(bound), nil), context.DeadlineExceeded)
	f.wantError(publisher.Close(brief), context.DeadlineExceeded)
	if cancelled != bound {
		t.Errorf("%d of %d confirms were told", cancelled, bound)
	}
}

func TestCallOutlastsALostAnswerAndTheServersWait(t *testing.T) {
	f := setUp(t)
	pending := make(chan int, 1)
	flaky := inTurn(loseAnswer, deliver)
	impatient := f.through("/call", client.Config{}, func(request *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(request.Body)
		body = bytes.Replace(body, []byte("{"), []byte(`{"wait_ms":1,`), 1)
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		response, err := flaky(request)
		if err == nil {
			pending <- response.StatusCode
		}
		return response, err
	})
	replies := make(chan string, 1)
	go func() {
		reply, err := impatient.Call(f.ctx, client.DefaultExchange, client.Message{RoutingKey: "jobs", Payload: "ping", CorrelationID: "7"})
		if err != nil {
			replies <- err.Error()
			return
		}
		replies <- string(reply.Body()) + " " + *reply.CorrelationID
	}()
	if status := receive(t, pending); status != http.StatusAccepted {
		t.Fatalf("the call was answered with %d", status)
	}
	f.awaitCounts(api.Counts{Ready: 1})
	f.must(f.Reply(f.ctx, f.take(1)[0], client.Message{Payload: "pong"}))
	if got := receive(t, replies); got != "pong 7" {
		t.Errorf("got %q", got)
	}
}

func TestCallFailures(t *testing.T) {
	f := setUp(t)
	_, err := f.Call(f.ctx, client.DefaultExchange, client.Message{RoutingKey: "nowhere"})
	f.wantError(err, client.ErrUnroutable)

	brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	_, err = f.Call(brief, client.DefaultExchange, job(1))
	f.wantError(err, context.DeadlineExceeded)

	if err := f.Reply(f.ctx, &client.Delivery{}, job(1)); err == nil || !strings.Contains(err.Error(), "no reply_to") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingQueueIsAnErrorUnlessAllowedOrRepliedTo(t *testing.T) {
	f := setUp(t)
	publish := func(message client.Message) error {
		_, err := f.Publish(t.Context(), client.DefaultExchange, message)
		return err
	}
	f.wantError(publish(client.Message{RoutingKey: "jbos"}), client.ErrUnroutable)
	f.must(publish(client.Message{RoutingKey: "jbos", AllowUnroutable: true}))
	f.wantError(publish(client.Message{RoutingKey: "jbos", AllowUnroutable: true, Mandatory: true}), client.ErrInvalidRequest)

	f.must(publish(client.Message{RoutingKey: "jobs", ReplyTo: "gone"}))
	request := f.take(1)[0]
	f.must(f.Reply(t.Context(), request, client.Message{}))
	f.wantError(f.Reply(t.Context(), request, client.Message{Mandatory: true}), client.ErrUnroutable)
}
