//go:build unix

package main

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/server"
)

// withChild is a command whose child would run for ten minutes.
const withChild = `sleep 600 & echo started; wait`

// watchDescendants gives the process a pipe that all its descendants inherit. The result waits for
// the last of them to end. Unlike a signal 0, it is not misled by a zombie.
func watchDescendants(p *process) (awaitEnd func()) {
	p.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		p.t.Fatal(err)
	}
	p.cmd.ExtraFiles = []*os.File{writer}
	p.start()
	_ = writer.Close()
	return func() {
		p.t.Helper()
		defer reader.Close()
		_ = reader.SetReadDeadline(time.Now().Add(patience))
		if _, err := io.ReadAll(reader); err != nil {
			p.t.Errorf("a process was left running: %v", err)
		}
	}
}

func TestACommandGetsThePayloadByteForByte(t *testing.T) {
	w := newWorkshop(t, oneTry)
	const document = "{\"b\": 12345678901234567890,\n \"a\": \"\\u00e9\"}"
	large := strings.Repeat("\x00\xff0123456789", 200_000)
	cases := []struct {
		payload any
		want    string
	}{
		{json.RawMessage(document), document}, {"$(touch x) 'é'\r\n", "$(touch x) 'é'\r\n"}, {nil, "null"},
		{[]byte{0, 0xff, '\n'}, "\x00\xff\n"}, {"", ""}, {[]byte{}, ""}, {[]byte(large), large},
	}
	for i, c := range cases {
		w.send(client.Message{MessageID: strconv.Itoa(i), Payload: c.payload})
	}
	w.send(client.Message{MessageID: "unread", Payload: []byte(large)})
	p := w.exec(`[ $WARREN_MESSAGE_ID = unread ] || cat > $WARREN_MESSAGE_ID; echo out; echo err >&2`)
	w.awaitCounts(api.Counts{})
	for i, c := range cases {
		if got := w.read(strconv.Itoa(i)); got != c.want {
			t.Errorf("payload %d was %.50q, want %.50q", i, got, c.want)
		}
	}
	if out := p.signal(syscall.SIGTERM).exits(0); out != strings.Repeat("out\n", 8) || !strings.HasPrefix(p.errOut.String(), strings.Repeat("err\n", 8)) {
		t.Errorf("the output did not pass through:\n%s", p.all())
	}
}

func TestACommandGetsTheMessagesFieldsAndNoOthers(t *testing.T) {
	w := newWorkshop(t, api.DeclareQueueRequest{MaxDeliveries: new(1)}, withLargeHeaders)
	w.send(
		client.Message{
			MessageID: "full", OrderingKey: "customer 7", Type: "$(touch injected)", CorrelationID: "é'\"", ReplyTo: "answers", AppID: "shop",
			ContentType: "text/csv", ContentEncoding: "gzip", Priority: 3, Headers: map[string]any{"note": "a\nb\x00"},
		},
		client.Message{MessageID: "bare", Payload: "text"},
		client.Message{MessageID: "unfit", Headers: map[string]any{"long": strings.Repeat("x", 200_000)}},
	)
	w.prepare("WARREN_USER=admin", "WARREN_PASSWORD="+adminPassword, "WARREN_MESSAGE_TYPE=inherited", "WARREN_MESSAGE_OMITTED=inherited",
		"work", "jobs", "--exec", `env | grep ^WARREN_MESSAGE_ > $WARREN_MESSAGE_ID`).start()
	w.awaitCounts(api.Counts{})

	for id, want := range map[string]map[string]string{
		"full": {
			"ORDERING_KEY": "customer 7", "TYPE": "$(touch injected)", "CORRELATION_ID": "é'\"", "REPLY_TO": "answers", "APP_ID": "shop",
			"CONTENT_TYPE": "text/csv", "CONTENT_ENCODING": "gzip", "PRIORITY": "3", "HEADERS": `{"note":"a\nb\u0000"}`,
		},
		"bare":  {"CONTENT_TYPE": "text/plain; charset=utf-8", "HEADERS": "{}"},
		"unfit": {"CONTENT_TYPE": "application/json", "OMITTED": "WARREN_MESSAGE_HEADERS"},
	} {
		maps.Copy(want, map[string]string{
			"ID": id, "VHOST": "default", "QUEUE": "jobs", "EXCHANGE": "amq.default", "ROUTING_KEY": "jobs", "DELIVERY_COUNT": "1", "REDELIVERED": "false",
		})
		got := map[string]string{}
		for line := range strings.Lines(w.read(id)) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			got[strings.TrimPrefix(name, "WARREN_MESSAGE_")] = value
		}
		if _, err := time.Parse(time.RFC3339, got["PUBLISHED_AT"]); err != nil {
			t.Errorf("%s: %v", id, err)
		}
		if got["HANDLE"] == "" {
			t.Errorf("%s has no handle", id)
		}
		delete(got, "HANDLE")
		if delete(got, "PUBLISHED_AT"); !maps.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
	if !missing(filepath.Join(w.dir, "injected")) {
		t.Error("a field ran as a command")
	}
}

func TestAFailedCommandGivesItsReason(t *testing.T) {
	w := newWorkshop(t, oneTry)
	want := map[string]string{
		`echo out; echo 'no disk' >&2; exit 3`: "exit status 3: no disk",
		`exit 1`:                               "exit status 1",
		`kill -9 $$`:                           "signal: killed",
		`printf 'a\000b\377c' >&2; exit 1`:     "exit status 1: a\uFFFDb\uFFFDc",
		`yes € | head -n 50000 | tr -d '\n' >&2; echo ' the end!' >&2; exit 1`: "exit status 1: " + strings.Repeat("€", 297) + " the end!",
	}
	for script := range want {
		w.sendPayloads(script)
	}
	w.sendPayloads("./no-such-program")
	w.exec(`eval "$(cat)"`)
	got := w.reasons(int64(len(want) + 1))
	if reason := got["./no-such-program"]; !strings.HasPrefix(reason, "exit status 127: ") || !strings.Contains(reason, "no-such-program") {
		t.Errorf("a missing program gave %q", reason)
	}
	if delete(got, "./no-such-program"); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABackgroundProcessNeitherHoldsUpTheWorkerNorDies(t *testing.T) {
	w := newWorkshop(t, oneTry)
	t.Cleanup(w.proceed)
	w.sendPayloads(strings.Repeat("x", 1<<20))
	p := w.exec(`exec 3<&0; (` + untilProceed + `; echo survived >&2) &`)
	w.awaitCounts(api.Counts{})
	w.proceed()
	p.says("survived")
}

func TestATimeoutEndsTheCommandAndItsChildren(t *testing.T) {
	w := newWorkshop(t, oneTry)
	polite, stubborn := `trap 'echo tidied >&2; exit 0' TERM; `+withChild, `(trap '' TERM; sleep 600) & wait`
	w.sendPayloads(polite, stubborn)
	p := w.prepare("work", "jobs", "--exec", `eval "$(cat)"`, "--timeout=1s", "--concurrency=2")
	awaitEnd := watchDescendants(p)
	if got, want := w.reasons(2), map[string]string{polite: "timed out after 1s: tidied", stubborn: "timed out after 1s"}; !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	p.signal(syscall.SIGTERM).exits(0)
	awaitEnd()
}

func TestASecondSignalEndsCommandsAndGivesTheirMessagesBack(t *testing.T) {
	w := newWorkshop(t, oneTry)
	w.sendPayloads("a", "b", "c")
	p := w.prepare("work", "jobs", "--exec", withChild, "--concurrency=2")
	awaitEnd := watchDescendants(p)
	p.says("started\nstarted\n")
	p.signal(syscall.SIGTERM).says("stopping")
	p.signal(syscall.SIGINT).exits(130)
	awaitEnd()
	w.wantUntouched(3)
}

func TestALostLeaseEndsTheCommand(t *testing.T) {
	w := newWorkshop(t, api.DeclareQueueRequest{LeaseMs: new(int64(1000)), MaxDeliveries: new(1)})
	w.sendPayloads("x")
	p := w.prepare("work", "jobs", "--exec", withChild)
	awaitEnd := watchDescendants(p)
	p.says("started")
	p.signal(syscall.SIGSTOP)
	w.awaitCounts(api.Counts{Dead: 1})
	p.signal(syscall.SIGCONT).says("lease was lost")
	p.signal(syscall.SIGTERM).exits(0)
	awaitEnd()
}

func TestAClosedOutputStopsTheWorkerAndSpendsNoDelivery(t *testing.T) {
	w := newWorkshop(t, oneTry)
	w.sendPayloads("a", "b")

	reader, writer, err := os.Pipe()
	w.must(err)
	defer writer.Close()
	w.must(reader.Close())
	p := w.prepare("work", "jobs", "--exec=cat")
	p.cmd.Stdout = writer
	p.start().exits(141)
	w.wantUntouched(2)
}

func withLargeHeaders(c *server.Config) {
	withLogins(c)
	c.MaxHeadersBytes = 1 << 20
}
