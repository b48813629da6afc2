package client_test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/storage/localpg"
)

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

var (
	databaseURL string
	quiet       = slog.New(slog.DiscardHandler)
)

// TestMain runs one node, which the examples find through WARREN_URL. Each test has a vhost of its own on it.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // a default only; these tests wait more than they compute
	if err := withNode(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withNode(run func()) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "warren-client-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: dir, Settings: map[string]string{"fsync": "off", "max_connections": "300"}})
	if err != nil {
		return err
	}
	defer func() { _ = postgres.Crash() }()
	databaseURL = postgres.URL()
	// With no time to go on, an action answers with a cursor after each 1,000 messages.
	node, err := server.Start(ctx, server.Config{Listen: "127.0.0.1:0", DatabaseURL: databaseURL, NoAuth: true, Logger: quiet, ActionTime: time.Nanosecond})
	if err != nil {
		return err
	}
	if err := os.Setenv("WARREN_URL", node.URL()); err != nil {
		return err
	}
	run()
	return node.Shutdown(ctx)
}

// fixture is a vhost with the queue "jobs", and a client that nothing disturbs.
type fixture struct {
	*client.Client
	t     *testing.T
	ctx   context.Context
	vhost string
}

func setUp(t *testing.T, settings ...api.DeclareQueueRequest) *fixture {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx, vhost: rand.Text()}
	f.Client = f.connect(client.Config{})
	f.done(f.API().DeclareVhost(ctx, f.vhost, api.DeclareVhostRequest{}))
	_, err := f.DeclareQueue(ctx, "jobs", append(settings, api.DeclareQueueRequest{})[0])
	f.must(err)
	return f
}

func (f *fixture) connect(config client.Config) *client.Client {
	f.t.Helper()
	if config.URL == "" {
		config.URL = os.Getenv("WARREN_URL")
	}
	config.Vhost, config.Logger = f.vhost, quiet
	c, err := client.New(config)
	f.must(err)
	return c
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) done(response *http.Response, err error) {
	f.t.Helper()
	f.must(err)
	f.must(response.Body.Close())
}

func (f *fixture) wantError(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func job(payload any) client.Message { return client.Message{RoutingKey: "jobs", Payload: payload} }

// fill publishes the numbers from 0.
func (f *fixture) fill(count int) {
	f.t.Helper()
	messages := make([]client.Message, count)
	for i := range messages {
		messages[i] = job(i)
	}
	_, err := f.PublishBatch(f.ctx, client.DefaultExchange, messages)
	f.must(err)
}

func (f *fixture) take(count int) (deliveries []*client.Delivery) {
	f.t.Helper()
	for len(deliveries) < count {
		more, err := f.Get(f.ctx, "jobs", client.GetOptions{MaxMessages: min(count-len(deliveries), 1000), Wait: patience})
		f.must(err)
		deliveries = append(deliveries, more...)
	}
	return deliveries
}

func (f *fixture) queue() api.Queue {
	f.t.Helper()
	queue, err := f.Queue(f.ctx, "jobs")
	f.must(err)
	return queue
}

func (f *fixture) awaitQueue(wanted string, holds func(api.Queue) bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !holds(f.queue()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("the queue has %+v and %d consumers, want %s", f.queue().Counts, f.queue().Consumers, wanted)
		}
	}
}

func (f *fixture) awaitCounts(want api.Counts) {
	f.t.Helper()
	f.awaitQueue(fmt.Sprintf("%+v", want), func(q api.Queue) bool { return q.Counts == want })
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came in time")
		panic("unreachable")
	}
}

// network stands between a client and the real node.
type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(request *http.Request) (*http.Response, error) { return n(request) }

// through returns a client whose requests to paths with the suffix go through the network.
func (f *fixture) through(suffix string, config client.Config, n network) *client.Client {
	config.HTTPClient = &http.Client{Transport: network(func(request *http.Request) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, suffix) {
			return n(request)
		}
		return deliver(request)
	})}
	return f.connect(config)
}

var deliver = http.DefaultTransport.RoundTrip

// loseAnswer lets the node apply the request.
func loseAnswer(request *http.Request) (*http.Response, error) {
	response, err := deliver(request)
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(response.Body.Close(), io.ErrUnexpectedEOF)
}

// answerWith keeps the request from the node.
func answerWith(status int, body string) network {
	return func(request *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)),
			Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: request}, nil
	}
}

var unavailable = answerWith(http.StatusServiceUnavailable, `{"code":"unavailable","detail":"The database is away."}`)

// inTurn gives each network one request, and the last all the rest. It is for one caller at a time.
func inTurn(networks ...network) network {
	return func(request *http.Request) (*http.Response, error) {
		next := networks[0]
		if len(networks) > 1 {
			networks = networks[1:]
		}
		return next(request)
	}
}
