//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const (
	adminPassword = "admin-hunter2"
	// untilProceed is a command that says that it runs, and then waits for the test.
	untilProceed = `echo started; until [ -e proceed ]; do sleep 0.02; done`
)

// workshop is a node with the queue "jobs", and a folder for commands to run in.
type workshop struct {
	*client.Client
	t        *testing.T
	node     *server.Node
	database string
	dir      string
}

func newWorkshop(t *testing.T, queue api.DeclareQueueRequest, options ...func(*server.Config)) *workshop {
	t.Helper()
	t.Parallel()
	w := &workshop{t: t, database: storagetest.URL(t), dir: t.TempDir()}
	w.node = servertest.StartOn(t, w.database, options...)
	config := client.Config{URL: w.node.URL()}
	if len(options) > 0 {
		config.User, config.Password = "admin", adminPassword
	}
	var err error
	w.Client, err = client.New(config)
	w.must(err)
	_, err = w.DeclareQueue(t.Context(), "jobs", queue)
	w.must(err)
	return w
}

func withLogins(c *server.Config) { c.NoAuth, c.AdminPassword = false, adminPassword }

// oneTry parks a message at its first failure, where its reason can be read.
var oneTry = api.DeclareQueueRequest{MaxDeliveries: new(1)}

func (w *workshop) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *workshop) send(messages ...client.Message) {
	w.t.Helper()
	for i := range messages {
		messages[i].RoutingKey = "jobs"
	}
	_, err := w.PublishBatch(w.t.Context(), client.DefaultExchange, messages)
	w.must(err)
}

func (w *workshop) sendPayloads(payloads ...any) {
	w.t.Helper()
	var messages []client.Message
	for _, payload := range payloads {
		messages = append(messages, client.Message{Payload: payload})
	}
	w.send(messages...)
}

func (w *workshop) prepare(words ...string) *process {
	p := prepare(w.t, append([]string{"WARREN_URL=" + w.node.URL()}, words...)...)
	p.cmd.Dir = w.dir
	return p
}

func (w *workshop) exec(script string, flags ...string) *process {
	return w.prepare(append([]string{"work", "jobs", "--exec", script}, flags...)...).start()
}

func (w *workshop) awaitCounts(want api.Counts) {
	w.t.Helper()
	var got api.Counts
	defer func() {
		if got != want {
			w.t.Logf("the counts are %+v, want %+v", got, want)
		}
	}()
	eventually(w.t, "the queue's counts", func() bool {
		queue, err := w.Queue(w.t.Context(), "jobs")
		w.must(err)
		got = queue.Counts
		return got == want
	})
}

func (w *workshop) list(state string) []api.Message {
	w.t.Helper()
	response, err := http.Get(w.node.URL() + "/v1/vhosts/default/queues/jobs/messages?state=" + state)
	w.must(err)
	defer response.Body.Close()
	var page struct{ Items []api.Message }
	w.must(json.NewDecoder(response.Body).Decode(&page))
	return page.Items
}

// reasons waits for that many parked messages, and returns their last errors by payload.
func (w *workshop) reasons(count int64) map[string]string {
	w.t.Helper()
	w.awaitCounts(api.Counts{Dead: count})
	reasons := map[string]string{}
	for _, m := range w.list("dead") {
		var payload string
		w.must(json.Unmarshal(m.Payload, &payload))
		reasons[payload] = *m.LastError
	}
	return reasons
}

// wantUntouched expects that many ready messages, none with a delivery spent.
func (w *workshop) wantUntouched(count int) {
	w.t.Helper()
	ready := w.list("ready")
	if len(ready) != count || slices.ContainsFunc(ready, func(m api.Message) bool { return m.DeliveryCount != 0 }) {
		w.t.Errorf("want %d ready messages with no delivery spent, got %+v", count, ready)
	}
}

func (w *workshop) proceed() { w.must(os.WriteFile(filepath.Join(w.dir, "proceed"), nil, 0o600)) }

func (w *workshop) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.dir, name))
	w.must(err)
	return string(content)
}

func TestWorkRefusesMistakesBeforeItConnects(t *testing.T) {
	t.Parallel()
	for words, phrase := range map[string]string{
		"work jobs":                                          "exactly one of --exec and --webhook",
		"work jobs --exec=true --webhook=x":                  "exactly one of --exec and --webhook",
		"work jobs --exec=":                                  "--exec is empty",
		"work --exec=true":                                   "QUEUE is missing",
		"work .. --exec=true":                                `QUEUE cannot be ".."`,
		"work jobs --exec=true --concurrency=0":              "more than zero",
		"work jobs --exec=true --concurrency=1001":           "more than 1000",
		"work jobs --exec=true --timeout=30":                 "with its unit",
		"work jobs --exec=true --timeout=0s":                 "more than zero",
		"work jobs --webhook=me:hunter2@127.0.0.1/x":         "not a valid URL",
		"work jobs --webhook=http://me:hunter2%@127.0.0.1/x": "not a valid URL",
		"work jobs --webhook=http://127.0.0.1/x":             "needs a secret to sign with in WARREN_WEBHOOK_SECRET",

		"WARREN_WEBHOOK_SECRET=hunter2! work jobs --webhook=http://127.0.0.1/x": "in base64",
		"WARREN_WEBHOOK_SECRET=whsec_ work jobs --webhook=http://127.0.0.1/x":   "in base64",
	} {
		p := start(t, append(strings.Fields(words), "--url=invalid://")...)
		if p.failsWith(2, phrase); strings.Contains(p.all(), "hunter2") {
			t.Errorf("%s showed a secret: %s", words, p.all())
		}
	}
}

func TestWorkNeedsOnlyTheReadRightAndKeepsItsSecrets(t *testing.T) {
	w := newWorkshop(t, api.DeclareQueueRequest{}, withLogins)
	admin := []string{"WARREN_USER=admin", "WARREN_PASSWORD=" + adminPassword}
	w.prepare(append(admin, "user", "add", "reader", "reader-hunter2")...).start().exits(0)
	w.prepare(append(admin, "permission", "add", "reader", "--read", "^(jobs|missing)$")...).start().exits(0)
	token := strings.TrimSpace(w.prepare(append(admin, "token", "add", "reader")...).start().exits(0))

	w.exec("true").failsWith(1, "needs a login")
	w.exec("true", "--token=wrong").failsWith(1, "token")
	w.prepare("work", "missing", "--exec=true", "--token="+token).start().failsWith(1, `"missing"`)
	w.prepare("work", "other", "--exec=true", "--token="+token).start().failsWith(1, `"other"`)

	w.sendPayloads("x")
	p := w.prepare("WARREN_URL=reader:reader-hunter2@"+strings.TrimPrefix(w.node.URL(), "http://"),
		"WARREN_TOKEN="+token, "WARREN_PASSWORD=hunter2", "WARREN_WEBHOOK_SECRET=hunter2", "WARREN_DATABASE_URL=hunter2",
		"WARREN_DIRECT_DATABASE_URL=hunter2", "WARREN_ADMIN_PASSWORD=hunter2", "WARREN_ADMIN_PASSWORD_FILE=hunter2", "MINE=kept",
		"work", "jobs", "--exec", `env; [ "$WARREN_MESSAGE_DELIVERY_COUNT" = 2 ]`).start()
	w.awaitCounts(api.Counts{})
	seen := p.signal(syscall.SIGTERM).exits(0)
	if strings.Contains(p.all(), "hunter2") || strings.Contains(p.all(), token) {
		t.Error("the command was given a secret")
	}
	for _, entry := range []string{"MINE=kept", "WARREN_URL=" + w.node.URL(), "WARREN_MESSAGE_LAST_ERROR=exit status 1"} {
		if !strings.Contains(seen, entry+"\n") {
			t.Errorf("the command lacked %s", entry)
		}
	}
}

func TestWorkRunsCommandsAtOnceAndOutlastsItsNode(t *testing.T) {
	w := newWorkshop(t, api.DeclareQueueRequest{})
	w.sendPayloads("a", "b", "c")
	p := w.exec(untilProceed, "--concurrency=2")
	p.says("started\nstarted\n")
	w.awaitCounts(api.Counts{Ready: 1, Unacked: 2})

	w.must(w.node.Shutdown(t.Context()))
	w.exec("true").failsWith(4, "cannot reach")
	w.proceed()
	p.says("trying again")
	servertest.StartOn(t, w.database, func(c *server.Config) { c.Listen = strings.TrimPrefix(w.node.URL(), "http://") })
	w.awaitCounts(api.Counts{})
	if got := p.signal(syscall.SIGTERM).exits(0); got != strings.Repeat("started\n", 3) {
		t.Errorf("three messages printed %q", got)
	}
}

func TestWorkKeepsTheLeaseAlive(t *testing.T) {
	w := newWorkshop(t, api.DeclareQueueRequest{LeaseMs: new(int64(1500)), MaxDeliveries: new(1)})
	w.sendPayloads("x")
	w.exec("sleep 3")
	w.awaitCounts(api.Counts{})
}

func TestASignalLetsRunningWorkFinish(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorkshop(t, api.DeclareQueueRequest{})
			w.sendPayloads("a", "b")
			p := w.prepare("work", "jobs", "--exec", untilProceed)
			p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			p.start().says("started")
			w.must(syscall.Kill(-p.cmd.Process.Pid, signal)) // to the whole group, as a terminal sends it
			p.says("stopping")
			w.proceed()
			p.exits(0)
			w.awaitCounts(api.Counts{Ready: 1})
			w.wantUntouched(1)
		})
	}
}
