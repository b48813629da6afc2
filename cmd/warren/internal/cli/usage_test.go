package cli

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

func TestMistakesAreExplainedAndSendNothing(t *testing.T) {
	node := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was sent", r.Method, r.URL) }))
	defer node.Close()
	s := shell{t: t, global: []string{"--url", node.URL}}
	for line, phrase := range map[string]string{
		"publsh":                                  "did you mean warren publish?",
		"queue delte jobs":                        "did you mean warren queue delete?",
		"queue purge jobs":                        "did you mean warren purge?",
		"queue frobnicate":                        `there is no command "frobnicate"`,
		"help queue frobnicate":                   "there is no command",
		"completion tcsh":                         "there is no command",
		"queue add":                               "QUEUE is missing",
		"binding add orders":                      "DESTINATION is missing",
		"ack jobs":                                "DELIVERY_TAG is missing",
		"queue delete a b":                        "too many arguments",
		"queue list --bogus":                      "unknown flag: --bogus",
		"queue delete ..":                         `QUEUE cannot be ".."`,
		"vhost delete ''":                         `VHOST cannot be ""`,
		"token delete admin .":                    `ID cannot be "."`,
		"queue list --vhost ..":                   `cannot be ".."`,
		"purge jobs --vhost ''":                   "cannot be empty",
		"publish k v --exchange ''":               "the default exchange is amq.default",
		"binding add a b \xff":                    "KEY is not valid UTF-8",
		"queue add jobs --lease 30":               "with its unit",
		"queue add jobs --max-length 1,000":       "whole number",
		"queue update jobs":                       "nothing to change",
		"queue update jobs --clear durable":       `not "durable"`,
		"queue update j --lease 1s --clear lease": "both set and cleared",
		"binding delete orders":                   "or else --id",
		"publish k v --header region":             "NAME=VALUE",
		"publish k v --headers [1]":               "JSON object",
		"publish k v --ttl 0":                     "more than zero",
		"publish k lines.txt --lines":             "name a file with --file",
		"publish k --lines --dedup-key once":      "name one message",
		"publish k v --dedup-key ''":              "missing or empty",
		"get jobs --raw --count 2":                "--raw prints one payload",
		"get jobs --no-ack":                       "needs --json",
		"peek jobs --state lost":                  "ready, blocked, unacked, delayed, dead",
		"purge jobs --state unacked":              "ready, blocked, delayed, dead",
		"purge jobs --state ''":                   "--state is empty",
		"user add bob --password secret":          "needs --user",
		"user add bob ''":                         "not empty",
		"whoami --user a --token b":               "not both",
		"whoami --url amqp://a:b@localhost":       "URL is not valid",
		"permission add bob":                      "or else --all",
		"permission add bob --all --read x":       "or else --all",
	} {
		s.fails(exit.Usage, line, phrase)
	}
}

func TestAnAbsentNodeFailsAtOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	s := shell{t: t, global: []string{"--url", "admin:hunter2@" + listener.Addr().String()}}
	for _, line := range []string{"queue list", "publish jobs 1", "get jobs", "consume jobs", "peek jobs", "redrive jobs", "schedule run a", "schedule pause a"} {
		if said := s.exits(exit.Unreachable, line).remarks("cannot reach Warren at " + listener.Addr().String()); strings.Contains(said.errOut, "hunter2") {
			t.Errorf("the password was shown: %s", said.errOut)
		}
	}
	s.fails(exit.Failed, "health", "cannot reach")
}

func TestVersion(t *testing.T) {
	s := shell{t: t}
	s.ok("version").shows(`^warren v1\.2\.3 \(schema \d+, go`)
	if got := parsed[struct{ Version string }](s.ok("version --json")); got.Version != "v1.2.3" {
		t.Errorf("got %+v", got)
	}
}

var invocation = regexp.MustCompile(`(?:^\s*|\| |\$\()warren ((?:'[^']*'|[^|<>)#'])+)`)

// checkInvocations parses each use of warren in the text, without running it.
func checkInvocations(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		for _, match := range invocation.FindAllStringSubmatch(line, -1) {
			cmd, args, err := newRoot("", io.Discard).Find(split(match[1]))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil {
				t.Errorf("warren %s: %v", match[1], err)
			}
		}
	}
}

func TestEveryCommandHasExamplesThatParseAndAPlaceInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/reference/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	checkInvocations(t, string(page))
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Name() == "completion" {
			return // cobra's own
		}
		if !cmd.HasSubCommands() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		if mention := strings.ReplaceAll(cmd.CommandPath(), " ", ` (\S+\|)?`); !regexp.MustCompile("`" + mention).Match(page) {
			t.Errorf("docs/reference/cli.md lacks %s", cmd.CommandPath())
		}
		checkInvocations(t, cmd.Example)
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRoot("", io.Discard))
}

func TestCompletion(t *testing.T) {
	s := newShell(t)
	for _, line := range []string{"queue add jobs", "queue add 'job$(x)'", "queue add mail", "vhost add staging"} {
		s.ok(line)
	}
	s.ok("__complete get j").prints("jobs\n:4\n")
	s.ok("__complete get jobs ''").prints(":4\n")
	s.ok("__complete binding add amq.f").prints("amq.fanout\n:4\n")
	s.ok("__complete queue list --vhost s").prints("staging\n:4\n")
	s.ok("completion bash").shows("__complete")
}
