package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// observedTopology is a topology, and the queues that publishes reached on it in RabbitMQ.
type observedTopology struct {
	Name      string
	Exchanges []struct {
		Name, Type string
		Arguments  map[string]string
	}
	Queues    []string
	Bindings  []json.RawMessage
	Publishes []struct {
		Exchange   string
		RoutingKey string `json:"routing_key"`
		Headers    json.RawMessage
		Queues     []string
	}
}

func TestRoutesAsRabbitMQDoes(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../internal/routing/testdata/routing.json")
	if err != nil {
		t.Fatal(err)
	}
	var observed struct{ Cases []observedTopology }
	if err := json.Unmarshal(text, &observed); err != nil {
		t.Fatal(err)
	}
	replayed := 0
	for _, topology := range observed.Cases {
		if !strings.Contains(topology.Name, "quirk-") {
			t.Run(topology.Name, topology.replay)
			replayed += len(topology.Publishes)
		}
	}
	wantEqual(t, "publishes replayed", replayed, 1248)
}

// replay builds the topology through one node. Through the other it routes every publish, and makes every fourth.
func (o observedTopology) replay(t *testing.T) {
	a, b := cluster(t)
	for _, x := range o.Exchanges {
		settings := obj{"type": x.Type}
		if alternate, ok := x.Arguments["alternate-exchange"]; ok {
			settings["alternate_exchange"] = alternate
		}
		a.DeclareExchange(x.Name, settings)
	}
	for _, queue := range o.Queues {
		a.DeclareQueue(queue, nil)
	}
	for _, binding := range o.Bindings {
		if bound := a.Post("bindings", binding); bound.Status != 200 {
			bound.Want(201)
		}
	}
	copies := map[string]int{}
	for i, p := range o.Publishes {
		if p.Exchange == "" {
			p.Exchange = "amq.default"
		}
		label := obj{"routing_key": p.RoutingKey, "headers": p.Headers}
		slices.Sort(p.Queues)
		b.Post(apitest.Exchange(p.Exchange)+"/route", label).Want(200).Has(obj{"queues": p.Queues})
		if i%4 == 0 {
			b.Publish(p.Exchange, merged(label, obj{"payload": i, "mandatory": false})).Has(obj{"queue_count": len(p.Queues)})
			for _, queue := range p.Queues {
				copies[queue]++
			}
		}
	}
	var stored []obj
	for _, queue := range slices.Sorted(slices.Values(o.Queues)) {
		stored = append(stored, merged(obj{"name": queue}, counts(copies[queue], 0, 0, 0)))
	}
	a.Get("queues?limit=1000").Has(obj{"items": stored})
}

func TestTopicPatterns(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for _, c := range []struct {
		pattern, key string
		queues       int
	}{
		{"p.*.r.#", "p.q.r", 1}, {"p.*", "p.q.r", 0}, {"p.#.r", "p.r", 1}, {"p.#.r", "p..r", 1},
		// A matcher that backtracks would never answer this one.
		{strings.Repeat("#.a.", 60) + "b", strings.Repeat("a.", 126) + "c", 0},
		{strings.Repeat("#.a.", 60) + "b", strings.Repeat("a.", 126) + "b", 1},
	} {
		id := a.Bind("amq.topic", "q", c.pattern)
		b.Publish("amq.topic", obj{"routing_key": c.key, "payload": 1}).Has(obj{"queue_count": c.queues})
		a.Delete("bindings/" + id).Want(204)
	}
}

func TestCopiesKeepCCAndLoseBCC(t *testing.T) {
	a, b := cluster(t)
	queues := []string{"to", "cc", "bcc"}
	for _, queue := range queues {
		a.DeclareQueue(queue, nil)
	}
	put(t, a, "to", obj{"payload": 1, "headers": obj{"CC": []string{"cc", "to"}, "BCC": []string{"bcc", "missing"}}}).
		Has(`{"queue_count":3}`)
	for _, queue := range queues {
		const message = `{"routing_key":"to","headers":{"CC":["cc","to"],"BCC":null}}`
		b.Get("queues/" + queue + "/messages").Has(`{"items":[` + message + `]}`)
		b.Post("queues/"+queue+"/get", nil).Has(`{"deliveries":[` + message + `]}`)
	}
}

func TestMandatoryNeedsAQueue(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("lost-alternate", `{"alternate_exchange":"missing"}`)
	a.DeclareExchange("dead-end", `{"type":"fanout"}`)
	bindExchanges(t, a, "dead-end", "amq.topic", "")
	for _, exchange := range []string{"amq.default", "amq.direct", "lost-alternate", "dead-end"} {
		b.Publish(exchange, `{"routing_key":"k","payload":1,"mandatory":false}`).Has(`{"queue_count":0,"duplicate":false}`)
		b.Post("exchanges/"+exchange+"/publish", `{"routing_key":"k","payload":1,"mandatory":true}`).Problem(422, "unroutable")
	}

	a.DeclareQueue("q", nil)
	a.DeclareExchange("missing", `{"type":"fanout"}`)
	a.Bind("missing", "q", "")
	a.Bind("amq.topic", "q", "#")
	for _, exchange := range []string{"lost-alternate", "dead-end"} {
		b.Publish(exchange, `{"routing_key":"k","payload":1,"mandatory":true}`)
		b.Post("queues/q/get", nil).Has(obj{"deliveries": []obj{{"exchange": exchange, "routing_key": "k"}}})
	}
	b.Post("exchanges/nowhere/route", nil).Problem(404, "not_found")
}
