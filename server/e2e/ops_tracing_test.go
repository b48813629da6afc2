package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

func TestAnErrorsRequestIDFindsItInTheLog(t *testing.T) {
	t.Parallel()
	var log nodeLog
	client := apitest.New(t, servertest.Start(t, log.attach).URL())
	seen := map[string]bool{}
	for _, path := range []string{"queues/missing", "queues/missing", "/v1/nowhere"} {
		response := client.Get(path).Problem(404, "not_found")
		id := response.Text("request_id")
		if seen[id] || id != response.Header.Get("X-Request-Id") {
			t.Fatalf("%v\nwant a new request id, also in X-Request-Id", response)
		}
		seen[id] = true
		apitest.Eventually(t, "the log has the request "+id, func() bool { return log.hasLine(id, "404") })
	}
	client.With("X-Request-Id", "from-the-balancer").Get("queues/missing").Has(`{"request_id":"from-the-balancer"}`)
}

func TestATraceparentTravelsWithItsMessage(t *testing.T) {
	t.Parallel()
	const (
		ofRequest = "00-11111111111111111111111111111111-2222222222222222-01"
		ofMessage = "00-33333333333333333333333333333333-4444444444444444-01"
	)
	client := apitest.New(t, servertest.Start(t).URL())
	client.DeclareQueue("jobs", `{"dead_letter_exchange":"amq.default","dead_letter_routing_key":"failed"}`)
	client.DeclareQueue("failed", nil)
	traced := client.With("traceparent", ofRequest)
	wantHeaders := func(queue string, headers apitest.JSON) {
		t.Helper()
		client.Post("queues/"+queue+"/get", `{"auto_ack":true,"wait_ms":20000}`).Has(apitest.JSON{"deliveries": []apitest.JSON{{"headers": headers}}})
	}

	for path, body := range map[string]string{
		"exchanges/amq.default/publish":       `{"routing_key":"jobs","payload":1}`,
		"exchanges/amq.default/publish-batch": `{"messages":[{"routing_key":"jobs","payload":1,"headers":{}}]}`,
		publishToJobs:                         "raw",
		"transactions":                        `{"publish":[{"exchange":"amq.default","routing_key":"jobs","payload":1}]}`,
	} {
		traced.Post(path, body).Want(200)
		wantHeaders("jobs", apitest.JSON{"traceparent": ofRequest})
	}

	traced.Publish("amq.default", apitest.JSON{"routing_key": "jobs", "payload": 1, "headers": apitest.JSON{"traceparent": ofMessage}}).Want(200)
	wantHeaders("jobs", apitest.JSON{"traceparent": ofMessage})

	traced.Publish("amq.default", `{"routing_key":"jobs","payload":1,"headers":{"kept":true}}`).Want(200)
	client.Post("queues/jobs/reject", apitest.JSON{"delivery_tags": apitest.Tags(client.Take("jobs")), "requeue": false}).Want(200)
	wantHeaders("failed", apitest.JSON{"traceparent": ofRequest, "kept": true})

	// The W3C's rule for a malformed one is to ignore it.
	client.With("traceparent", `x","CC":["failed"],"y":"`).Publish("amq.default", `{"routing_key":"jobs","payload":1,"headers":{"a":1}}`).Has(`{"queue_count":1}`)
	wantHeaders("jobs", apitest.JSON{"traceparent": nil, "CC": nil})
}

func TestATraceContextIsReadAsTheW3CSays(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	const ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	const good = "00" + ids
	for _, c := range []struct {
		parents, states []string
		own             obj
		parent, state   any
	}{
		{[]string{good}, []string{"a=1, b@c=x y", ",d=2"}, nil, good, "a=1,b@c=x y,d=2"},
		{[]string{"cc" + ids + "-more"}, nil, nil, "cc" + ids + "-more", nil},
		{[]string{good}, []string{"a=1,B=2"}, nil, good, nil},
		{[]string{good}, []string{strings.Repeat("a=1,", 33)}, nil, good, nil},
		{[]string{good}, []string{"a=1"}, obj{"traceparent": "own"}, "own", nil},
		{nil, []string{"a=1"}, nil, nil, nil},
		{[]string{good, good}, []string{"a=1"}, nil, nil, nil},
		{[]string{"cc" + ids + "-more," + good}, nil, nil, nil, nil},
		{[]string{"ff" + ids}, []string{"a=1"}, nil, nil, nil},
		{[]string{good + "-more"}, nil, nil, nil, nil},
		{[]string{strings.ToUpper(good)}, nil, nil, nil, nil},
		{[]string{"00-00000000000000000000000000000000-b7ad6b7169203331-01"}, nil, nil, nil, nil},
		{[]string{"00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01"}, nil, nil, nil, nil},
	} {
		headers := obj{"h": 1}
		maps.Copy(headers, c.own)
		put(t, a.WithAll("traceparent", c.parents).WithAll("tracestate", c.states), "q", obj{"payload": 1, "headers": headers})
		a.Post("queues/q/get", `{"auto_ack":true}`).Has(obj{"deliveries": []obj{{"headers": obj{"traceparent": c.parent, "tracestate": c.state}}}})
	}
}
