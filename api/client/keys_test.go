package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

var (
	confirmOne = answerWith(http.StatusOK, `{"results":[{}]}`)
	tooLarge   = answerWith(http.StatusRequestEntityTooLarge, "")
	queueFull  = answerWith(http.StatusTooManyRequests, `{"code":"queue_full","detail":"The queue is full."}`)
	badGateway = answerWith(http.StatusBadGateway, "")
)

func TestABatchHasOneKeyForAllItsTries(t *testing.T) {
	f := setUp(t)
	var keys []string
	answer := inTurn(badGateway, answerWith(http.StatusOK, `{"results":[{},{}]}`))
	c := f.through("/publish-batch", client.Config{}, func(request *http.Request) (*http.Response, error) {
		const want = `{"dedup_window_ms":210000,"messages":[{"routing_key":"","payload":1},{"dedup_key":"mine","routing_key":"","payload":2}]}`
		if body, _ := io.ReadAll(request.Body); string(body) != want {
			t.Errorf("sent %s", body)
		}
		keys = append(keys, request.Header.Get("Idempotency-Key"))
		return answer(request)
	})
	for range 2 {
		_, err := c.PublishBatch(f.ctx, client.DefaultExchange, []client.Message{{Payload: 1, DedupWindow: time.Hour}, {Payload: 2, DedupKey: "mine"}})
		f.must(err)
	}
	if len(keys) != 3 || keys[0] == "" || keys[1] != keys[0] || keys[2] == keys[0] {
		t.Errorf("sent the keys %q", keys)
	}
}

// publishPair has a Publisher send two messages in one batch. It returns their outcomes, and each request's key.
func (f *fixture) publishPair(answer network) (outcomes []error, keys []string) {
	busy, gate := make(chan struct{}), make(chan struct{})
	publisher := f.through("/publish-batch", client.Config{}, inTurn(func(request *http.Request) (*http.Response, error) {
		close(busy)
		<-gate
		return confirmOne(request)
	}, func(request *http.Request) (*http.Response, error) {
		keys = append(keys, request.Header.Get("Idempotency-Key"))
		return answer(request)
	})).NewPublisher(client.DefaultExchange)
	f.must(publisher.Publish(f.ctx, job("the pair gathers behind this"), nil))
	receive(f.t, busy)
	for i := range 2 {
		f.must(publisher.Publish(f.ctx, job(i), func(_ api.PublishResult, err error) { outcomes = append(outcomes, err) }))
	}
	close(gate)
	f.must(publisher.Close(f.ctx))
	return outcomes, keys
}

func TestTheHalvesOfABatchGetNewKeys(t *testing.T) {
	f := setUp(t)
	outcomes, keys := f.publishPair(inTurn(unavailable, tooLarge, confirmOne, tooLarge))
	f.must(outcomes[0])
	f.wantError(outcomes[1], client.ErrTooLarge)
	if len(keys) != 4 || len(slices.Compact(slices.Sorted(slices.Values(keys)))) != 3 {
		t.Errorf("sent the keys %q", keys)
	}
}

func TestABatchInDoubtIsNotSplit(t *testing.T) {
	f := setUp(t)
	for _, refusal := range []network{tooLarge, queueFull} {
		outcomes, keys := f.publishPair(inTurn(badGateway, refusal, confirmOne))
		if len(keys) != 2 {
			t.Errorf("sent the keys %q", keys)
		}
		for _, err := range outcomes {
			f.wantError(err, client.ErrOutcomeUnknown)
			if errors.Is(err, client.ErrTooLarge) || errors.Is(err, client.ErrQueueFull) {
				t.Errorf("a message is blamed for its batch: %v", err)
			}
		}
	}
}

// net/http repeats a request that has an Idempotency-Key if a kept connection breaks under it.
func TestABrokenConnectionLeavesABatchInDoubt(t *testing.T) {
	f := setUp(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch requests.Add(1) {
		case 1:
			_, _ = io.WriteString(w, `{"results":[{}]}`)
		case 2:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	}))
	defer server.Close()
	c := f.connect(client.Config{URL: server.URL})
	for _, want := range []error{nil, client.ErrOutcomeUnknown} {
		_, err := c.PublishBatch(f.ctx, client.DefaultExchange, []client.Message{job(1)})
		f.wantError(err, want)
	}
}
