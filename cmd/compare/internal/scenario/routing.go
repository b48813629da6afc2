package scenario

import (
	"context"
	"fmt"
	"net/http"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
)

const (
	fewBindings, manyBindings = "100 bindings", "100,000 bindings"
	publishTime, bindTime     = "Publish, p50, ms", "Bind and the next publish, p99, ms"
	topicExchange             = "events"
)

// Each tenant has these patterns, each to a queue of its own. All but the last match the keys published.
var tenantPatterns = []string{"tenant.%d.order.created", "tenant.%d.*.created", "tenant.%d.#", "tenant.%d.invoice.*"}

var routing = Scenario{
	Section: report.Section{
		Name: "routing", Title: "Topic routing",
		Summary: "One client publishes through a topic exchange, and each key matches three bindings. The messages are transient, " +
			"so that the disk does not hide the routing. A bind is timed with the first publish that obeys it.",
		Goals: []report.Goal{
			{Text: "A publish with 100,000 bindings, against 100", Figure: key(manyBindings, publishTime), Over: key(fewBindings, publishTime), AtMost: 3},
			{Text: "A bind beside 100,000 others, ms", Figure: key(manyBindings, bindTime), AtMost: 50},
		},
	},
	run: func(ctx context.Context, s *session) error {
		return s.lab.With(func(site *peer.Site) error { return s.runRouting(ctx, site) })
	},
}

type router struct {
	name    string
	tenants int
	node    *peer.Node
}

func (s *session) runRouting(ctx context.Context, site *peer.Site) (err error) {
	routers := []*router{
		{name: fewBindings, tenants: 100 / len(tenantPatterns)},
		{name: manyBindings, tenants: s.shrunk(100_000 / len(tenantPatterns))},
	}
	for _, r := range routers {
		if r.node, err = site.Warren(ctx, peer.Setup{}); err != nil {
			return err
		}
		if err := r.node.Call(ctx, http.MethodPost, "/v1/definitions", r.definitions(), nil); err != nil {
			return err
		}
		if err := r.node.Tidy(ctx); err != nil {
			return err
		}
	}
	for round := range s.Rounds {
		for _, r := range routers {
			if err := s.timeRouter(ctx, r, round); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

func (s *session) timeRouter(ctx context.Context, r *router, round int) error {
	publishes, err := timeCalls(s.shrunk(1000), func(i int) error {
		const stride = 7919 // a prime, to reach tenants all over the table
		return r.publish(ctx, fmt.Sprintf(tenantPatterns[0], i*stride%r.tenants), len(tenantPatterns)-1)
	})
	if err != nil {
		return err
	}
	binds, err := timeCalls(s.shrunk(100), func(i int) error {
		prefix := fmt.Sprintf("new.%d.%d.", round, i)
		binding := map[string]string{"source": topicExchange, "destination": patternQueue(0), "routing_key": prefix + "*"}
		if err := r.node.Call(ctx, http.MethodPost, r.node.Path("bindings"), binding, nil); err != nil {
			return err
		}
		return r.publish(ctx, prefix+"created", 1)
	})
	if err != nil {
		return err
	}
	now, _, err := r.node.Memory()
	s.add(r.name, publishTime, publishes.P50)
	s.add(r.name, bindTime, binds.P99)
	s.add(r.name, memory, now/mebibyte)
	return err
}

func (r *router) publish(ctx context.Context, routingKey string, wantQueues int) error {
	var result api.PublishResult
	message := api.PublishRequest{RoutingKey: &routingKey, Payload: api.Payload(`"event"`), Persistent: new(false)}
	if err := r.node.Call(ctx, http.MethodPost, r.node.Path("exchanges", topicExchange, "publish"), message, &result); err != nil {
		return err
	}
	if result.QueueCount != int64(wantQueues) {
		return fmt.Errorf("%s reached %d queues, not %d", routingKey, result.QueueCount, wantQueues)
	}
	return nil
}

// definition is an exchange, a queue or a binding in a definitions file.
type definition struct {
	Vhost           string `json:"vhost"`
	Name            string `json:"name,omitempty"`
	Type            string `json:"type,omitempty"`
	Durable         bool   `json:"durable,omitzero"`
	Source          string `json:"source,omitempty"`
	Destination     string `json:"destination,omitempty"`
	DestinationType string `json:"destination_type,omitempty"`
	RoutingKey      string `json:"routing_key,omitempty"`
}

func (r *router) definitions() map[string][]definition {
	file := map[string][]definition{"exchanges": {{Vhost: "/", Name: topicExchange, Type: "topic", Durable: true}}}
	for i, pattern := range tenantPatterns {
		file["queues"] = append(file["queues"], definition{Vhost: "/", Name: patternQueue(i), Durable: true})
		for tenant := range r.tenants {
			file["bindings"] = append(file["bindings"], definition{
				Vhost: "/", Source: topicExchange, Destination: patternQueue(i), DestinationType: "queue", RoutingKey: fmt.Sprintf(pattern, tenant),
			})
		}
	}
	return file
}

func patternQueue(pattern int) string { return fmt.Sprint("pattern-", pattern) }
