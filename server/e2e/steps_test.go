package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

type obj = apitest.JSON

const (
	publishPath = "exchanges/amq.default/publish"
	batchPath   = "exchanges/amq.default/publish-batch"
	rawPath     = "exchanges/amq.default/publish-raw"
	callPath    = "exchanges/amq.default/call"

	// longPoll outlasts apitest.Patience, so that a test cannot mistake a get that timed out for one that was woken.
	longPoll = `{"wait_ms":45000}`
	hourMs   = 3_600_000
)

// put publishes one message to a queue.
func put(t *testing.T, c apitest.Client, queue string, message obj) *apitest.Response {
	t.Helper()
	return c.Publish("amq.default", merged(obj{"routing_key": queue}, message))
}

// offer publishes a payload to a queue that may refuse it.
func offer(c apitest.Client, queue string, payload any) *apitest.Response {
	return c.Post(publishPath, obj{"routing_key": queue, "payload": payload})
}

// settle sends the deliveries' tags, and any other fields, to ack, reject, release or extend.
func settle(c apitest.Client, queue, verb string, fields obj, deliveries ...api.Delivery) *apitest.Response {
	return c.Post(apitest.Queue(queue)+"/"+verb, merged(obj{"delivery_tags": apitest.Tags(deliveries...)}, fields))
}

func requeue(t *testing.T, c apitest.Client, queue string, deliveries ...api.Delivery) {
	t.Helper()
	settle(c, queue, "reject", nil, deliveries...).Want(200).Has(obj{"rejected": len(deliveries)})
}

// refuse rejects deliveries for good.
func refuse(t *testing.T, c apitest.Client, queue string, deliveries ...api.Delivery) {
	t.Helper()
	settle(c, queue, "reject", obj{"requeue": false}, deliveries...).Want(200).Has(obj{"rejected": len(deliveries)})
}

// declareFull declares a queue that refuses every publish until its one message is taken.
func declareFull(c apitest.Client, queue string) {
	c.DeclareQueue(queue, `{"max_length":1}`)
	c.Send(queue, "in the way")
}

// declareWithDeadLetters declares a queue whose dead letters go to the queue "dlq", and that queue.
func declareWithDeadLetters(t *testing.T, c apitest.Client, queue string, settings obj) {
	t.Helper()
	c.DeclareQueue("dlq", nil)
	c.DeclareQueue(queue, deadLettersTo("dlq", settings))
}

func deadLettersTo(queue string, settings obj) obj {
	return merged(obj{"dead_letter_exchange": "amq.default", "dead_letter_routing_key": queue}, settings)
}

func merged(base, more obj) obj {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// upTo is the payloads 1 to n.
func upTo(n int) []any {
	payloads := make([]any, n)
	for i := range payloads {
		payloads[i] = i + 1
	}
	return payloads
}

// countTo is upTo as wantOrder spells it.
func countTo(n int) string { return strings.Trim(fmt.Sprint(upTo(n)), "[]") }

// counts is the pattern of a queue with that many messages in each state.
func counts(ready, unacked, delayed, dead int) obj {
	return obj{"counts": obj{"ready": ready, "unacked": unacked, "delayed": delayed, "dead": dead}}
}

// dropping is the settings of a drop-head queue with these limits.
func dropping(limits obj) obj { return merged(limits, obj{"overflow": "drop-head"}) }

var noMessages = counts(0, 0, 0, 0)

// wantOrder checks the deliveries' payloads, spelled as "2r 4 5": an r marks a redelivery, and quotes are left out.
func wantOrder(t *testing.T, deliveries []api.Delivery, want string) {
	t.Helper()
	words := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		words[i] = strings.Trim(string(delivery.Payload), `"`)
		if delivery.Redelivered {
			words[i] += "r"
		}
	}
	if got := strings.Join(words, " "); got != want {
		t.Fatalf("got the deliveries %.500q, want %.500q", got, want)
	}
}

// wantReady takes all that is ready now.
func wantReady(t *testing.T, c apitest.Client, queue, want string) []api.Delivery {
	t.Helper()
	deliveries := c.Receive(queue, `{"max_messages":1000}`)
	wantOrder(t, deliveries, want)
	return deliveries
}

// awaitReady takes all that is ready, once as many are as it wants.
func awaitReady(t *testing.T, c apitest.Client, queue, want string) []api.Delivery {
	t.Helper()
	c.Await(apitest.Queue(queue), obj{"counts": obj{"ready": len(strings.Fields(want))}})
	return wantReady(t, c, queue, want)
}

// wantStreamed waits for a consumer's next deliveries.
func wantStreamed(t *testing.T, stream *apitest.Stream, want string) (deliveries []api.Delivery) {
	t.Helper()
	for range strings.Fields(want) {
		deliveries = append(deliveries, stream.Delivery())
	}
	wantOrder(t, deliveries, want)
	return deliveries
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantList[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// wantEachOnce checks that the numbers are 1 to n, in any order.
func wantEachOnce(t *testing.T, numbers []int, n int) {
	t.Helper()
	wantEqual(t, "the numbers, sorted", strings.Trim(fmt.Sprint(slices.Sorted(slices.Values(numbers))), "[]"), countTo(n))
}

func numberOf(t *testing.T, delivery api.Delivery) int {
	t.Helper()
	n, err := strconv.Atoi(string(delivery.Payload))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// wantElapsed checks that something did not happen early. A slow machine can only make it pass.
func wantElapsed(t *testing.T, since time.Time, least time.Duration) {
	t.Helper()
	if elapsed := time.Since(since); elapsed < least {
		t.Fatalf("it took %v, want at least %v", elapsed, least)
	}
}

// wantDeadline runs a call that returns a deadline, which must lie between least and most after the call.
func wantDeadline(t *testing.T, least, most time.Duration, call func() time.Time) {
	t.Helper()
	const rounding = 2 * time.Millisecond
	before := time.Now()
	deadline := call()
	if deadline.Before(before.Add(least-rounding)) || deadline.After(time.Now().Add(most+rounding)) {
		t.Fatalf("the deadline is %v after the call began, want %v to %v", deadline.Sub(before), least, most)
	}
}

func timeAt(t *testing.T, response *apitest.Response, path string) time.Time {
	t.Helper()
	text := response.Text(path)
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || !strings.HasSuffix(text, "Z") {
		t.Fatalf("%s is %q, want a time in UTC", path, text)
	}
	return at
}

func awaitGone(t *testing.T, c apitest.Client, path string) {
	t.Helper()
	c.Await(path, `{"code":"not_found"}`)
}

// metricSum adds up a metric's series on one node.
func metricSum(t *testing.T, c apitest.Client, name string) (sum float64) {
	t.Helper()
	series := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`)
	for _, match := range series.FindAllSubmatch(c.Get("/metrics").Want(200).Body, -1) {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			t.Fatal(err)
		}
		sum += value
	}
	return sum
}

// either alternates between two nodes.
func either(i int, a, b apitest.Client) apitest.Client {
	if i%2 == 0 {
		return a
	}
	return b
}
