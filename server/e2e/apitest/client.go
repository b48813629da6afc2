// Package apitest is a terse HTTP client for tests of Warren. It holds every response to openapi.yaml, and fails
// the test on any departure from it.
//
//	v := apitest.New(t, node.URL()).NewVhost()
//	v.Put("queues/jobs", `{"max_length":1}`).Want(201).Has(`{"counts":{"ready":0}}`)
//	v.Post("queues/missing/get", nil).Problem(404, "not_found")
//
// A path that begins with a slash starts at the node's root, and any other under the client's vhost. A body that is
// a string or []byte is sent as it is, nil is no body, and anything else is marshalled as JSON.
package apitest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// JSON is a request body that holds variables.
type JSON = map[string]any

// requestTimeout outlasts the longest wait_ms.
const requestTimeout = 90 * time.Second

// The client hides nothing that the server sent: it neither follows redirects nor decompresses.
var httpClient = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client sends requests to one node. It is a value: methods that return a Client leave their receiver unchanged.
type Client struct {
	t      testing.TB
	base   string
	vhost  string
	header http.Header
	// unchecked answers are not held to openapi.yaml.
	unchecked bool
}

// New returns a client of the vhost "default", without credentials.
func New(t testing.TB, baseURL string) Client {
	return Client{t: t, base: baseURL, vhost: "default", header: http.Header{}}
}

// For reports failures to another test, such as a subtest.
func (c Client) For(t testing.TB) Client {
	c.t = t
	return c
}

// On talks to another node, with the same vhost and headers.
func (c Client) On(baseURL string) Client {
	c.base = baseURL
	return c
}

// Unchecked is for a node of another version, whose answers follow another openapi.yaml.
func (c Client) Unchecked() Client {
	c.unchecked = true
	return c
}

// In works in another vhost, which it does not declare.
func (c Client) In(vhost string) Client {
	c.vhost = vhost
	return c
}

// NewVhost declares a vhost with a random name and works in it.
func (c Client) NewVhost() Client {
	c.t.Helper()
	name := "v" + rand.Text()[:10]
	c.Put("/v1/vhosts/"+name, nil).Want(http.StatusCreated)
	return c.In(name)
}

// Vhost is the name of the client's vhost.
func (c Client) Vhost() string { return c.vhost }

// With sends a header with every request.
func (c Client) With(name, value string) Client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

// WithAll sends a header once for each value.
func (c Client) WithAll(name string, values []string) Client {
	c = c.With(name, "")
	c.header[http.CanonicalHeaderKey(name)] = values
	return c
}

// Basic logs in with a password.
func (c Client) Basic(user, password string) Client {
	return c.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

// Bearer logs in with a token.
func (c Client) Bearer(token string) Client { return c.With("Authorization", "Bearer "+token) }

// Join runs every request on a channel.
func (c Client) Join(channelID string) Client { return c.With(channelHeader, channelID) }

// ChannelID names the channel that the client has joined.
func (c Client) ChannelID() string { return c.header.Get(channelHeader) }

const channelHeader = "Warren-Channel"

// Get sends a GET.
func (c Client) Get(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Put sends a PUT.
func (c Client) Put(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPut, path, body)
}

// Post sends a POST.
func (c Client) Post(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Patch sends a PATCH.
func (c Client) Patch(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPatch, path, body)
}

// Delete sends a DELETE.
func (c Client) Delete(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, nil)
}

// Do sends a request, and ends the test if there is no answer.
func (c Client) Do(method, path string, body any) *Response {
	c.t.Helper()
	response, err := c.Try(context.Background(), method, path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	return response
}

// Try sends a request that may get no answer.
func (c Client) Try(ctx context.Context, method, path string, body any) (*Response, error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	raw, err := c.send(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer raw.Body.Close()
	return c.read(raw)
}

// URL resolves a path as requests do.
func (c Client) URL(path string) string {
	if strings.HasPrefix(path, "/") {
		return c.base + path
	}
	return c.base + "/v1/vhosts/" + url.PathEscape(c.vhost) + "/" + path
}

func (c Client) send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	content, err := encode(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL(path), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	request.Host = c.header.Get("Host")
	return httpClient.Do(request)
}

func (c Client) read(raw *http.Response) (*Response, error) {
	c.t.Helper()
	body, err := io.ReadAll(raw.Body)
	if err != nil {
		return nil, err
	}
	response := &Response{t: c.t, request: raw.Request, Status: raw.StatusCode, Header: raw.Header, Body: body}
	if err := conform(response); err != nil && !c.unchecked {
		c.t.Errorf("%v\ndeparts from openapi.yaml: %v", response, err)
	}
	return response, nil
}

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	default:
		return json.Marshal(body)
	}
}
