//go:build fault || compat

package traffic

import (
	"crypto/rand"
	"net/http"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

const (
	polled   = "polled"   // long polls take from it
	streamed = "streamed" // streams take from it
	awaited  = "awaited"  // long polls mostly find it empty, and its lease is long enough for a hand-over
	ordered  = "ordered"  // its messages have ordering keys and priorities, and every kind of consumer takes from it
	source   = "source"   // transactions move its messages to sink
	sink     = "sink"
	rejected = "rejected" // its consumer rejects everything, to dead
	expiring = "expiring" // nobody takes from it, so its messages expire, to dead
	poisoned = "poisoned" // its consumer requeues everything until the delivery limit, to dead
	dead     = "dead"
	staged   = "staged" // nobody takes from it, and its messages are moved to unstaged
	unstaged = "unstaged"
	ticked   = "ticked" // schedules publish to it
	idle     = "idle"   // empty but for Wake
)

// route is where to publish, and the queues whose consumers record what arrives.
type route struct {
	exchange, key string
	queues        []string
	// orderingKeys begins the ordering keys of the messages, if they have any. It must be one producer's own.
	orderingKeys string
}

var fanout = route{exchange: "events", queues: []string{polled, streamed}}

// amongTicks serves only to show that the queue takes publishes. Its consumer records nothing but ticks.
var amongTicks = route{exchange: "amq.default", key: ticked}

func to(queue string) route { return route{"amq.default", queue, []string{queue}, ""} }

func inOrder(orderingKeys string) route {
	return route{"amq.default", ordered, []string{ordered}, orderingKeys}
}

func toDeadBy(queue string) route { return route{"amq.default", queue, []string{dead}, ""} }

func byMove(orderingKeys string) route {
	return route{"amq.default", staged, []string{unstaged}, orderingKeys}
}

// leaseMs is short so that what a fault left leased comes back soon.
const leaseMs = 3000

var queueSettings = map[string]apitest.JSON{
	polled:   {"lease_ms": leaseMs, "max_priority": 2, "retry_backoff": apitest.JSON{"initial_ms": 50, "max_ms": 200}},
	streamed: {"lease_ms": leaseMs},
	awaited:  {"lease_ms": 20_000},
	ordered:  {"lease_ms": leaseMs, "max_priority": 2, "max_unacked": 200, "retry_backoff": apitest.JSON{"initial_ms": 50, "max_ms": 200}},
	source:   {"lease_ms": leaseMs},
	sink:     {"lease_ms": leaseMs},
	rejected: {"lease_ms": leaseMs, "dead_letter_exchange": "amq.default", "dead_letter_routing_key": dead},
	expiring: {"message_ttl_ms": 100, "dead_letter_exchange": "amq.default", "dead_letter_routing_key": dead},
	poisoned: {"lease_ms": leaseMs, "max_deliveries": 2, "dead_letter_exchange": "amq.default", "dead_letter_routing_key": dead},
	dead:     {"lease_ms": leaseMs},
	staged:   {},
	unstaged: {"lease_ms": leaseMs},
	ticked:   {"lease_ms": leaseMs},
	idle:     {"lease_ms": leaseMs},
}

// declare makes the topology and an ordinary user, and returns that user's token.
func declare(admin apitest.Client) string {
	for name, settings := range queueSettings {
		admin.DeclareQueue(name, settings)
	}
	admin.DeclareExchange(fanout.exchange, `{"type":"fanout"}`)
	for _, queue := range fanout.queues {
		admin.Bind(fanout.exchange, queue, "")
	}
	admin.Put("/v1/users/worker", apitest.JSON{"password": rand.Text()}).Want(http.StatusCreated)
	admin.Put("permissions/worker", `{"configure":"","write":".*","read":".*"}`).Want(http.StatusCreated)
	return admin.Post("/v1/users/worker/tokens", nil).Want(http.StatusCreated).Text("token")
}
