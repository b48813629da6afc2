// Package warren lets package bench drive a Warren server. It writes and reads the few requests of a
// run directly, since a load generator often shares its cores with what it measures.
package warren

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/warrenmq/warren/api"
)

// Server is a vhost of a running Warren.
type Server struct {
	URL, Vhost string
	// OtherURLs are more nodes on the same database. Producers and consumers take the nodes in turn.
	OtherURLs []string
	// Header goes with every request, and carries the credentials.
	Header http.Header
	// Client should keep a connection for each worker.
	Client *http.Client
}

// Path returns the path of something in the vhost.
func (s Server) Path(segments ...string) string {
	path := "/v1/vhosts/" + url.PathEscape(s.Vhost)
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// Call makes an ordinary request. The body and the answer are JSON, and either may be nil.
func (s Server) Call(ctx context.Context, method, path string, body, answer any) error {
	var encoded []byte
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	var received bytes.Buffer
	if err := s.send(ctx, method, path, encoded, &received); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(received.Bytes(), answer)
}

// Text returns the body of a page, such as /metrics.
func (s Server) Text(ctx context.Context, path string) (string, error) {
	var received bytes.Buffer
	err := s.send(ctx, http.MethodGet, path, nil, &received)
	return received.String(), err
}

// link carries one worker's requests.
type link struct {
	server Server
	answer bytes.Buffer
}

// post returns the answer's body, which is good until the next call.
func (l *link) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	// net/http may still read a body after it has returned the response.
	err := l.server.send(ctx, http.MethodPost, path, bytes.Clone(body), &l.answer)
	return l.answer.Bytes(), err
}

func (*link) Close() error { return nil }

// send replaces the buffer's contents with the response's body, and makes an error of a refusal.
func (s Server) send(ctx context.Context, method, path string, body []byte, answer *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(s.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, s.Header)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer.Reset()
	if _, err := answer.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode/100 == 2 {
		return nil
	}
	var problem api.Problem
	if json.Unmarshal(answer.Bytes(), &problem) != nil || problem.Detail == "" {
		return refusal{response.StatusCode, http.StatusText(response.StatusCode)}
	}
	return refusal{response.StatusCode, fmt.Sprintf("%s: %s", problem.Code, problem.Detail)}
}

type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return fmt.Sprintf("the server answered %d %s", r.status, r.reason) }
