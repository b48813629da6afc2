//go:build fault || compat

package cluster

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Edit replaces text that occurs exactly once in a documented configuration.
type Edit struct{ Old, New string }

// HAProxy balances over three nodes by docs/deploy/haproxy.cfg, and returns its URL.
func HAProxy(t testing.TB, nodes []*Node) string {
	t.Helper()
	return startHAProxy(t, addressesOf(nodes))
}

// HAProxyByName is HAProxy with the nodes' names left in, for the given DNS server to resolve.
func HAProxyByName(t testing.TB, nodes []*Node, nameserver string) string {
	t.Helper()
	edits := addressesOf(nodes)
	for i, edit := range edits {
		name, _, _ := strings.Cut(edit.Old, ".")
		_, port, _ := strings.Cut(edit.New, ":")
		edits[i].New = name + ".test:" + port
	}
	return startHAProxy(t, append(edits, Edit{"parse-resolv-conf", "nameserver test " + nameserver}))
}

func startHAProxy(t testing.TB, edits []Edit) string {
	t.Helper()
	p := newProcess(t, "haproxy")
	config := documented(t, "haproxy.cfg", append(edits, Edit{"bind :8080", "bind " + p.address}))
	p.serve("haproxy", "-db", "-f", writeFile(t, t.TempDir(), "haproxy.cfg", config))
	return "http://" + p.address
}

// nginxMain stands in for the system's nginx.conf. One process leaves no workers behind when it is killed.
const nginxMain = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 1024; }
http {
	access_log off;
	client_body_temp_path body; proxy_temp_path proxy;
	fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	include warren.conf;
}`

// Nginx balances over three nodes by docs/deploy/nginx.conf, and returns its URL.
func Nginx(t testing.TB, nodes []*Node, edits ...Edit) string {
	t.Helper()
	dir := t.TempDir()
	p := newProcess(t, "nginx")
	edits = append(edits, Edit{"listen 8080", "listen " + p.address})
	writeFile(t, dir, "warren.conf", documented(t, "nginx.conf", append(edits, addressesOf(nodes)...)))
	p.serve("nginx", "-p", dir, "-e", "stderr", "-c", writeFile(t, dir, "nginx.conf", nginxMain))
	return "http://" + p.address
}

// PgBouncer pools a database in transaction mode, and returns the URL to use in its place. It hands out its
// few server sessions in turn, so that a client which counts on keeping one fails at once.
func PgBouncer(t testing.TB, databaseURL string) string {
	t.Helper()
	target, err := pgx.ParseConfig(databaseURL)
	must(t, err)
	p := newProcess(t, "pgbouncer")
	host, port, _ := strings.Cut(p.address, ":")
	config := fmt.Sprintf(`[databases]
pooled = host=%s port=%d dbname=%s user=%s password=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
`, target.Host, target.Port, target.Database, target.User, target.Password, host, port)
	if os.Geteuid() == 0 {
		config += "user = nobody\n"
	}
	p.serve("pgbouncer", writeFile(t, t.TempDir(), "pgbouncer.ini", config))
	pooled := url.URL{Scheme: "postgres", User: url.User(target.User), Host: p.address, Path: "/pooled", RawQuery: "sslmode=disable"}
	return pooled.String()
}

// serve starts a daemon, which Debian may keep off an ordinary user's PATH.
func (p *process) serve(name string, args ...string) {
	p.t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path = filepath.Join("/usr/sbin", name)
	}
	p.launch(nil, path, args...)
	p.awaitListening()
}

// addressesOf puts the nodes' addresses in place of the documented ones.
func addressesOf(nodes []*Node) (edits []Edit) {
	for i, node := range nodes {
		edits = append(edits, Edit{fmt.Sprintf("warren-%d.internal:8672", i+1), node.address})
	}
	return edits
}

// documented returns a file of docs/deploy with the edits made.
func documented(t testing.TB, name string, edits []Edit) string {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	content, err := os.ReadFile(filepath.Join(filepath.Dir(thisFile), "../../../../docs/deploy", name))
	must(t, err)
	text := string(content)
	for _, edit := range edits {
		if count := strings.Count(text, edit.Old); count != 1 {
			t.Fatalf("%s has %q %d times, want once", name, edit.Old, count)
		}
		text = strings.Replace(text, edit.Old, edit.New, 1)
	}
	if strings.Contains(text, ".internal") {
		t.Fatalf("%s names more nodes than there are", name)
	}
	return text
}

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
