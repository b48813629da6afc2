package httpapi

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/internal/topology"
)

// rabbitMQSpellings say what to write instead of a name that RabbitMQ's users know.
var rabbitMQSpellings = map[string]string{
	"arguments":          "Settings are plain fields here: write message_ttl_ms, dead_letter_exchange, alternate_exchange and the like at the top level.",
	"properties":         "Properties are plain fields here: write headers, content_type, correlation_id and the like beside payload.",
	"delivery_mode":      "Use persistent, which is true by default.",
	"messages":           "For several messages, use publish-batch.",
	"expiration":         "Use ttl_ms.",
	"payload_encoding":   "Send JSON or text as payload, and other bytes as payload_base64.",
	"x-message-ttl":      "Use message_ttl_ms.",
	"x-expires":          "Use expires_ms.",
	"x-max-length-bytes": "Use max_bytes.",
	"x-delivery-limit":   "Use max_deliveries, which counts the first delivery too.",
	"x-queue-type":       "Leave it out: there is one kind of queue.",
	"message_group_id":   "Use ordering_key.",
	"count":              "Use max_messages.",
	"ackmode":            "Use auto_ack, or settle the messages afterwards.",
	"no_ack":             "Use auto_ack.",
	"prefetch_count":     "Use prefetch.",
}

// hintAtField says what to do about a field that a request's type does not have.
func hintAtField(name string, request reflect.Type) string {
	if request == reflect.TypeFor[api.UpdateQueueRequest]() && slices.Contains(topology.FixedSettings, name) {
		return "It cannot be changed once a queue exists."
	}
	if request == reflect.TypeFor[api.UpdateExchangeRequest]() && slices.Contains(topology.FixedExchangeSettings, name) {
		return "It cannot be changed once an exchange exists."
	}
	var known []string
	for field := range request.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		known = append(known, tag)
	}
	if len(known) == 0 {
		return "This route's body has no fields. Any options go in the query string."
	}
	return hint(name, known)
}

func hint(name string, known []string) string {
	if advice, ok := rabbitMQSpellings[name]; ok {
		return advice
	}
	switch {
	case slices.Contains(known, "destination") && (name == "exchange" || name == "queue"):
		return "A binding's exchange is its source, and its queue is its destination."
	case slices.Contains(known, "payload") && name == "queue":
		return "To reach a queue, publish to amq.default with its name as routing_key."
	}
	name = strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(clip(name)), "x-"), "-", "_")
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(name, a) - distance(name, b) })
	switch {
	case distance(name, nearest) <= 1+len(name)/4:
		return fmt.Sprintf("Did you mean %q?", nearest)
	case slices.Contains(known, "payload"):
		return fmt.Sprintf(`A message's own data goes in "payload". The known ones are %s.`, strings.Join(known, ", "))
	}
	return fmt.Sprintf("The known ones are %s.", strings.Join(known, ", "))
}

// vhostCollections are what users look for directly under /v1.
var vhostCollections = []string{"queues", "exchanges", "bindings", "consumers", "channels", "transactions", "permissions", "overview"}

// hintAtRoute helps with the routes that users of other brokers try first.
func hintAtRoute(route string) string {
	switch path.Base(route) {
	case "publish", "send":
		return "To publish to a queue, POST to /v1/vhosts/{vhost}/exchanges/amq.default/publish with its name as routing_key."
	case "nack":
		return "Use reject."
	}
	rest, versioned := strings.CutPrefix(route, "/v1/")
	first, _, _ := strings.Cut(rest, "/")
	switch {
	case strings.HasPrefix(route, "/api/"):
		return "Warren does not serve RabbitMQ's management API. Its own begins with /v1, and /docs lists it."
	case versioned && slices.Contains(vhostCollections, first):
		return fmt.Sprintf("Name the vhost, as in /v1/vhosts/default/%s.", first)
	case versioned && rest != "" && strings.HasSuffix(route, "/"):
		return "Leave out the last slash, or put a name after it."
	}
	return "/docs lists them."
}

// distance is the number of edits that turn a name into a known one. Leaving off an ending, as in "wait" for "wait_ms", is one.
func distance(name, known string) int {
	if name != known && strings.HasPrefix(known, name+"_") {
		return 1
	}
	row := make([]int, len(known)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(name) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(known) {
			if name[i] != known[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(known)]
}
