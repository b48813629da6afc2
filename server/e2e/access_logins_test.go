package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

func TestAccessChallenges(t *testing.T) {
	t.Parallel()
	nobody := startGuarded(t).nobody
	offersBasic := func(c apitest.Client) bool {
		challenges := c.Get("/v1/whoami").Problem(401, "unauthenticated").Header.Values("WWW-Authenticate")
		if len(challenges) == 0 {
			t.Error("a 401 has no challenge")
		}
		return slices.ContainsFunc(challenges, func(c string) bool { return strings.HasPrefix(c, "Basic") })
	}
	if !offersBasic(nobody) {
		t.Error("clients that wait for a challenge are not offered Basic")
	}
	if offersBasic(nobody.With("X-Requested-With", "fetch").Basic("admin", "wrong")) {
		t.Error("a browser would open its own login dialog over the console")
	}
	for _, header := range []string{"Basic", "Basic !", "Basic YWRtaW4=", "Bearer", "Bearer ", "Digest x", adminPassword} {
		nobody.With("Authorization", header).Get("/v1/whoami").Problem(401, "unauthenticated")
	}
	nobody.Get("/").Want(200)
	for _, path := range []string{"//v1/users", "/./v1/users", "/healthz/../v1/users", "/%76%31/users", "/V1/users", "/metrics/", "/%6detrics"} {
		if answer := nobody.Get(path); answer.Status < 300 {
			t.Errorf("%v\nwant a refusal", answer)
		}
	}
}

func TestAccessFailedLogins(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	refusal := func(c apitest.Client) string {
		began := time.Now()
		detail := c.Get("/v1/whoami").Problem(401, "unauthenticated").Text("detail")
		if took := time.Since(began); took < 250*time.Millisecond {
			t.Errorf("a failed login took only %v", took)
		}
		return detail
	}
	if unknown, wrong := refusal(node.nobody.Basic("ghost", "p")), refusal(node.nobody.Basic("admin", "p")); unknown != wrong {
		t.Errorf("%q and %q tell which users exist", unknown, wrong)
	}
	refusal(node.nobody.Bearer("warren_GUESS"))

	// The node has not seen the right password when the guesses begin.
	apitest.Together(t, 12, func(i int) {
		refusal(node.nobody.Basic("admin", fmt.Sprint("guess", i)))
		node.admin.Get("/v1/whoami").Want(200)
	})
	apitest.Together(t, 50, func(i int) {
		refusal(node.nobody.Basic("admin", fmt.Sprint("guess", i)))
		node.admin.Get("/v1/whoami").Want(200)
	})
}

func TestAccessKeepsSecrets(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	logged := func(config *server.Config) {
		config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	node := startGuarded(t, logged)
	user := node.newUser()
	node.admin.Put(userPath(user.name), `{"password":"chosen-secret"}`).Want(200)
	answers := []*apitest.Response{
		node.nobody.Basic("misplaced-secret", "wrong-secret").Get("/v1/whoami").Want(401),
		node.nobody.Bearer("wrong-secret").Get("/v1/whoami").Want(401),
		node.nobody.With("Authorization", "bare-secret").Get("/v1/whoami").Want(401),
		node.admin.Put(userPath(user.name), `{"password":["listed-secret"]}`).Want(400),
		node.admin.Put(userPath(user.name), `{"password":"unclosed-secret`).Want(400),
		user.Get(userPath(user.name) + "/tokens").Want(200),
		node.admin.Get("/v1/users").Want(200),
		node.admin.Get("/metrics").Want(200),
		node.admin.Get("/v1/definitions").Want(200),
	}

	config := server.Config{Listen: "127.0.0.1:0", DatabaseURL: "postgres://u:database-secret@127.0.0.1:notaport/db"}
	logged(&config)
	_, startErr := server.Start(context.Background(), config)
	if startErr == nil {
		t.Fatal("a node started on a bad URL")
	}

	written, err := os.ReadFile(log.Name())
	if err != nil || !bytes.Contains(written, []byte("a login failed")) {
		t.Fatalf("the log does not record failed logins (%v):\n%s", err, written)
	}
	places := []string{string(written), startErr.Error(), storedAccess(t, node.database,
		`SELECT concat((SELECT json_agg(u) FROM warren.users u), (SELECT json_agg(t) FROM warren.tokens t))`)}
	for _, answer := range answers {
		places = append(places, string(answer.Body))
	}
	for _, secret := range []string{"-secret", adminPassword, user.token, base64.StdEncoding.EncodeToString([]byte("admin:" + adminPassword))} {
		for _, place := range places {
			if strings.Contains(place, secret) {
				t.Errorf("%q shows in:\n%s", secret, place)
			}
		}
	}
}

func TestAccessGuards(t *testing.T) {
	t.Parallel()
	open, guarded := apitest.New(t, servertest.Start(t).URL()), startGuarded(t).admin

	for _, host := range []string{"localhost", "LOCALHOST:8672", "localhost.", "127.0.0.2:80", "[::1]", "[::1]:8672"} {
		open.With("Host", host).Get("/v1/whoami").Want(200)
	}
	for _, header := range [][2]string{
		{"Host", "warren.example"}, {"Host", "localhost.example:8672"}, {"Host", "127.0.0.1.example"}, {"Host", "0.0.0.0"},
		{"Forwarded", "for=192.0.2.1"}, {"X-Forwarded-For", "127.0.0.1"}, {"X-Forwarded-For", ""}, {"X-Real-IP", "192.0.2.1"},
	} {
		for _, path := range []string{"/v1/whoami", "/healthz", "/"} {
			open.With(header[0], header[1]).Get(path).Problem(403, "access_refused").Mentions("--no-auth")
			guarded.With(header[0], header[1]).Get(path).Want(200)
		}
	}

	for _, c := range []apitest.Client{open, guarded} {
		for _, header := range [][2]string{
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://page.example"}, {"Origin", "null"},
		} {
			page := c.With(header[0], header[1])
			page.Put("queues/q", nil).Problem(403, "access_refused")
			page.Post("exchanges/amq.direct/publish", `{"payload":1}`).Problem(403, "access_refused")
			if origin := page.Get("queues").Want(200).Header.Get("Access-Control-Allow-Origin"); origin != "" {
				t.Errorf("pages of %q may read the answer", origin)
			}
		}
		c.With("Sec-Fetch-Site", "same-origin").DeclareQueue("q", nil)
		c.With("Origin", strings.TrimSuffix(c.URL("/"), "/")).Delete("queues/q").Want(204)
	}
}

func TestAccessOverTLS(t *testing.T) {
	t.Parallel()
	// Go's test server lends its certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	lender.Close()
	node := startGuarded(t, withCertificate(t, lender.TLS.Certificates[0]))
	if !strings.HasPrefix(node.url, "https://") {
		t.Fatalf("the node's URL is %s", node.url)
	}
	t.Cleanup(lender.Client().CloseIdleConnections)

	send := func(method, path, body, password string, status int) io.ReadCloser {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, node.admin.URL(path), strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.SetBasicAuth("admin", password)
		answer, err := lender.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = answer.Body.Close() })
		if answer.StatusCode != status || answer.ProtoMajor != 2 {
			t.Fatalf("%s %s: got %s over %s, want %d over HTTP/2", method, path, answer.Status, answer.Proto, status)
		}
		return answer.Body
	}
	send("PUT", "queues/q", "", "wrong", 401)
	send("PUT", "queues/q", "", adminPassword, 201)
	stream := send("POST", "queues/q/consume", "", adminPassword, 200)
	send("POST", "exchanges/amq.default/publish", `{"routing_key":"q","payload":"over h2"}`, adminPassword, 200)
	defer time.AfterFunc(apitest.Patience, func() { _ = stream.Close() }).Stop()
	for lines := bufio.NewScanner(stream); !strings.Contains(lines.Text(), "over h2"); {
		if !lines.Scan() {
			t.Fatalf("the stream ended without the message: %v", lines.Err())
		}
	}
}

func withCertificate(t *testing.T, certificate tls.Certificate) func(*server.Config) {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "tls.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return func(config *server.Config) {
		config.TLSCert, config.TLSKey = write("CERTIFICATE", certificate.Certificate[0]), write("PRIVATE KEY", key)
	}
}
