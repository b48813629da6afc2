package e2e

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const unlimited = `{"prefetch":1000}`

// openUnread subscribes to "q" and leaves the reading to the test.
func openUnread(t *testing.T, c apitest.Client, body string) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*apitest.Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL("queues/q/consume"), strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the status", response.StatusCode, 200)
	return response
}

func TestIdleStreamGetsComments(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	response := openUnread(t, a, "")
	defer response.Body.Close()
	wantEqual(t, "X-Accel-Buffering", response.Header.Get("X-Accel-Buffering"), "no")
	for lines := bufio.NewScanner(response.Body); !strings.HasPrefix(lines.Text(), ":"); {
		if !lines.Scan() {
			t.Fatalf("the stream ended without a comment: %v", lines.Err())
		}
	}
}

// wantPassedOver checks that a node's consumers leave the next message to a get. They stand before it in line, so
// one with room would have had the message.
func wantPassedOver(t *testing.T, c apitest.Client, queue, next string) {
	t.Helper()
	wantOrder(t, c.Receive(queue, `{"auto_ack":true}`), next)
}

func TestConsumerHoldsAtMostItsPrefetch(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(9)...)
	stream := a.Consume("q", obj{"prefetch": 2, "lease_ms": hourMs})
	held := wantStreamed(t, stream, "1 2")
	wantPassedOver(t, a, "q", "3")
	if time.Until(*held[0].LeaseExpiresAt) < 50*time.Minute {
		t.Errorf("the lease ends at %v, want the consumer's lease_ms", held[0].LeaseExpiresAt)
	}
	b.Get("consumers").Has(obj{"items": []obj{{
		"consumer_tag": stream.Tag, "queue": "q", "prefetch": 2, "unacked": 2, "active": true, "auto_ack": false,
	}}})
	b.Get("queues/q").Has(counts(6, 2, 0, 0)).Has(`{"consumers":1}`)

	// Every way to settle frees a slot, on either node.
	a.Ack("q", held[0])
	next := wantStreamed(t, stream, "4")[0]
	b.Ack("q", next)
	next = wantStreamed(t, stream, "5")[0]
	refuse(t, b, "q", next)
	next = wantStreamed(t, stream, "6")[0]
	requeue(t, b, "q", next)
	next = wantStreamed(t, stream, "6r")[0]
	settle(b, "q", "release", nil, next).Want(200)
	next = stream.Delivery()
	b.Post("transactions", obj{"ack": []obj{{"queue": "q", "delivery_tags": apitest.Tags(next)}}}).Want(200)
	next = wantStreamed(t, stream, "7")[0]

	settle(b, "q", "extend", nil, next).Want(200)
	settle(a, "q", "extend", nil, next).Want(200)
	wantPassedOver(t, a, "q", "8")
}

func TestAutoAckConsumerHasNoPrefetch(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	stream := b.Consume("q", `{"auto_ack":true,"prefetch":1}`)
	a.Send("q", upTo(300)...)
	wantStreamed(t, stream, countTo(300))
	a.Await("queues/q", noMessages)
}

func TestConsumersOnOneNodeTakeStrictTurns(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	first, second := a.Consume("q", unlimited), a.Consume("q", unlimited)
	b.Send("q", 1)
	wantStreamed(t, first, "1")
	third := a.Consume("q", unlimited) // a newcomer goes to the back
	for n := 2; n <= 5; n++ {
		b.Send("q", n)
	}
	a.Send("q", 6, 7, 8, 9, 10)
	wantStreamed(t, second, "2 5 8")
	wantStreamed(t, first, "3 6 9")
	wantStreamed(t, third, "4 7 10")
}

func TestFullConsumerLosesItsTurns(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	full, free := a.Consume("q", nil), a.Consume("q", unlimited)
	a.Send("q", upTo(5)...)
	wantStreamed(t, full, "1")
	wantStreamed(t, free, "2 3 4 5")
}

func TestStreamsAndGetsShareAQueue(t *testing.T) {
	t.Parallel()
	a, b := twoNodes(t, storagetest.URL(t))
	a.DeclareQueue("q", nil)
	stream := a.Consume("q", unlimited)
	waiter := a.Begin("queues/q/get", longPoll)
	awaitWaiters(t, a, 1)
	b.Send("q", 1, 2)
	wantEachOnce(t, []int{numberOf(t, stream.Delivery()), numberOf(t, waiter.Answer().Deliveries()[0])}, 2)
}

func TestConsumerThatNeverAcksIsFedNoMore(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1)
	stream := a.Consume("q", `{"lease_ms":100}`)
	lapsed := stream.Delivery()
	b.Ack("q", awaitReady(t, b, "q", "1r")...)
	a.Send("q", 2, 3)
	wantPassedOver(t, a, "q", "2")

	settle(b, "q", "ack", nil, lapsed).Problem(409, "lease_lost")
	wantStreamed(t, stream, "3")
}

func TestEndedStreamsMessagesGoToTheNextConsumer(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	a.Send("q", 1, 2, 3)
	first := a.Consume("q", unlimited)
	held := wantStreamed(t, first, "1 2 3")
	a.Ack("q", held[1])
	second := b.Consume("q", unlimited)
	first.Close()
	wantStreamed(t, second, "1r 3r")
	settle(a, "q", "ack", nil, held[0]).Problem(409, "lease_lost")
	a.Await("queues/q", `{"consumers":1}`)
}

func TestAConsumerShowsWhoSubscribed(t *testing.T) {
	a, b := cluster(t)
	for queue, agent := range map[string]struct {
		sent  string
		shown any
	}{
		"plain":  {"mailer/2.1 (host-7)", "mailer/2.1 (host-7)"},
		"none":   {"", nil},
		"broken": {"a\xffb\tc\u009b", "a\ufffdb\ufffdc\ufffd"},
		"long":   {strings.Repeat("é", 2000), strings.Repeat("é", 127)},
	} {
		a.DeclareQueue(queue, nil)
		a.With("User-Agent", agent.sent).Consume(queue, nil)
		b.Get("consumers?queue=" + queue).Has(obj{"items": []obj{{"address": "127.0.0.1", "user_agent": agent.shown, "channel": nil}}})
	}
}

func TestUnsubscribing(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("other", nil)
	a.Consume("other", nil)
	for i, queue := range []string{"here", "elsewhere"} {
		a.DeclareQueue(queue, obj{"lease_ms": hourMs})
		a.Send(queue, 1)
		stream := a.Consume(queue, nil)
		stream.Delivery()
		wantList(t, "the consumers", b.Get("consumers?queue="+queue).Each("items", "consumer_tag"), stream.Tag)
		for range 2 {
			either(i, a, b).Delete("consumers/" + stream.Tag).Want(204)
		}
		stream.Cancelled("unsubscribed")
		b.Get("consumers?queue=" + queue).Has(`{"items":[]}`)
		awaitReady(t, b, queue, "1r")
	}
}

func TestUnsubscribingCanKeepTheLeases(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", 1, 2, 3)
	channel := a.OpenChannel(nil)
	stream := channel.Consume("q", `{"prefetch":2}`)
	held := wantStreamed(t, stream, "1 2")
	b.Delete("consumers/" + stream.Tag + "?requeue=false").Want(204)
	stream.Cancelled("unsubscribed")
	b.Ack("q", held[0])
	b.Get("channels/" + channel.ChannelID()).Has(`{"unacked":1}`)
	b.Delete("channels/" + channel.ChannelID()).Want(204)
	wantReady(t, a, "q", "2r 3")
}

func TestOneOfManyRacingExclusiveConsumersWins(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const clients = 8
	var refused atomic.Int64
	apitest.Together(t, clients+1, func(i int) {
		if i == clients { // ends the winner's stream
			apitest.Eventually(t, "all but one are refused", func() bool { return refused.Load() == clients-1 })
			a.Delete("queues/q").Want(204)
		} else if either(i, a, b).Post("queues/q/consume", `{"exclusive":true}`).Status == 423 {
			refused.Add(1)
		}
	})
	wantEqual(t, "refusals", refused.Load(), clients-1)
}

func TestExclusiveConsumer(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const exclusive = `{"exclusive":true}`
	wantReady(t, b, "q", "")
	ordinary := a.Consume("q", nil)
	b.Post("queues/q/consume", exclusive).Problem(423, "resource_locked")
	b.Delete("consumers/" + ordinary.Tag).Want(204)

	only := a.Consume("q", exclusive)
	b.Send("q", 1, 2)
	held := wantStreamed(t, only, "1")
	for _, c := range []apitest.Client{a, b} {
		for _, verb := range []string{"consume", "get", "get-raw"} {
			c.Post("queues/q/"+verb, nil).Problem(423, "resource_locked")
		}
	}
	b.Ack("q", held...)
	wantStreamed(t, only, "2")
	only.Close()
	b.Await("queues/q", `{"consumers":0}`)
	awaitReady(t, b, "q", "2r")
}

func TestWaitingGetTakesNothingFromAnExclusiveConsumer(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", nil)
	a.Begin("queues/q/get", longPoll)
	b.Begin("queues/q/get", longPoll)
	awaitInLine(t, a, "q")
	awaitInLine(t, b, "q")
	only := a.Consume("q", `{"exclusive":true,"prefetch":10}`)
	b.Send("q", 1, 2, 3)
	wantStreamed(t, only, "1 2 3")
}

func TestSingleActiveConsumer(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"single_active_consumer": true, "lease_ms": hourMs})
	a.Send("q", 0)
	b.Ack("q", wantReady(t, b, "q", "0")...) // a get is refused only beside a consumer
	first, second, third := a.Consume("q", `{"prefetch":2}`), b.Consume("q", unlimited), a.Consume("q", unlimited)
	b.Send("q", 1, 2, 3, 4)
	wantStreamed(t, first, "1 2")
	b.Post("queues/q/get", nil).Problem(423, "resource_locked")
	b.Get("queues/q").Has(counts(2, 2, 0, 0)).Has(`{"consumers":3}`)
	consumers := b.Get("consumers")
	for i, tag := range consumers.Each("items", "consumer_tag") {
		wantEqual(t, "active", consumers.Each("items", "active")[i] == "true", tag == first.Tag)
	}

	first.Close()
	wantStreamed(t, second, "1r 2r 3 4")
	a.Send("q", 5) // on the node of the third, which would win it if it were active
	wantStreamed(t, second, "5")
	second.Close()
	wantStreamed(t, third, "1r 2r 3r 4r 5r")
}

func TestConsumerThatStopsReadingBlocksNobody(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	stalled := openUnread(t, a, `{"auto_ack":true}`)
	defer stalled.Body.Close()

	// The sockets' buffers take some megabytes. What does not fit must stay in the queue, not in the node.
	payload := strings.Repeat("x", 256<<10)
	for sent := 0; a.Get("queues/q").Int("counts.ready") < 16; sent++ {
		if sent == 400 {
			t.Fatal("the node took 100 MiB for a consumer that reads nothing")
		}
		a.Post(rawPath+"?routing_key=q", payload).Want(200)
	}
	a.Post("queues/q/purge", nil).Want(200)
	reading := a.Consume("q", `{"auto_ack":true}`)
	a.Send("q", upTo(50)...)
	for range 25 {
		reading.Delivery()
	}
}
