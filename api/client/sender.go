package client

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/warrenmq/warren/api"
)

// sharedClient keeps more than Go's two idle connections, or concurrent callers would keep redialling.
var sharedClient = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     50 * time.Second, // under the minute after which balancers hang up
	// Giving up on a request closes its connection in HTTP/1, but in HTTP/2 only a ping finds a dead one.
	HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second},
}}

// sender sends one request with credentials, and turns every failure into an error that says
// whether the request may have been applied.
type sender struct {
	http          http.Client
	authorization string
}

func newSender(config Config) (*sender, error) {
	s := &sender{http: *cmp.Or(config.HTTPClient, sharedClient)}
	// Go follows most redirects with a GET, whose 200 would pass for a confirm.
	s.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	switch token := strings.TrimSpace(config.Token); {
	case strings.ContainsFunc(token, unicode.IsControl):
		return nil, errors.New("the token holds a control character")
	case token != "":
		s.authorization = "Bearer " + token
	case config.User != "":
		s.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(config.User+":"+config.Password))
	case config.Password != "":
		return nil, errors.New("there is a password but no user")
	}
	return s, nil
}

// Do implements api.HttpRequestDoer.
func (s *sender) Do(request *http.Request) (*http.Response, error) {
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	if request.Header.Get("Idempotency-Key") != "" {
		request.GetBody = nil // or net/http would repeat it unseen, and hide that a try may have been applied
	}
	// Both are watched because a custom transport may report neither.
	var connecting, connected atomic.Bool
	response, err := s.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err != nil {
		return nil, noAnswer(request.URL.Host, err, connected.Load() || !connecting.Load())
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	return nil, refusal(response)
}

func noAnswer(host string, err error, maybeSent bool) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("cannot connect securely to %s: %w", host, err) // no retry would help
	}
	if maybeSent {
		return newError(api.ProblemCodeOutcomeUnknown, err, "no answer from %s: %v", host, err)
	}
	return newError(api.ProblemCodeUnavailable, err, "cannot reach Warren at %s: %v", host, err)
}

func refusal(response *http.Response) error {
	const longest = 4 << 20
	refused := &Error{}
	body, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // one cut short is treated as a stranger's
	if json.Unmarshal(body, &refused.Problem) != nil || refused.Code == "" || refused.Detail == "" {
		refused = strangersAnswer(response, body)
	}
	refused.Status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		refused.RetryAfter = time.Duration(seconds) * time.Second
	}
	return refused
}

// strangersAnswer interprets a proxy, or whatever else is at the URL. Its 404 is not ErrNotFound,
// which callers take for a fact about their queue.
func strangersAnswer(response *http.Response, body []byte) *Error {
	var code api.ProblemCode
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError:
		code = api.ProblemCodeOutcomeUnknown
	case status == http.StatusRequestTimeout:
		code = api.ProblemCodeRequestTimeout
	case status == http.StatusRequestEntityTooLarge:
		code = api.ProblemCodeTooLarge
	case status == http.StatusTooManyRequests:
		code = api.ProblemCodeTooManyRequests
	}
	hint := ""
	if target, err := response.Location(); err == nil {
		hint = ": it redirects to " + target.Redacted()
	} else if text := strings.TrimSpace(string(body)); text != "" && len(text) < 200 && !strings.HasPrefix(text, "<") {
		hint = ": " + strconv.Quote(text)
	}
	return newError(code, nil, "the answer %q did not come from Warren's API%s", response.Status, hint)
}
