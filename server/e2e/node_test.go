package e2e

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestNodeDescribesItself(t *testing.T) {
	a, _ := cluster(t)
	for _, method := range []string{"GET", "HEAD"} { // many monitors probe with HEAD
		a.Do(method, "/healthz", nil).Want(200)
		a.Do(method, "/readyz", nil).Want(200)
	}
	a.Get("/v1/whoami").Want(200).Has(`{"auth":"none","tags":["administrator"]}`)
	if !bytes.Equal(a.Get("/openapi.yaml").Want(200).Body, api.Spec) {
		t.Error("the node serves another document than openapi.yaml")
	}
}

func TestNodesStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	database := storagetest.EmptyURL(t)
	clients := make([]apitest.Client, 3)
	apitest.Together(t, len(clients), func(i int) { _, clients[i] = ownNode(t, database) })
	clients[0].DeclareQueue("q", nil)
	clients[1].Send("q", 1)
	wantReady(t, clients[2], "q", "1")
}

func TestNoAuthServesOnlyItsOwnMachine(t *testing.T) {
	a, _ := cluster(t)
	for _, header := range [][2]string{
		{"Host", "warren.example"}, {"Host", "localhost.example:8672"}, {"Forwarded", "for=192.0.2.1"}, {"X-Forwarded-For", "192.0.2.1"},
	} {
		a.With(header[0], header[1]).Get("queues").Problem(403, "access_refused")
	}
	for _, host := range []string{"localhost:8672", "[::1]:8672", "127.0.0.1"} {
		a.With("Host", host).Get("queues").Want(200)
	}
}

func TestCrossSiteWritesAreRefused(t *testing.T) {
	a, _ := cluster(t)
	a.With("Sec-Fetch-Site", "cross-site").Put("queues/q", nil).Problem(403, "access_refused")
	a.With("Origin", "https://other.example").Post("queues", nil).Problem(403, "access_refused")
	a.Get("queues").Has(`{"items":[]}`)
	a.With("Sec-Fetch-Site", "same-origin").DeclareQueue("q", nil)
}

func TestSizeLimitsFollowTheConfiguration(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) {
		config.MaxPayloadBytes, config.MaxRequestBytes, config.MaxHeadersBytes = 1000, 4000, 100
	})
	c.DeclareQueue("q", nil)
	fits := strings.Repeat("x", 1000)
	for _, answer := range []*apitest.Response{
		offer(c, "q", fits+"x"),
		c.Post(rawPath+"?routing_key=q", fits+"x"),
		c.Post(publishPath, obj{"routing_key": "q", "payload_base64": []byte(fits + "x")}),
		c.Post(publishPath, obj{"routing_key": "q", "payload": 1, "headers": obj{"h": fits[:100]}}),
		c.Post("transactions", obj{"publish": []obj{toQueue("q", fits+"x")}}),
		c.Post(publishPath, `{"routing_key":"q","payload":1}`+strings.Repeat(" ", 4000)),
	} {
		answer.Problem(413, "too_large")
	}
	c.Get("queues/q").Has(noMessages)
	c.Send("q", fits, fits, fits)
	put(t, c, "q", obj{"payload_base64": []byte(fits)})
}

func TestNodeBoundsItsWaitersStreamsAndChannels(t *testing.T) {
	t.Parallel()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) {
		config.MaxWaiters, config.MaxStreams, config.MaxChannels = 1, 1, 1
	})
	c.DeclareQueue("q", nil)
	waiter := c.Begin("queues/q/get", longPoll)
	awaitWaiters(t, c, 1)
	stream, channel := c.Consume("q", nil), c.OpenChannel(nil)
	c.Post("queues/q/get", longPoll).Problem(429, "too_many_requests")
	c.Post("queues/q/consume", nil).Problem(429, "too_many_requests")
	c.Post("channels", nil).Problem(429, "too_many_requests")
	c.NewVhost().OpenChannel(nil)

	waiter.HangUp()
	awaitWaiters(t, c, 0)
	c.Receive("q", `{"wait_ms":1}`)
	c.Delete("channels/" + channel.ChannelID()).Want(204)
	c.OpenChannel(nil)
	stream.Close()
	apitest.Eventually(t, "the stream has ended", func() bool { return metricSum(t, c, "warren_open_streams") == 0 })
	c.Consume("q", nil)
}

func TestNodeBoundsTheBytesThatRequestsHold(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	c := crampedNode(t, size, 3*size)
	payload := make([]byte, size)
	upload := func() *apitest.Response { return c.Post(rawPath+"?mandatory=false", payload) }

	stalled := stallUpload(t, c, size)
	upload().Problem(429, "too_many_requests")
	c.Send("q", 1) // small work goes on
	c.Ack("q", c.Take("q"))

	stalled.Close()
	apitest.Eventually(t, "the bytes are given back", func() bool { return upload().Status == 200 })
}

func TestGetDoesNotWaitForMemoryForEver(t *testing.T) {
	t.Parallel()
	const size = 1 << 18
	c := crampedNode(t, size, 2*size)
	c.Post(rawPath+"?routing_key=q", make([]byte, size)).Want(200)

	stalled := stallUpload(t, c, size)
	waiter := c.Begin("queues/q/get", longPoll)
	awaitWaiters(t, c, 1)
	// The long poll came first, so it outlasts the time after which this get gives up.
	c.Begin("queues/q/get", nil).Answer().Problem(429, "too_many_requests")
	stalled.Close()
	waiter.Answer().Has(`{"deliveries":[{"delivery_count":1}]}`)
}

// crampedNode has the queue q, takes requests of up to a size, and has little memory for them.
func crampedNode(t *testing.T, size, memory int64) apitest.Client {
	t.Helper()
	_, c := ownNode(t, storagetest.URL(t), func(config *server.Config) {
		config.MaxPayloadBytes, config.MaxRequestBytes, config.MaxBufferedBytes = size, size, memory
	})
	c.DeclareQueue("q", nil)
	return c
}

// stallUpload sends all but the last byte of a publish, which holds the node's memory until its connection is closed.
func stallUpload(t *testing.T, c apitest.Client, size int) net.Conn {
	t.Helper()
	stalled := c.Open(rawPath, size).Offer(make([]byte, size-1))
	apitest.Eventually(t, "the upload is held", func() bool { return metricSum(t, c, "warren_buffered_bytes") >= float64(2*size) })
	return stalled
}

func TestAnUploadHoldsOnlyWhatHasArrived(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	c := crampedNode(t, size, 4*size)
	for range 8 {
		c.Open(rawPath, size)
		c.Open(rawPath, size).Send(strings.Repeat("x", 20_000))
	}
	apitest.Eventually(t, "the parts are counted", func() bool { return metricSum(t, c, "warren_buffered_bytes") >= 8*20_000 })
	c.Post(rawPath+"?routing_key=q", make([]byte, size)).Want(200)
}

func TestUploadsWaitTheirTurnForMemory(t *testing.T) {
	t.Parallel()
	const size, clients = 1 << 18, 60
	c := crampedNode(t, size, 5*size)
	apitest.Together(t, clients, func(i int) {
		if i%2 == 0 {
			c.Post(rawPath+"?routing_key=q", make([]byte, size)).Want(200)
		} else {
			c.Open(rawPath+"?routing_key=q", apitest.Chunked).Offer(fmt.Appendf(nil, "%x\r\n%s\r\n0\r\n\r\n", size/2, make([]byte, size/2))).Answer().Want(200)
		}
	})
	c.Get("queues/q").Has(obj{"counts": obj{"ready": clients}})
}

func TestAClientThatHalfClosesGetsItsTrueAnswer(t *testing.T) {
	t.Parallel()
	c := startGuarded(t).admin
	c.DeclareQueue("q", nil)
	c.DeclareQueue("idle", nil)
	post := func(path, body string) *apitest.Response {
		request := c.OpenWith(path, body)
		if err := request.Conn.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		return request.Answer()
	}
	for range 10 {
		post("queues", "{}").Want(201)
		post("channels", "{}").Want(201)
		post("/v1/users/admin/tokens", "{}").Want(201)
		post("exchanges/amq.default/publish", `{"routing_key":"q","payload":1}`).Want(200)
		tag := post("queues/q/get", "{}").Text("deliveries.0.delivery_tag")
		post("queues/q/get", `{"wait_ms":20000,"ack":["`+tag+`"]}`).Has(`{"acked":1}`)
		post("exchanges/amq.default/call", `{"routing_key":"idle","payload":1}`).Want(202)
		post("queues/idle/purge", "{}").Has(`{"purged":1}`)
	}
}
