package e2e

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// openOnBoth opens one channel, and joins it through both nodes.
func openOnBoth(a, b apitest.Client, settings any) (onA, onB apitest.Client, path string) {
	onA = a.OpenChannel(settings)
	return onA, b.Join(onA.ChannelID()), "channels/" + onA.ChannelID()
}

func TestOpeningAChannel(t *testing.T) {
	a, b := cluster(t)
	opened := a.Post("channels", nil).Want(201).
		Has(`{"prefetch":null,"confirm":false,"timeout_ms":60000,"sequence":0,"unacked":0}`)
	id := opened.Text("id")
	if len(id) < 20 {
		t.Errorf("the id %q is short enough to guess", id)
	}
	b.Get("channels/" + id).Want(200).Has(opened.Body) // looking does not renew
	wantList(t, "the channels", b.Get("channels").Each("items", "id"), id)
	wantDeadline(t, time.Minute, 2*time.Minute, func() time.Time {
		return timeAt(t, b.Post("channels/"+id+"/heartbeat", nil).Want(200), "expires_at")
	})
	const settings = `{"prefetch":5,"confirm":true,"timeout_ms":90000}`
	a.Post("channels", settings).Want(201).Has(settings)
}

func TestEndedChannelGivesUpAllThatItHeld(t *testing.T) {
	t.Parallel()
	t.Run("closed", func(t *testing.T) {
		a, b := ownCluster(t)
		onA, onB, path := openOnBoth(a, b, nil)
		a.DeclareQueue("q", obj{"lease_ms": hourMs})
		a.DeclareQueue("idle", nil)
		onA.DeclareQueue("mine", `{"exclusive":true}`)
		a.Send("q", 1, 2, 3, 4)
		onA.Take("q")
		onB.Take("q")
		stream := onA.Consume("q", nil)
		stream.Delivery()
		waiter := onA.Begin("queues/idle/get", longPoll)
		awaitInLine(t, onA, "idle")
		b.Get(path).Has(`{"unacked":3}`)

		b.Delete(path).Want(204)
		a.Get("queues/mine").Problem(404, "not_found")
		stream.Cancelled("channel_closed")
		waiter.Answer().Problem(410, "channel_closed")
		wantReady(t, a, "q", "1r 2r 3r 4")
	})
	t.Run("timed out", func(t *testing.T) {
		a, b := cluster(t)
		a.DeclareQueue("q", obj{"lease_ms": hourMs})
		a.Send("q", 1)
		channel, _, path := openOnBoth(a, b, `{"timeout_ms":3000}`)
		began := time.Now()
		channel.DeclareQueue("mine", `{"exclusive":true}`)
		channel.Take("q")
		awaitReady(t, b, "q", "1r")
		wantElapsed(t, began, 3*time.Second)
		awaitGone(t, b, "queues/mine")
		b.Get(path).Problem(410, "channel_closed")
		b.Get("channels").Has(`{"items":[]}`)
	})
}

func TestWhatWouldEndWithAChannelCanBeListed(t *testing.T) {
	a, b := cluster(t)
	channel := a.OpenChannel(nil)
	channel.DeclareQueue("mine", `{"exclusive":true}`)
	channel.DeclareQueue("shared", nil)
	channel.Consume("shared", nil)
	a.OpenChannel(nil).DeclareQueue("theirs", `{"exclusive":true}`)
	b.Get("queues?channel=" + channel.ChannelID()).Has(`{"items":[{"name":"mine"}]}`)
	b.Get("consumers").Has(obj{"items": []obj{{"channel": channel.ChannelID()}}})
	b.Get("queues?channel=unknown").Has(`{"items":[]}`)
	b.Get("queues?channel=%00").Invalid("channel")
}

func TestClosedChannelChangesNothing(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	a.Send("q", 1, 2)
	tags := obj{"delivery_tags": apitest.Tags(a.Take("q"))}
	const message = `{"routing_key":"q","payload":3}`
	for _, request := range []struct {
		method, path string
		body         any
	}{
		{"POST", publishPath, message}, {"POST", callPath, message}, {"POST", rawPath + "?routing_key=q", "3"},
		{"POST", publishPath, `{"routing_key":"nowhere","payload":3}`},
		{"POST", "queues/q/get", nil}, {"POST", "queues/q/get-raw", nil}, {"POST", "queues/q/consume", nil},
		{"POST", "queues/q/ack", tags}, {"POST", "queues/q/reject", tags}, {"POST", "queues/q/extend", tags},
		{"POST", "queues/q/purge", nil}, {"PUT", "queues/new", nil}, {"DELETE", "queues/q", nil},
		{"GET", "queues", nil}, {"POST", "transactions", nil},
	} {
		_, channel, path := openOnBoth(a, b, nil)
		channel.Get("queues/q").Want(200)
		a.Delete(path).Want(204)
		channel.Do(request.method, request.path, request.body).Problem(410, "channel_closed")
	}
	a.Get("queues").Has(obj{"items": []obj{counts(1, 1, 0, 0)}})

	a.Get("channels/unknown").Problem(410, "channel_closed")
	a.Post("channels/unknown/heartbeat", nil).Problem(410, "channel_closed")
	a.Post("channels/unknown/recover", nil).Problem(410, "channel_closed")
	a.Delete("channels/unknown").Want(204)
}

func TestChannelInUseOutlivesItsTimeout(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	open := func() apitest.Client { return b.Join(a.OpenChannel(`{"timeout_ms":3000}`).ChannelID()) }
	waiting := open()
	waiting.Begin("queues/q/get", longPoll)
	streaming := open()
	streaming.Consume("q", nil)
	beating, publishing := open(), open()

	// Two idle channels in a row measure out twice the timeout.
	for range 2 {
		idle := open()
		apitest.Eventually(t, "the idle channel times out", func() bool {
			a.Post("channels/"+beating.ChannelID()+"/heartbeat", nil).Want(200)
			publishing.Publish("amq.direct", `{"payload":1}`)
			return a.Get("channels/"+idle.ChannelID()).Status == 410
		})
	}
	for _, channel := range []apitest.Client{waiting, streaming, beating, publishing} {
		a.Get("channels/" + channel.ChannelID()).Want(200)
	}
}

func TestChannelPrefetchCapsItsGetsTogether(t *testing.T) {
	a, b := ownCluster(t)
	onA, onB, path := openOnBoth(a, b, `{"prefetch":3}`)
	for _, queue := range []string{"p", "q"} {
		a.DeclareQueue(queue, nil)
		a.Send(queue, upTo(5)...)
	}
	held := onA.Receive("p", `{"max_messages":2}`)
	fromQ := wantReady(t, onB, "q", "1")
	wantReady(t, onA, "q", "")
	a.Get(path).Has(`{"unacked":3}`)
	wantOrder(t, onB.Receive("q", obj{"max_messages": 5, "ack": apitest.Tags(fromQ...)}), "2")

	waiter := onB.Begin("queues/q/get", `{"max_messages":5,"wait_ms":45000}`)
	awaitInLine(t, onB, "q")
	wantOrder(t, b.Receive("q", nil), "3") // a full channel holds up nobody else
	a.Ack("p", held[0])
	wantOrder(t, waiter.Answer().Deliveries(), "4")
}

func TestChannelPrefetchIsExactUnderRacingGets(t *testing.T) {
	a, b := cluster(t)
	onA, onB, _ := openOnBoth(a, b, `{"prefetch":7}`)
	queues := []string{"p", "q", "r"}
	for _, queue := range queues {
		a.DeclareQueue(queue, nil)
		a.Send(queue, upTo(20)...)
	}
	var taken atomic.Int64
	apitest.Together(t, 12, func(i int) {
		taken.Add(int64(len(either(i, onA, onB).Receive(queues[i%3], `{"max_messages":2}`))))
	})
	wantEqual(t, "deliveries", taken.Load(), 7)
}

func TestRecoverRequeuesOnlyTheChannelsDeliveries(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(5)...)
	channel, _, path := openOnBoth(a, b, nil)
	held := channel.Receive("q", `{"max_messages":3}`)
	a.Take("q")
	b.Post(path+"/recover", nil).Want(200).Has(`{"requeued":3}`)
	settle(channel, "q", "ack", nil, held[0]).Problem(409, "lease_lost")
	channel.Ack("q", wantReady(t, channel, "q", "1r 2r 3r 5")...)

	stream := channel.Consume("q", nil)
	a.Send("q", 6)
	wantStreamed(t, stream, "6")
	b.Post(path+"/recover", nil).Has(`{"requeued":1}`)
	wantStreamed(t, stream, "6r")
}

func TestEveryConfirmedMessageTakesANumber(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	declareFull(a, "full")
	onA, onB, path := openOnBoth(a, b, `{"confirm":true}`)
	put(t, onA, "q", obj{"payload": 1, "dedup_key": "k"}).Has(`{"sequence":1}`)
	put(t, onB, "q", obj{"payload": 1, "dedup_key": "k"}).Has(`{"sequence":2,"duplicate":true}`)
	onA.Publish("amq.direct", `{"payload":1}`).Has(`{"sequence":3,"queue_count":0}`)

	offer(onB, "full", 1).Problem(429, "queue_full")
	onB.Post(publishPath, `{"payload":1,"mandatory":true}`).Problem(422, "unroutable")
	onB.Post("exchanges/missing/publish", `{"payload":1}`).Problem(404, "not_found")

	onB.Post(batchPath, `{"messages":[{"payload":1,"mandatory":false},{"routing_key":"q","payload":1}]}`).Has(`{"results":[{"sequence":4},{"sequence":5}]}`)
	onA.Post(rawPath+"?routing_key=q", "1").Has(`{"sequence":6}`)
	onB.Post("transactions", `{"publish":[{"exchange":"amq.direct","payload":1}]}`).Has(`{"results":[{"sequence":7}]}`)
	a.Get(path).Has(`{"sequence":7}`)
	offer(a.OpenChannel(`{"confirm":true}`), "q", 1).Has(`{"sequence":1}`)
	offer(a.OpenChannel(nil), "q", 1).Want(200).Has(`{"sequence":null}`)
}

func TestConfirmsInFlightAreGaplessAndInCommitOrder(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	declareFull(a, "full")
	onA, onB, path := openOnBoth(a, b, `{"confirm":true}`)
	const clients, each = 12, 10
	sequences := make([]int, clients*each) // by payload
	apitest.Together(t, clients, func(i int) {
		for n := i * each; n < (i+1)*each; n++ {
			sequences[n] = offer(either(i, onA, onB), "q", n).Want(200).Int("sequence")
			if n%3 == 0 {
				offer(either(i, onA, onB), "full", n).Problem(429, "queue_full")
			}
		}
	})
	wantEachOnce(t, sequences, clients*each)
	a.Get(path).Has(obj{"sequence": clients * each})
	var delivered []int
	for _, delivery := range a.Receive("q", `{"max_messages":1000}`) {
		delivered = append(delivered, sequences[numberOf(t, delivery)])
	}
	wantList(t, "sequences in the order of delivery", delivered, slices.Sorted(slices.Values(sequences))...)
}
