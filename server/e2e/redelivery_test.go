package e2e

import (
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestReturnedMessagesKeepTheirOriginalOrder(t *testing.T) {
	t.Parallel()
	by := func(verb string, fields obj) func(apitest.Client, api.Delivery) {
		return func(c apitest.Client, held api.Delivery) { settle(c, "q", verb, fields, held).Want(200) }
	}
	for name, way := range map[string]struct {
		settings obj
		giveBack func(channel apitest.Client, held api.Delivery)
	}{
		"reject":  {nil, by("reject", nil)},
		"release": {nil, by("release", nil)},
		"lapse":   {nil, by("extend", obj{"lease_ms": 100})},
		"backoff": {obj{"retry_backoff": obj{"initial_ms": 10, "max_ms": 10}}, by("reject", nil)},
		"channel": {nil, func(c apitest.Client, _ api.Delivery) { c.Delete("channels/" + c.ChannelID()).Want(204) }},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := cluster(t)
			a.DeclareQueue("q", merged(obj{"lease_ms": hourMs}, way.settings))
			a.Send("q", upTo(6)...)
			channels, held := make([]apitest.Client, 4), make([]api.Delivery, 4)
			for i := range channels {
				channels[i] = either(i, a, b).OpenChannel(nil)
				held[i] = channels[i].Take("q")
			}
			for returned, i := range []int{2, 0, 3, 1} {
				way.giveBack(channels[i], held[i])
				a.Await("queues/q", counts(3+returned, 3-returned, 0, 0))
			}
			want := []string{"1", "2", "3", "4", "5", "6"}
			peeked, _ := walk(b, "queues/q/messages?limit=1", "payload")
			wantList(t, "a peek", peeked, want...)
			wantList(t, "a get", b.Post("queues/q/get", `{"max_messages":10}`).Each("deliveries", "payload"), want...)
		})
	}
}

func TestARejectedMessageStaysAheadOfOtherReturnedOnes(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.Send("q", upTo(4)...)
	requeue(t, a, "q", wantReady(t, a, "q", "1 2 3 4")...)
	var got []int
	for i := range 4 {
		c := either(i, a, b)
		held := c.Take("q")
		got = append(got, numberOf(t, held))
		requeue(t, c, "q", held)
	}
	wantList(t, "the payloads", got, 1, 1, 1, 1)
}

func TestRedeliveredFalseIsAPromiseAcrossACrash(t *testing.T) {
	t.Parallel()
	// A lease does not wait for the disk, and with this setting it stays in memory, where a crash loses it.
	postgres := storagetest.Private(t, storagetest.WithSetting("wal_writer_delay", "10s"))
	_, c := ownNode(t, postgres.URL())
	interrupt := func(halt func() error) {
		if err := halt(); err != nil {
			t.Fatal(err)
		}
		c.Await("/readyz", `{"code":"unavailable"}`)
		if err := postgres.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		c.Await("/readyz", `{"status":"ok"}`)
	}
	queues := []string{"untouched", "read at once", "read after a restart"}
	for _, queue := range queues {
		c.DeclareQueue(queue, obj{"lease_ms": hourMs})
		c.Send(queue, 1)
	}
	interrupt(postgres.Stop)
	awaitReady(t, c, queues[0], "1")

	for _, queue := range queues[1:] {
		wantOrder(t, c.Receive(queue, `{"lease_ms":1000}`), "1") // if the lease does survive, it soon lapses
	}
	interrupt(postgres.Crash)
	for _, queue := range queues[1:] {
		c.Await(apitest.Queue(queue), counts(1, 0, 0, 0))
		c.Send(queue, 2)
	}
	wantReady(t, c, queues[1], "1r 2")

	interrupt(postgres.Stop)
	c.Await(apitest.Queue(queues[2])+"/messages", `{"items":[{"redelivered":true},{"redelivered":false}]}`)
	wantReady(t, c, queues[2], "1r 2")
}
