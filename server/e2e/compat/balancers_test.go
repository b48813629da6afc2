//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestBehindABalancer(t *testing.T) {
	t.Parallel()
	nodes := cluster.StartNodes(t, 3, storagetest.URL(t))
	for name, balancer := range map[string]string{"haproxy": cluster.HAProxy(t, nodes), "nginx": cluster.Nginx(t, nodes)} {
		for behaviour, test := range map[string]func(*testing.T, apitest.Client){
			"the longest wait is an empty 200":    testLongestWait,
			"a stream is not held back":           testStreamFlows,
			"awkward names stay apart":            testAwkwardNames,
			"a payload of the largest size flows": testLargestPayload,
		} {
			t.Run(name+"/"+behaviour, func(t *testing.T) {
				t.Parallel()
				client := cluster.Admin(t, balancer).NewVhost()
				client.DeclareQueue("jobs", nil)
				test(t, client)
			})
		}
	}
}

func testLongestWait(t *testing.T, client apitest.Client) {
	started := time.Now()
	client.Post("queues/jobs/get", `{"wait_ms":45000}`).Want(200).Has(`{"deliveries":[]}`)
	if waited := time.Since(started); waited < 45*time.Second {
		t.Errorf("the get waited only %s", waited)
	}
}

// A proxy that buffered would hold each small event until more came.
func testStreamFlows(t *testing.T, client apitest.Client) {
	stream := client.Consume("jobs", nil)
	for _, payload := range []string{"first", "second"} {
		client.Send("jobs", payload)
		delivery := stream.Delivery()
		if got := string(delivery.Payload); got != `"`+payload+`"` {
			t.Fatalf("got %s, want %q", got, payload)
		}
		client.Ack("jobs", delivery)
	}
	stream.Close()
	client.Await("queues/jobs", `{"consumers":0}`)
}

func testAwkwardNames(t *testing.T, client apitest.Client) {
	names := []string{"a b", "a+b", "a/b", "a?b", "a#b", "a%2Fb", "kö", "..feed"}
	for _, name := range names {
		client.DeclareQueue(name, nil)
		client.Send(name, name)
	}
	for _, name := range names {
		client.Post(apitest.Queue(name)+"/get", `{"max_messages":2}`).Has(apitest.JSON{"deliveries": []apitest.JSON{{"payload": name}}})
		client.Delete(apitest.Queue(name)).Want(204)
	}
	if left := client.Get("queues").Each("items", "name"); !slices.Equal(left, []string{"jobs"}) {
		t.Errorf("the queues %q are left", left)
	}
}

func testLargestPayload(t *testing.T, client apitest.Client) {
	payload := strings.Repeat("x", largestPayload)
	client.Post("exchanges/amq.default/publish-raw?routing_key=jobs", payload).Want(200)
	if got := client.Post("queues/jobs/get-raw", nil).Want(200).Body; string(got) != payload {
		t.Errorf("got %d bytes back, which differ from the %d sent", len(got), len(payload))
	}
}

// The nodes are this test's own, so that their gauges count no other get.
func TestGetThatHangsUpOnABalancerTakesNothing(t *testing.T) {
	t.Parallel()
	nodes := cluster.StartNodes(t, 3, storagetest.URL(t))
	for name, balancer := range map[string]string{"haproxy": cluster.HAProxy(t, nodes), "nginx": cluster.Nginx(t, nodes)} {
		t.Run(name, func(t *testing.T) {
			client := cluster.Admin(t, balancer).NewVhost()
			client.DeclareQueue("jobs", nil)
			waitsOn := func(node *cluster.Node) bool {
				return !strings.Contains(string(client.On(node.URL()).Get("/metrics").Want(200).Body), "\nwarren_waiting_gets 0\n")
			}
			get := client.Begin("queues/jobs/get", `{"wait_ms":45000}`)
			apitest.Eventually(t, "the get waits", func() bool { return slices.ContainsFunc(nodes, waitsOn) })
			get.HangUp()
			apitest.Eventually(t, "the node hears of the hang-up", func() bool { return !slices.ContainsFunc(nodes, waitsOn) })
			client.Send("jobs", 1)
			client.Post("queues/jobs/get", nil).Has(`{"deliveries":[{"delivery_count":1}]}`)
		})
	}
}

// With a path in proxy_pass, nginx decodes %2F. That breaks RabbitMQ's vhost "/", and no default of Warren's.
func TestTheDefaultsWorkThroughAnNginxThatDecodesPaths(t *testing.T) {
	t.Parallel()
	nodes := cluster.StartNodes(t, 3, storagetest.URL(t))
	client := cluster.Admin(t, cluster.Nginx(t, nodes, cluster.Edit{Old: "http://warren;", New: "http://warren/;"}))
	client.DeclareQueue("jobs", nil)
	client.Publish("amq.default", `{"routing_key":"jobs","payload":1}`).Has(`{"queue_count":1}`)
	client.Ack("jobs", client.Take("jobs"))
}
