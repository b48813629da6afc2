package e2e

import (
	"testing"

	"github.com/warrenmq/warren/storage/storagetest"
)

func TestFirstMinute(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.EmptyURL(t))
	c = c.With("Content-Type", "application/x-www-form-urlencoded") // as curl -d sends
	c.Put("queues/jobs", nil).Want(201)
	c.Post(publishPath, `{"routing_key":"jobs","payload":{"resize":42}}`).Want(200).Has(`{"queue_count":1}`)
	got := c.Post("queues/jobs/get", `{"wait_ms":20000}`).Has(`{"deliveries":[{"payload":{"resize":42}}]}`)
	c.Post("queues/jobs/ack", obj{"delivery_tags": got.Each("deliveries", "delivery_tag")}).Has(`{"acked":1}`)
	c.Get("queues/jobs").Has(noMessages)
}

func TestNewVhostHasTheBuiltInExchanges(t *testing.T) {
	a, b := cluster(t)
	path := "/v1/vhosts/" + a.Vhost()
	created := b.Get(path).Want(200).Has(obj{"name": a.Vhost()})
	b.Put(path, nil).Want(200).Has(created.Body)
	b.Get("/v1/vhosts?prefix=" + a.Vhost()).Has(obj{"items": []obj{{"name": a.Vhost()}}})
	b.Get("exchanges").Has(`{"items":[
		{"name":"amq.default","type":"direct"}, {"name":"amq.direct","type":"direct"},
		{"name":"amq.fanout","type":"fanout"}, {"name":"amq.headers","type":"headers"},
		{"name":"amq.match","type":"headers"}, {"name":"amq.topic","type":"topic"}]}`)
}

func TestVhostsShareNothing(t *testing.T) {
	a, _ := cluster(t)
	other := a.NewVhost()
	a.DeclareQueue("q", nil)
	offer(other, "q", 1).Problem(422, "unroutable")
	other.DeclareQueue("q", nil)
	a.Send("q", 1)
	wantReady(t, other, "q", "")
	settle(other, "q", "ack", nil, a.Take("q")).Problem(409, "lease_lost")
	other.Join(a.OpenChannel(nil).ChannelID()).Get("queues/q").Problem(410, "channel_closed")
}

func TestDeletingAVhostTakesAllThatIsInIt(t *testing.T) {
	a, b := ownCluster(t)
	path := "/v1/vhosts/" + a.Vhost()
	a.DeclareExchange("x", nil)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("idle", nil)
	a.Bind("x", "q", "")
	const message = `{"payload":1,"dedup_key":"k"}`
	b.Publish("x", message)
	channel, stream, waiter := b.OpenChannel(nil), b.Consume("idle", nil), b.Begin("queues/idle/get", longPoll)
	awaitInLine(t, b, "idle")

	a.Delete(path).Want(204)
	a.Delete(path).Want(204)
	b.Get(path).Problem(404, "not_found")
	b.Post("exchanges/x/publish", message).Problem(404, "not_found")
	offer(b, "q", 1).Problem(404, "not_found")
	stream.Cancelled("queue_deleted")
	waiter.Answer().Problem(404, "not_found")

	a.Put(path, nil).Want(201)
	b.Get("queues").Has(`{"items":[]}`)
	b.Get("bindings").Has(`{"items":[]}`)
	channel.Get("queues").Problem(410, "channel_closed")
	b.DeclareQueue("q", nil).Has(noMessages)
	b.DeclareExchange("x", nil)
	b.Bind("x", "q", "")
	b.Publish("x", message).Has(`{"duplicate":false,"queue_count":1}`)
}

func TestMissingVhostIsNotFound(t *testing.T) {
	a, _ := cluster(t)
	c := a.In(a.Vhost() + "-missing")
	for _, path := range []string{"overview", "queues", "exchanges", "bindings", "channels", "consumers", "queues/q"} {
		c.Get(path).Problem(404, "not_found").Mentions(c.Vhost())
	}
	c.Put("queues/q", nil).Problem(404, "not_found")
	c.Put("exchanges/x", nil).Problem(404, "not_found")
	c.Post("channels", nil).Problem(404, "not_found")
	offer(c, "q", 1).Problem(404, "not_found")
}

func TestOverviewSumsTheVhost(t *testing.T) {
	a, b := cluster(t)
	for _, queue := range []string{"p", "q", "idle"} {
		a.DeclareQueue(queue, nil)
	}
	a.Send("p", 1, 2)
	a.Send("q", 3, 4)
	put(t, a, "q", obj{"payload": 5, "delay_ms": hourMs})
	a.OpenChannel(nil).Take("p")
	a.Consume("idle", nil)
	b.Get("overview").Has(counts(3, 1, 1, 0)).
		Has(`{"queues":3,"exchanges":6,"consumers":1,"channels":1,"published_total":5,"delivered_total":1}`)
}
