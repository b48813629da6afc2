//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/warrenmq/warren/storage/schema"
	"github.com/warrenmq/warren/storage/storagetest"
)

const killed = -1

func postmasterOf(t *testing.T, dir string) int {
	t.Helper()
	record, err := os.ReadFile(pidFile(dir))
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.Fields(string(record))[0])
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

// pidFile is removed by PostgreSQL as the last step of its shutdown.
func pidFile(dir string) string { return filepath.Join(dir, "postgres", "data", "postmaster.pid") }

func missing(path string) bool {
	_, err := os.Stat(path)
	return os.IsNotExist(err)
}

// One test follows a folder through its life, because making one takes seconds.
func TestThePrivateDatabase(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my data")
	folder := "--data-dir=" + dir

	first := start(t, "serve", anyPort, folder)
	url := "WARREN_URL=" + first.url()
	first.says("WARREN_ADMIN_PASSWORD.*warren reset-password admin")
	if said := first.out.String(); !strings.Contains(said, dir) || strings.Contains(said, "password") {
		t.Errorf("it should name its folder, and write no password to what may be a log:\n%s", said)
	}
	password := strings.TrimSpace(start(t, "reset-password", "admin", folder).exits(0))
	run := func(args ...string) {
		t.Helper()
		start(t, append([]string{url, "WARREN_USER=admin", "WARREN_PASSWORD=" + password}, args...)...).exits(0)
	}
	run("queue", "add", "jobs")
	first.signal(syscall.SIGHUP).says("SIGHUP changes nothing")
	run("publish", "jobs", "before the stop")
	start(t, "serve", anyPort, folder).failsWith(1, "another Warren is using the data folder "+dir)
	first.signal(syscall.SIGTERM).exits(0)
	if !missing(pidFile(dir)) {
		t.Fatal("PostgreSQL outlived a clean stop")
	}

	password = strings.TrimSpace(start(t, "reset-password", "admin", folder).exits(0))

	second := start(t, "WARREN_DATA_DIR="+dir, "serve", anyPort)
	url = "WARREN_URL=" + second.url()
	run("publish", "jobs", "before the kill")
	if strings.Contains(second.all(), "password") {
		t.Errorf("a later start spoke of a password:\n%s", second.all())
	}
	start(t, "reset-password", "nobody", folder).failsWith(1, "nobody")
	second.signal(syscall.SIGKILL).exits(killed)
	eventually(t, "the orphaned PostgreSQL to stop", func() bool { return missing(pidFile(dir)) })

	third := start(t, "WARREN_DATABASE_URL=", "serve", anyPort, folder, "--no-auth")
	if got := start(t, "get", "jobs", "--all", "--url", third.url()).exits(0); got != "before the stop\nbefore the kill\n" {
		t.Errorf("the queue held %q", got)
	}
	if err := syscall.Kill(postmasterOf(t, dir), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	third.exits(1)
	third.says(`warren: .*PostgreSQL`)
}

func TestServeRefusesInOneSentenceBeforeMakingADatabase(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	noSocket := t.TempDir()
	for _, tc := range []struct {
		words  string
		code   int
		phrase string
	}{
		{"serve --listen " + taken.Addr().String(), 1, "address already in use"},
		{"serve --listen 8672", 2, "8672"},
		{"serve --no-auth --listen 0.0.0.0:0", 2, "loopback"},
		{"serve --tls-cert cert.pem", 2, "--tls-key"},
		{"serve --max-payload-bytes 16M", 2, "such as 65536, 512KiB, 16MiB"},
		{"serve --cors-origin *", 2, "no wildcards"},
		{"WARREN_CORS_ORIGIN=http://localhost:1,https://app.example serve --no-auth", 2, `"https://app.example": with --no-auth`},
		{"WARREN_TRUSTED_PROXIES=10.0.0.1,balancer serve", 2, `--trusted-proxies cannot hold "balancer"`},
		{"serve --max-waiters 0", 2, "more than zero"},
		{"WARREN_DRAIN_DELAY=5 serve", 2, `WARREN_DRAIN_DELAY cannot be "5"`},
		{"WARREN_NO_AUTH=maybe serve", 2, "true or false"},
		{"serve --log-level loud", 2, "debug, info, warn, error"},
		{"serve --password hunter2", 2, "--password is for commands that talk to a running node"},
		{"serve --database-url=", 2, "--database-url is empty"},
		{"WARREN_DATABASE_URL= serve", 2, "WARREN_DATABASE_URL is set but empty"},
		{"WARREN_DATABASE_URL= migrate", 2, "WARREN_DATABASE_URL is set but empty"},
		{"WARREN_DATABASE_URL= reset-password admin", 2, "WARREN_DATABASE_URL is set but empty"},
		{"serve --direct-database-url postgres:///?host=" + noSocket, 2, "needs --database-url"},
		{"serve --data-dir d --database-url postgres:///?host=" + noSocket, 2, "cannot be combined"},
		{"serve --database-url mysql://app:hunter2@127.0.0.1/app", 2, "database URL is not valid"},
		{"serve --database-url postgres://app:hunter2@/app?host=" + noSocket, 1, noSocket},
		{"WARREN_POSTGRES_BIN=" + noSocket + " serve", 1, "no postgres program"},
		{"migrate", 1, "there is no database in"},
		{"reset-password admin", 1, "there is no database in"},
	} {
		dir := t.TempDir()
		p := start(t, append([]string{"WARREN_DATA_DIR=" + dir, "WARREN_LISTEN=127.0.0.1:0"}, strings.Fields(tc.words)...)...)
		p.failsWith(tc.code, tc.phrase)
		if strings.Contains(p.all(), "hunter2") || !missing(filepath.Join(dir, "postgres", "data")) {
			t.Errorf("%s showed a password or made a database: %s", tc.words, p.all())
		}
	}
}

func TestServeTakesVariablesAndKeepsSecretsOutOfItsOutput(t *testing.T) {
	t.Parallel()
	variables := []string{
		"WARREN_DATABASE_URL=" + storagetest.URL(t) + "&password=hunter2", "WARREN_ADMIN_PASSWORD=hunter2hunter2\n", "WARREN_PASSWORD=hunter2hunter2",
		"WARREN_USER=admin", "WARREN_LISTEN=overruled", "WARREN_LOG_FORMAT=json", "WARREN_LOG_LEVEL=debug", "WARREN_MAX_PAYLOAD_BYTES=1KiB",
	}
	with := func(args ...string) *process {
		return start(t, append(variables[:len(variables):len(variables)], args...)...)
	}
	node := with("serve", anyPort)
	url := "--url=" + node.url()
	with("publish", url, "--mandatory=false", "jobs", strings.Repeat("x", 1024)).exits(0)
	with("publish", url, "--mandatory=false", "jobs", strings.Repeat("x", 1025)).failsWith(1, "payload")
	start(t, "WARREN_LISTEN=:"+url[strings.LastIndex(url, ":")+1:], "health").exits(0)
	node.signal(syscall.SIGINT).exits(0)

	for line := range strings.Lines(node.all()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this line is not JSON: %s", line)
		}
	}
	if said := node.all() + with("serve", "--help").exits(0) + with("--help").exits(0); strings.Contains(said, "hunter2") {
		t.Errorf("a secret was shown:\n%s", said)
	}
}

func TestASignalDrainsAndASecondEndsTheProcess(t *testing.T) {
	t.Parallel()
	node := start(t, "serve", anyPort, "--no-auth", "--drain-delay=1h", "--database-url", storagetest.URL(t))
	url := node.url()
	node.signal(syscall.SIGTERM)
	eventually(t, "readiness to fail", func() bool { return statusOf(url+"/readyz") == http.StatusServiceUnavailable })
	start(t, "health", "--url", url).exits(1)
	start(t, "health", "--url", url, "--live").exits(0)
	start(t, "queue", "add", "jobs", "--url", url).exits(0)
	node.signal(syscall.SIGINT).exits(130)
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	url := storagetest.EmptyURL(t)
	for _, want := range []string{"Migrated the schema from version 0 to %d.\n", "The schema is up to date, at version %d.\n"} {
		got := start(t, "WARREN_DATABASE_URL=not used", "migrate", "--direct-database-url", url).exits(0)
		if want = fmt.Sprintf(want, schema.Latest()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSignalsAndPipesLoseNoMessage(t *testing.T) {
	t.Parallel()
	url := "WARREN_URL=" + start(t, "serve", anyPort, "--no-auth", "--database-url", storagetest.URL(t)).url()
	start(t, url, "queue", "add", "jobs", "--max-deliveries=1").exits(0)

	publisher := prepare(t, url, "publish", "jobs", "--lines")
	typed, err := publisher.cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	publisher.start()
	consumer := start(t, url, "consume", "jobs")
	fmt.Fprintln(typed, "a")
	consumer.says("^a\n")
	consumer.signal(syscall.SIGINT).exits(0)
	publisher.signal(syscall.SIGTERM).failsWith(143, "stopped")

	start(t, url, "publish", "jobs", "b").exits(0)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.Close()
	unread := prepare(t, url, "get", "jobs")
	unread.cmd.Stdout = writer
	if unread.start().exits(141); unread.all() != "" {
		t.Errorf("a closed pipe was reported: %s", unread.all())
	}
	if got := start(t, url, "get", "jobs", "--all").exits(0); got != "b\n" {
		t.Errorf("the queue held %q", got)
	}
}
