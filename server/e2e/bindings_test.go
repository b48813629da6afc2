package e2e

import (
	"strconv"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func bindExchanges(t *testing.T, c apitest.Client, source, destination, key string) (id string) {
	t.Helper()
	binding := obj{"source": source, "destination": destination, "destination_type": "exchange", "routing_key": key}
	return c.Post("bindings", binding).Want(201).Text("id")
}

func TestBindingIsItsFiveFields(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("r", nil)
	a.DeclareExchange("q", nil)
	plain := obj{"source": "amq.direct", "destination": "q"}
	id := a.Post("bindings", plain).Want(201).Has(plain).
		Has(`{"destination_type":"queue","routing_key":"","arguments":{}}`).Text("id")
	b.Post("bindings", merged(plain, obj{"destination_type": "queue", "routing_key": "", "arguments": obj{}})).
		Want(200).Has(obj{"id": id})

	ids := map[string]bool{id: true}
	for field, value := range (obj{
		"source": "amq.topic", "destination": "r", "destination_type": "exchange", "routing_key": "k",
		"arguments": obj{"a": 1},
	}) {
		ids[b.Post("bindings", merged(plain, obj{field: value})).Want(201).Has(obj{field: value}).Text("id")] = true
	}
	wantEqual(t, "distinct ids", len(ids), 6)

	a.Post("bindings", `{"source":"amq.match","destination":"q","arguments":{"a":1,"b":2}}`).Want(201)
	b.Post("bindings", `{"source":"amq.match","destination":"q","arguments":{ "b":2, "a":1 }}`).Want(200)

	b.Delete("bindings/" + id).Want(204)
	b.Delete("bindings/" + id).Want(204)
	b.Delete("bindings/invented").Want(204)
	a.Post("bindings", plain).Want(201).Has(obj{"id": id})
}

func TestBindingNeedsBothEnds(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	for _, binding := range []string{
		`{"source":"missing","destination":"q"}`,
		`{"source":"amq.direct","destination":"missing"}`,
		`{"source":"amq.direct","destination":"missing","destination_type":"exchange"}`,
	} {
		a.Post("bindings", binding).Problem(404, "not_found").Mentions("missing")
	}
	a.Get("bindings").Has(`{"items":[]}`)
}

func TestListingBindings(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("r", nil)
	a.DeclareExchange("q", nil)
	a.Bind("amq.direct", "q", "1")
	a.Bind("amq.direct", "r", "2")
	a.Bind("amq.topic", "q", "3")
	bindExchanges(t, a, "amq.topic", "q", "4")
	for query, want := range map[string]int{
		"": 4, "source=amq.direct": 2, "destination=q": 3, "destination=q&destination_type=queue": 2,
		"source=amq.direct&destination=r": 1, "prefix=amq.t": 2, "source=missing": 0,
	} {
		wantEqual(t, query, len(b.Get("bindings?"+query).Each("items", "id")), want)
	}
}

func TestEveryNodeObeysATopologyCallAtOnce(t *testing.T) {
	a, b := cluster(t)
	for i := range 10 {
		admin, publisher := either(i, a, b), either(i+1, a, b)
		reaches := func(queues int) {
			t.Helper()
			publisher.Publish("x", `{"payload":1}`).Has(obj{"queue_count": queues})
		}
		publisher.Post("exchanges/x/publish", `{"payload":1}`).Problem(404, "not_found")
		admin.DeclareExchange("x", nil)
		reaches(0)
		offer(publisher, "q", 1).Problem(422, "unroutable")
		admin.DeclareQueue("q", nil)
		offer(publisher, "q", 1).Has(`{"queue_count":1}`)
		id := admin.Bind("x", "q", "")
		reaches(1)
		admin.Delete("bindings/" + id).Want(204)
		publisher.Post("exchanges/x/route", nil).Has(`{"queues":[]}`)
		admin.Bind("x", "q", "")
		publisher.Publish("x", `{"payload":1,"mandatory":true}`)
		publisher.Get("queues/q").Has(counts(3, 0, 0, 0))
		admin.Delete("queues/q").Want(204)
		reaches(0)
		admin.Delete("exchanges/x").Want(204)
	}
}

func TestRedeclaredQueueIsANewQueueOnEveryNode(t *testing.T) {
	a, b := cluster(t)
	for i := range 5 {
		a.DeclareQueue("q", nil)
		offer(b, "q", i).Has(`{"queue_count":1}`)
		a.Delete("queues/q").Want(204)
		a.DeclareQueue("q", nil)
		a.Send("q", i)
		wantReady(t, b, "q", strconv.Itoa(i))
		a.Delete("queues/q").Want(204)
	}
}

func TestRacingDeclaresMakeOneOfEach(t *testing.T) {
	a, b := cluster(t)
	const clients = 10
	statuses := make([][4]int, clients)
	apitest.Together(t, clients, func(i int) {
		c := either(i, a, b).In(a.Vhost() + "-raced")
		statuses[i] = [4]int{
			c.Put("/v1/vhosts/"+c.Vhost(), nil).Status, c.Put("queues/q", nil).Status, c.Put("exchanges/x", nil).Status,
			c.Post("bindings", `{"source":"x","destination":"q"}`).Status,
		}
	})
	for step, what := range []string{"vhost", "queue", "exchange", "binding"} {
		tally := map[int]int{}
		for _, row := range statuses {
			tally[row[step]]++
		}
		if tally[201] != 1 || tally[200] != clients-1 {
			t.Errorf("the %s got the statuses %v, want one 201 and the rest 200", what, tally)
		}
	}
}

func TestPublishingSurvivesChangingTopology(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("steady", nil)
	a.Bind("amq.fanout", "steady", "")
	const rounds = 20
	apitest.Together(t, 6, func(i int) {
		c, name := either(i, a, b), "passing"+strconv.Itoa(i)
		for range rounds {
			if i < 4 {
				c.Publish("amq.fanout", `{"payload":1}`)
				continue
			}
			c.DeclareQueue(name, nil)
			c.Bind("amq.fanout", name, "")
			c.Delete("queues/" + name).Want(204)
		}
	})
	a.Get("overview").Has(counts(4*rounds, 0, 0, 0))
}
