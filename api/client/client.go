// Package client is the Go client for Warren.
//
// [Client.Publish] retries without doubling a message, and a [Publisher] does so in the background.
// [Client.Work] and [Client.Subscribe] run a handler for each message of a queue, and look after its
// lease. [Client.Call] waits for a reply. [Client.Find] searches a queue, [Client.DeleteMessages] and its
// like act on what it holds, and [Client.SetSchedule] publishes by a timetable. [Client.API] reaches every
// other operation.
//
// Test errors with [errors.Is] against [ErrNotFound] and its like.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/warrenmq/warren/api"
)

const (
	// DefaultURL is where "warren serve" listens unless told otherwise.
	DefaultURL = "http://127.0.0.1:8672"
	// DefaultVhost exists in every new installation.
	DefaultVhost = "default"
	// DefaultExchange routes a message to the queue that its routing key names.
	DefaultExchange = "amq.default"
)

// maxPerRequest is the most messages or tags that the server takes at once.
const maxPerRequest = 1000

// Config says how to reach Warren. The zero value suits a local "warren serve --no-auth".
type Config struct {
	// URL is a node or a load balancer: DefaultURL if empty. It may hold a user and password.
	URL string
	// Vhost is DefaultVhost if empty.
	Vhost string
	// Token is a bearer token. It is used in preference to User and Password.
	Token          string
	User, Password string
	// RetryFor is how long a call keeps trying after a failure that may pass: 30 seconds if zero.
	// If negative, each call is tried once, and the client makes up no keys.
	RetryFor time.Duration
	// HTTPClient sends the requests. It must have no Timeout, which would cut long polls and streams short.
	HTTPClient *http.Client
	// Logger hears of the failures that workers recover from: slog.Default() if nil.
	Logger *slog.Logger
}

// Client talks to one vhost. It is safe for concurrent use, and needs no closing.
type Client struct {
	api      *api.Client
	vhost    string
	retryFor time.Duration
	logger   *slog.Logger
}

// New checks the configuration. It sends no request.
func New(config Config) (*Client, error) {
	address, err := url.Parse(cmp.Or(config.URL, DefaultURL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" ||
		address.RawQuery != "" || address.Fragment != "" {
		// The URL is not quoted, since it may hold a password.
		return nil, fmt.Errorf("the URL is not valid: write it like %s, with special characters percent-encoded", DefaultURL)
	}
	if config.User == "" && address.User != nil {
		config.User = address.User.Username()
		config.Password, _ = address.User.Password()
	}
	address.User = nil
	if config.HTTPClient != nil && config.HTTPClient.Timeout != 0 {
		return nil, errors.New("the HTTP client has a Timeout, which would cut long polls short: give each call a context instead")
	}
	c := &Client{
		vhost:    cmp.Or(config.Vhost, DefaultVhost),
		retryFor: cmp.Or(config.RetryFor, 30*time.Second),
		logger:   cmp.Or(config.Logger, slog.Default()),
	}
	if err := CheckName(c.vhost); err != nil {
		return nil, err
	}
	sender, err := newSender(config)
	if err != nil {
		return nil, err
	}
	c.api, err = api.NewClient(address.String(), api.WithHTTPClient(sender))
	return c, err
}

// API returns the generated client, for operations that have no method here. It sends the client's
// credentials and returns any answer but a 2xx as an [*Error]. It does not retry. Pass names that
// come from outside through [CheckName].
func (c *Client) API() *api.Client { return c.api }

// CheckName refuses "", "." and "..". Nothing can have such a name, and in a URL it would address
// something else.
func CheckName(name string) error {
	if name == "" || name == "." || name == ".." {
		return invalid("a name cannot be %q", name)
	}
	return nil
}

// DeclareQueue creates a queue unless it exists.
func (c *Client) DeclareQueue(ctx context.Context, name string, settings api.DeclareQueueRequest) (api.Queue, error) {
	return do[api.Queue](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.DeclareQueue(ctx, c.vhost, name, nil, settings)
	}})
}

// Queue returns a queue's settings and counts, or ErrNotFound.
func (c *Client) Queue(ctx context.Context, name string) (api.Queue, error) {
	return do[api.Queue](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.GetQueue(ctx, c.vhost, name, nil)
	}})
}

// DeclareExchange creates an exchange unless it exists.
func (c *Client) DeclareExchange(ctx context.Context, name string, settings api.DeclareExchangeRequest) (api.Exchange, error) {
	return do[api.Exchange](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.DeclareExchange(ctx, c.vhost, name, nil, settings)
	}})
}

// Bind creates a binding unless it exists.
func (c *Client) Bind(ctx context.Context, binding api.BindRequest) (api.Binding, error) {
	return do[api.Binding](ctx, c, request{name: binding.Source, send: func(ctx context.Context) (*http.Response, error) {
		return c.api.Bind(ctx, c.vhost, nil, binding)
	}})
}
