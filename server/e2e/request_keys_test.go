package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

// keyedRequest is a kind of request that one Idempotency-Key can cover. It publishes to the exchange "x".
type keyedRequest struct {
	path, list string
	message    obj
}

var keyedRequests = map[string]keyedRequest{
	"batch":       {"exchanges/x/publish-batch", "messages", obj{"mandatory": true}},
	"transaction": {"transactions", "publish", obj{"mandatory": true, "exchange": "x"}},
}

func (r keyedRequest) body(payloads ...any) obj {
	messages := make([]obj, len(payloads))
	for i, payload := range payloads {
		messages[i] = merged(r.message, obj{"payload": payload})
	}
	return obj{r.list: messages}
}

func (r keyedRequest) send(c apitest.Client, payloads ...any) *apitest.Response {
	return c.With("Idempotency-Key", "k").Post(r.path, r.body(payloads...))
}

func declareKeyedTarget(c apitest.Client) {
	c.DeclareExchange("x", `{"type":"fanout"}`)
	c.DeclareQueue("q", nil)
	c.Bind("x", "q", "")
}

// forEachKeyedRequest runs a test for each kind, in a vhost where "x" leads to the queue "q".
func forEachKeyedRequest(t *testing.T, test func(t *testing.T, r keyedRequest, a, b apitest.Client)) {
	t.Parallel()
	for name, request := range keyedRequests {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			declareKeyedTarget(a)
			test(t, request, a, b)
		})
	}
}

// repeatOf checks that an answer holds no duplicate, and returns the pattern of the answer to its repeat.
func repeatOf(t *testing.T, first *apitest.Response) api.PublishBatchResult {
	t.Helper()
	var repeat api.PublishBatchResult
	first.Want(200).Decode(&repeat)
	for i := range repeat.Results {
		wantEqual(t, "duplicate", repeat.Results[i].Duplicate, false)
		repeat.Results[i].Duplicate = true
	}
	return repeat
}

func TestARepeatedRequestGetsTheFirstAnswerWhateverHasChanged(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		repeat := repeatOf(t, r.send(a, 1, 2).Want(200).Has(`{"results":[{"queue_count":1},{"queue_count":1}]}`))
		b.With("Idempotency-Key", `"k"`).Post(r.path, r.body(1, 2)).Has(repeat)
		a.Patch("queues/q", `{"max_length":2}`).Want(200)
		r.send(b, 1, 2).Has(repeat)
		wantReady(t, a, "q", "1 2")

		for _, path := range []string{"queues/q", "exchanges/x"} {
			a.Delete(path).Want(204)
			r.send(a, 1, 2).Has(repeat)
			r.send(b, 1, 2).Has(repeat)
		}
		declareKeyedTarget(a)
		r.send(b, 1, 2).Has(repeat)
		a.Get("queues/q").Has(noMessages)
	})
}

func TestRacingRepeatsOfARequestMakeOneCopy(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		var firsts atomic.Int64
		answers := make([]*apitest.Response, 12)
		apitest.Together(t, len(answers), func(i int) {
			if answers[i] = r.send(either(i, a, b), 1, 2).Want(200); answers[i].Matches(`{"results":[{"duplicate":false},{"duplicate":false}]}`) {
				firsts.Add(1)
			}
		})
		wantEqual(t, "requests that were not repeats", firsts.Load(), 1)
		stored := wantReady(t, a, "q", "1 2")
		for _, answer := range answers {
			wantList(t, "the ids", answer.Each("results", "message_id"), stored[0].MessageID, stored[1].MessageID)
		}
	})
}

func TestARepeatedRequestGetsItsFirstConfirmNumbers(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		channel := a.OpenChannel(`{"confirm":true}`)
		onB := b.Join(channel.ChannelID())
		repeat := repeatOf(t, r.send(channel, 1, 2).Want(200).Has(`{"results":[{"sequence":1},{"sequence":2}]}`))
		channel.Publish("x", `{"payload":3}`).Has(`{"sequence":3}`)
		r.send(onB, 1, 2).Has(repeat)
		channel.Publish("x", `{"payload":4}`).Has(`{"sequence":4}`)

		a.Delete("channels/" + channel.ChannelID()).Want(204)
		r.send(channel, 1, 2).Has(repeat)
		r.send(onB, 1, 2).Has(repeat)
		wantReady(t, a, "q", "1 2 3 4")
	})
}

func TestARequestKeyRefusesOtherMessages(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		r.send(a, 1, 2).Want(200)
		for _, payloads := range [][]any{{1, 3}, {2, 1}, {1}, {12}, {1, 2, 3}} {
			r.send(b, payloads...).Problem(422, "idempotency_key_reused")
		}
		r.message = merged(r.message, obj{"routing_key": "other"})
		r.send(b, 1, 2).Problem(422, "idempotency_key_reused")
		wantReady(t, a, "q", "1 2")
	})
}

func TestARefusedRequestDoesNotUseUpItsKey(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		a.Patch("queues/q", `{"max_length":1}`).Want(200)
		r.send(a, 1, 2).Problem(413, "too_large")
		a.Delete("queues/q").Want(204)
		r.send(b, 3).Problem(422, "unroutable")
		a.DeclareQueue("q", nil)
		a.Bind("x", "q", "")
		repeatOf(t, r.send(b, 4))
		wantReady(t, a, "q", "4")
	})
}

func TestARequestKeyIsForgottenAfterItsWindow(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, b apitest.Client) {
		began := time.Now()
		a.With("Idempotency-Key", "k").Post(r.path, merged(r.body(1), obj{"dedup_window_ms": 300})).Want(200)
		var second *apitest.Response
		apitest.Eventually(t, "the key is forgotten", func() bool {
			second = r.send(b, 2)
			return second.Status != 422
		})
		wantElapsed(t, began, 300*time.Millisecond)
		r.send(a, 2).Has(repeatOf(t, second))
		wantReady(t, a, "q", "1 2")
	})
}

func TestAWindowWithoutARequestKeyIsIgnored(t *testing.T) {
	forEachKeyedRequest(t, func(t *testing.T, r keyedRequest, a, _ apitest.Client) {
		for range 2 {
			repeatOf(t, a.Post(r.path, merged(r.body(1), obj{"dedup_window_ms": hourMs})))
		}
		wantReady(t, a, "q", "1 1")
	})
}

func TestRequestKeysAreKeptApartByUserVhostAndExchange(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	for _, r := range keyedRequests {
		for range 2 {
			admin := node.admin.NewVhost()
			declareKeyedTarget(admin)
			for _, user := range []apitest.Client{admin, node.newMember(admin.Vhost(), allRights).Client} {
				repeat := repeatOf(t, r.send(user, 1))
				r.send(user, 1).Has(repeat)
			}
			repeatOf(t, admin.With("Idempotency-Key", "k").Post(batchPath, `{"messages":[{"routing_key":"q","payload":2}]}`))
			wantReady(t, admin, "q", "1 1 2")
		}
	}
}

func TestARepeatedTransactionIsAnsweredThoughItsTagsAreSettled(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("in", nil)
	a.DeclareQueue("out", nil)
	a.Send("in", upTo(4)...)
	held := wantReady(t, a, "in", countTo(4))
	move := obj{"ack": []obj{settling("in", held[0])}, "reject": []obj{settling("in", held[1])}, "publish": []obj{toQueue("out", 1)}}
	for key, body := range map[string]obj{"move": move, "only an ack": {"ack": []obj{settling("in", held[2])}}} {
		repeat := repeatOf(t, a.With("Idempotency-Key", key).Post("transactions", body))
		again := b.With("Idempotency-Key", key)
		again.Post("transactions", body).Want(200).Has(repeat)
		again.Post("transactions", merged(body, obj{"ack": []obj{settling("in", held[3])}})).Problem(422, "idempotency_key_reused")
	}
	a.Get("queues/in").Has(counts(1, 1, 0, 0))
	wantReady(t, a, "out", "1")
}

func TestARequestThatNoQueueTookDoesNotUseUpItsKey(t *testing.T) {
	a, _ := cluster(t)
	keyed, batch := a.With("Idempotency-Key", "k"), `{"messages":[{"payload":1}]}`
	keyed.Post("exchanges/amq.fanout/publish-batch", batch).Has(`{"results":[{"queue_count":0}]}`)
	a.DeclareQueue("q", nil)
	a.Bind("amq.fanout", "q", "")
	keyed.Post("exchanges/amq.fanout/publish-batch", batch).Has(`{"results":[{"queue_count":1,"duplicate":false}]}`)
}

func TestARequestKeyTellsOneKindOfRejectFromAnother(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1)
	keyed, reject := a.With("Idempotency-Key", "k"), obj{"queue": "q", "delivery_tags": apitest.Tags(a.Take("q"))}
	keyed.Post("transactions", obj{"reject": []obj{reject}}).Want(200)
	keyed.Post("transactions", obj{"reject": []obj{merged(reject, obj{"requeue": false})}}).Problem(422, "idempotency_key_reused")
}
