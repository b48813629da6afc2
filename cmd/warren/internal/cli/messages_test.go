package cli

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

func utf16LE(text string) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
	return string(encoded)
}

func withJobs(t *testing.T, settings string) shell {
	t.Helper()
	s := newShell(t)
	s.ok("queue add jobs " + settings)
	return s
}

// await repeats a command until it prints the phrase.
func (s shell) await(line, phrase string) outcome {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if o := s.ok(line); strings.Contains(o.out, phrase) {
			return o
		} else if time.Now().After(deadline) {
			s.t.Fatalf("warren %s: printed no %q in\n%s", line, phrase, o.out)
		}
	}
}

func TestPayloadFormats(t *testing.T) {
	s := withJobs(t, "")
	const object = `{"html": "<é>", "n": 1.10}`
	for _, tc := range []struct{ input, flags, form, stored string }{
		{object + "\n", "", `"payload":{`, object},
		{"\uFEFF" + object + "\r\n", "", `"payload":{`, object},
		{utf16LE(object + "\r\n"), "", `"payload":{`, object},
		{"[1, 2]", "", `"payload":[1,2]`, "[1, 2]"},
		{"[INFO] started\n", "", `"payload":"`, "[INFO] started\n"},
		{"007", "", `"payload":"007"`, "007"},
		{"42", "--format json", `"payload":42`, "42"},
		{"{not JSON", "--format text", `"payload":"`, "{not JSON"},
		{utf16LE("é"), "--format text", `"payload":"é"`, "é"},
		{object + "\n", "--format bytes", `"payload_base64":`, object + "\n"},
		{"\xff\xfe\x90\x00\xd8", "", `"payload_base64":`, "\xff\xfe\x90\x00\xd8"},
		{"\xef\xbb\xbf\xff", "", `"payload_base64":`, "\xef\xbb\xbf\xff"},
		{"", "", `"payload":""`, ""},
	} {
		s.ok("publish jobs --file " + s.file(tc.input) + " " + tc.flags).shows("^Published .* to 1 queue.$")
		if peeked := s.ok("peek jobs --json").out; !strings.Contains(peeked, tc.form) {
			t.Errorf("%q was sent as %s, want %s", tc.input, peeked, tc.form)
		}
		s.ok("get jobs --raw").prints(tc.stored)
	}
	s.fails(exit.Failed, "publish jobs {resize:42}", "not valid JSON at line 1, column 2: invalid character 'r'")
	s.reading("{\n  \"a\": 1,\n}\n").fails(exit.Failed, "publish jobs", "at line 2, column 9: a comma comes before")
	s.reading("{\"a\": \"caf\xe9\"}").fails(exit.Failed, "publish jobs", "not UTF-8")
	s.fails(exit.Failed, "publish jobs --file "+s.namedFile("job.JSON", "// exported today\n"+object), "not valid JSON")
	s.fails(exit.Usage, "publish jobs", "standard input is empty")
	s.fails(exit.NoMessage, "get jobs", `no message is ready in "jobs"`)
}

func TestPublishFlags(t *testing.T) {
	s := withJobs(t, "")
	s.ok("binding add amq.direct jobs key")
	line := `publish -e amq.direct key hi -H a=1 --headers '{"b":12345678901234567890}' --priority 2 --ttl 1h --transient --message-id m --type t
		--content-type text/plain --content-encoding identity --correlation-id c --reply-to r --app-id app --dedup-key once --dedup-window 1h`
	s.ok(line).prints("Published m to 1 queue.\n")
	s.ok(line).shows("^Already published as m")
	s.ok("get jobs --all --json").shows(`\A.*\n\z`, `"headers":\{"a":"1","b":12345678901234567890\}`, `"priority":2`, `"ttl_ms":3600000`, `"persistent":false`, `"type":"t"`,
		`"content_type":"text/plain"`, `"content_encoding":"identity"`, `"correlation_id":"c"`, `"reply_to":"r"`, `"app_id":"app"`)

	s.ok("publish jobs later --delay 1h")
	s.ok("peek jobs --state delayed").shows(" later ")
	s.exits(exit.Failed, "publish jbos hi")
	s.ok("publish jbos hi --mandatory=false").shows("^Discarded")
	s.ok("publish gone late --correlation-id 1").shows("^Discarded")
	s.exits(exit.Failed, "publish gone late --correlation-id 1 --mandatory")
	s.exits(exit.Failed, "publish --exchange amq.direct unbound hi")
}

func TestLines(t *testing.T) {
	s := withJobs(t, "")
	const lines = "{\"a\": \"é\"}\n{}\n[1]\n"
	for _, input := range []string{
		lines, strings.TrimSuffix(lines, "\n"), "\uFEFF" + lines, "\n" + strings.ReplaceAll(lines, "\n", "\n \n"),
		strings.ReplaceAll(lines, "\n", "\r"), utf16LE(strings.ReplaceAll(lines, "\n", "\r\n")),
	} {
		s.reading(input).ok("publish jobs --lines").prints("Published 3 messages.\n")
		s.ok("get jobs --all").prints(lines)
	}

	var many strings.Builder
	for i := range 1200 {
		fmt.Fprintln(&many, i)
	}
	fmt.Fprintln(&many, strings.Repeat("long", 1<<19))
	s.ok("publish jobs --lines --json --file " + s.file(many.String())).prints("{\"published\":1201,\"unrouted\":0}\n")
	if got := s.ok("consume jobs --count 1201").out; got != many.String() {
		t.Errorf("got %d other bytes", len(got))
	}

	const faulty = " one \r\n\r\ntwo\r\n{\"cut\": \r\nthree\r\n"
	s.fails(exit.Failed, "publish jobs --lines --file "+s.file(faulty), "no message confirmed: line 4 is not valid JSON at column 9: it ends too soon")
	s.reading(faulty).fails(exit.Failed, "publish jobs --lines", "stopped after line 3, with 2 messages confirmed: line 4")
	s.ok("get jobs --all").prints(" one \ntwo\n")
	s.fails(exit.Failed, "publish jobs --lines --file "+s.file("// exported today\n"+lines), "line 2: some lines are JSON and some are not")
	s.reading("caf\xe9\n").fails(exit.Failed, "publish jobs --lines", "line 1: it is not UTF-8")
	s.reading("a\x00b\n").fails(exit.Failed, "publish jobs --lines", "line 1: byte 2 is a NUL")
	s.reading("\xff\xfe\x00\x00a\x00\x00\x00").fails(exit.Failed, "publish jobs --lines", "save it as UTF-8")
	s.reading("[\n  {},\n  {}\n]\n").fails(exit.Failed, "publish jobs --lines", "line 1 begins a JSON array")
	s.reading("[{},{}]\n").ok("publish jobs --lines").remarks("became one message")
	s.reading("a\nb\n").ok("publish nowhere --lines --mandatory=false").remarks("2 messages reached no queue")
}

// brokenPipe takes a number of writes and fails the rest.
type brokenPipe struct{ writes int }

func (p *brokenPipe) Write(data []byte) (int, error) {
	if p.writes--; p.writes < 0 {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestGetTakesOnlyWhatItPrints(t *testing.T) {
	s := withJobs(t, "--max-deliveries 1")
	s.ok("publish jobs '{\n\"a\": 1\n}'")
	s.reading("b\nc\nd\ne\n").ok("publish jobs --lines")
	s.ok("get jobs").prints("{\"a\":1}\n")

	broken := s
	broken.out = &brokenPipe{writes: 1}
	broken.fails(exit.Failed, "get jobs --count 3", "short write")
	s.ok("consume jobs --count 2").prints("c\nd\n")
	s.ok("get jobs --count 5 --wait 1h").prints("e\n")
	s.exits(exit.NoMessage, "get jobs --wait 10ms")
	s.fails(exit.Failed, "get missing --wait 1h", "missing")
}

func TestSettlingAndDeadLetters(t *testing.T) {
	s := withJobs(t, "--max-deliveries 1")
	s.reading("a\nb\nc\n").ok("publish jobs --lines")
	take := func() string {
		return " -- " + parsed[api.Delivery](s.ok("get jobs --no-ack --json --lease 1h")).DeliveryTag
	}
	done := take()
	s.ok("ack jobs" + done).prints("Acked 1 message.\n")
	s.exits(exit.Failed, "ack jobs"+done)
	s.ok("reject jobs --reason 'bad \x1b[2J'" + take()).prints("Rejected 1 message.\n")
	s.ok("reject jobs" + take())

	s.await("peek jobs --state dead --json", `"payload":"c"`)
	s.ok("peek jobs --state dead --count 1").shows(`jobs 1 b delivery_limit: bad \\x1b\[2J\n\z`).remarks("There are more")
	dead := parsed[[]api.Message](s.ok("peek jobs --state dead --json"))
	s.ok("redrive jobs --id=" + dead[1].MessageID).prints("Moved 1 message.\n")
	s.ok("peek jobs").shows(`\AID.*\n.* c .*\n\z`)
	s.ok("purge jobs").prints("Purged 1 message.\n")
	s.ok("purge jobs --state dead --json").prints("{\"purged\":1}\n")

	s.ok("queue add source --dead-letter-exchange amq.default --dead-letter-routing-key jobs")
	s.ok("publish source x")
	s.ok("reject source --requeue=false -- " + parsed[api.Delivery](s.ok("get source --no-ack --json")).DeliveryTag)
	s.await("peek jobs", "rejected in source")
	s.ok("queue delete source")
	s.exits(exit.Failed, "redrive jobs --state ready").prints("Moved 0 messages.\n").remarks("1 message stayed")
}

func TestConsumersAndChannels(t *testing.T) {
	s := withJobs(t, "")
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.exits(exit.Failed, "consume jobs --exclusive --prefetch 7").prints("a\nb\n").remarks("unsubscribed")
	}()
	s.await("consumer list", "jobs").shows(`jobs .*7 0 yes yes .* 127\.0\.0\.1 \S+`)
	s.reading("a\nb\n").ok("publish jobs --lines")
	s.await("queue list --json", `"delivered_total":2`)
	s.await("consumer list --json", `"unacked":0`)
	s.ok("consumer delete " + parsed[[]api.Consumer](s.ok("consumer list --json"))[0].ConsumerTag).shows("^Deleted")
	<-ended

	response, err := http.Post(s.global[1]+"/v1/vhosts/default/channels", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	id := parsed[[]api.Channel](s.ok("channel list --json"))[0].ID
	s.ok("channel list").shows("^" + id)
	s.ok("channel delete -- " + id).shows("^Deleted")
	s.ok("channel delete -- " + id).shows("nothing was deleted")
}

func TestWhatWouldLoseMessagesMustBeAskedFor(t *testing.T) {
	s := withJobs(t, "--max-length 3")
	s.fails(exit.Failed, "publish jbos 1", `There is no queue "jbos"`)
	s.ok("publish jbos 1 --mandatory=false").shows("^Discarded")
	s.fails(exit.Failed, "publish jobs --lines --file "+s.file("1\n2\n3\n4\n5\n6\n"), "stopped after line 3, with 3 messages confirmed")

	s.fails(exit.Failed, "queue update jobs --max-length 1 --overflow drop-head", "would discard 2 messages")
	s.ok("queue update jobs --max-length 1 --overflow drop-head --force")
	s.ok("reject jobs --park -- " + parsed[api.Delivery](s.ok("get jobs --no-ack --json")).DeliveryTag)
	s.ok("peek jobs --state dead").shows(" 3 rejected$")
}
