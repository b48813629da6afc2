//go:build browser

package browser

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"
)

const (
	litQueues = ".node.queue.lit .name"
	litRules  = ".label.lit"
)

func TestTypingAKeyLightsUpItsRoutes(t *testing.T) {
	v, p := start(t)
	declareShop(v)
	p.open(inDefault + "routing")

	p.fill("Routing key", "order.paid.eu")
	p.seeOnly(litQueues, "analytics", "invoices", "email", "sms", "shipping.eu")
	p.see(".verdict", "Reaches 5 queues")
	p.fill("Routing key", "order.created.us")
	p.seeOnly(litRules, "order.#", "order.created.*")
	p.fill("Routing key", "parcel.lost")
	p.seeOnly(litRules, "otherwise", "everything")
	p.seeOnly(litQueues, "unrouted")

	p.fill("Exchange", "amq.default")
	p.see(".verdict", "Reaches no queue")
	p.fill("Routing key", "invoices")
	p.seeOnly(litQueues, "invoices")
	p.fill("Headers", "{")
	p.see(".verdict", "Headers are a JSON object")
	p.seeOnly(litQueues)
	v.Get("overview").Has(`{"published_total":0}`)
}

func TestDeclaringAndBinding(t *testing.T) {
	v, p := start(t)
	v.DeclareQueue("pdfs", nil)
	p.open(inDefault + "exchanges")
	p.click("New exchange")
	p.fill("Name", "documents")
	p.fill("Type", "headers")
	p.submit("Declare exchange", "Declared the exchange documents.")

	p.click("Bind")
	p.fill("To", "pdfs")
	p.seeOnly("dialog label", "From exchange", "To", "Which is", "Headers to match")
	p.refused("Bind", "Headers to match", "Give the headers")
	p.fill("From exchange", "amq.topic")
	p.fill("Binding key", "pdf.#")
	p.fill("From exchange", "documents")
	p.fill("Headers to match", `{"format":"pdf"}`)
	p.submit("Bind", "Bound pdfs to documents.")
	v.Get("bindings?source=documents").Has(`{"items":[{"routing_key":"","arguments":{"format":"pdf"}}]}`)
	p.click("Try a key")
	p.fill("Headers", `{"format":"pdf","pages":3}`)
	p.seeOnly(litRules, `{"format":"pdf"}`)
	p.click("Publish")
	p.fill("Payload", "1")
	p.submit("Publish", "Published to 1 queue.")

	p.open(inDefault + "exchanges/documents")
	p.click("Unbind")
	p.submit("Unbind", "Unbound pdfs from documents.")
	v.Get("bindings?source=documents").Has(`{"items":[]}`)
	p.click("Delete")
	p.submit("Delete exchange", "Deleted")
	v.Get("exchanges/documents").Want(http.StatusNotFound)
}

// The picture matches keys by itself, to tell which bindings a message follows. This holds it to the cases that
// the broker's own routing is held to, and checks that each of their topologies, cycles included, can be drawn.
func TestThePictureRoutesAsTheBrokerDoes(t *testing.T) {
	_, p := start(t)
	observed, err := os.ReadFile("../../internal/routing/testdata/routing.json")
	if err != nil {
		t.Fatal(err)
	}
	p.open("")
	const replay = `async ({cases}) => {
		const {buildTopology, trace} = await import('./assets/lib/topology.js');
		const {arrange} = await import('./assets/lib/layout.js');
		const result = {Replayed: 0, Faults: []};
		for (const {name, exchanges, queues, bindings, publishes} of cases.filter(each => !each.name.includes('quirk-'))) {
			const topology = buildTopology(
				exchanges.map(each => ({...each, alternate_exchange: each.arguments['alternate-exchange']})),
				queues.map(name => ({name})),
				bindings.map(each => ({...each, arguments: JSON.stringify(each.arguments)})));
			const {places} = arrange(topology.edges, topology.edges[0].from);
			const spots = [...places].map(([item, {column, row}]) => ['from' in item, column, row].join());
			if (new Set(spots).size < spots.length) result.Faults.push(name + ': two things are drawn in one place');
			if (!topology.edges.every(edge => [edge, edge.from, edge.to].every(item => places.has(item)))) {
				result.Faults.push(name + ': something is not drawn');
			}
			for (const publish of publishes) {
				const edges = [...trace(topology.exchanges.get(publish.exchange || 'amq.default'), publish.routing_key, publish.headers ?? {})];
				const reached = [...new Set(edges.filter(edge => edge.to.queue).map(edge => edge.to.name))];
				if (reached.sort().join() !== publish.queues.sort().join()) result.Faults.push(name + JSON.stringify({publish, reached}));
				result.Replayed++;
			}
		}
		return result;
	}`
	result, err := evaluate[struct {
		Replayed int
		Faults   []string
	}](p, replay, json.RawMessage(observed))
	if err != nil || result.Replayed < 1000 {
		t.Fatalf("replayed %d publishes: %v", result.Replayed, err)
	}
	for _, fault := range result.Faults {
		t.Error(fault)
	}
}
