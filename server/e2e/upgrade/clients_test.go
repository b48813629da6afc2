//go:build compat

package upgrade

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

// todaysNode starts one, and returns the variables by which a client finds it.
func todaysNode(t *testing.T) []string {
	node := cluster.StartNodes(t, 1, storagetest.URL(t))[0]
	token := cluster.Admin(t, node.URL()).Post("/v1/users/admin/tokens", nil).Want(201).Text("token")
	return []string{"WARREN_URL=" + node.URL(), "WARREN_TOKEN=" + token}
}

func TestTheReleasedCommandLineWorks(t *testing.T) {
	t.Parallel()
	environment := append(todaysNode(t), "PATH="+*release+":/usr/bin:/bin")
	for _, step := range []struct{ command, shows string }{
		{`warren whoami`, "admin"},
		{`warren queue add jobs --max-deliveries 1 --retry-backoff 1s`, "jobs"},
		{`warren queue update jobs --max-length 100 --json`, `"max_deliveries":1`},
		{`warren exchange add orders --type topic`, "orders"},
		{`warren binding add orders jobs 'order.*'`, "jobs"},
		{`warren exchange route orders order.paid`, "jobs"},
		{`warren publish --exchange orders order.paid '{"id": 7}' --header region=eu --json`, `"queue_count":1`},
		{`printf 'a\nb\nc\nd\n' | warren publish jobs --lines && warren peek jobs`, "order.paid"},
		{`warren get jobs`, `{"id": 7}`},
		{`warren consume jobs --count 2`, "a\nb\n"},
		{`warren ack jobs --json -- "$(warren get jobs --no-ack --json | grep -oP '"delivery_tag":"\K[^"]+')"`, `"acked":1`},
		{`warren reject jobs -- "$(warren get jobs --no-ack --json | grep -oP '"delivery_tag":"\K[^"]+')" && warren peek jobs --state dead`, "delivery_limit"},
		{`warren redrive jobs --json`, `"moved":1`},
		{`warren queue list`, "jobs"},
		{`warren purge jobs --json`, `"purged":1`},
		{`warren user add billing secret && warren permission add billing --write '^orders$' && warren permission list`, "^orders$"},
		{`WARREN_TOKEN=$(warren token add billing) warren whoami`, "billing"},
		{`warren definitions export | warren definitions import - --json`, `"unchanged"`},
		{`warren queue delete jobs && warren vhost show default --json`, `"queues":0`},
		{`warren health && echo ready`, "ready"},
	} {
		command := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", step.command)
		command.Env = environment
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), step.shows) {
			t.Fatalf("%s: got %v and %q, want it to show %q", step.command, err, output, step.shows)
		}
	}
}

func TestTheReleasedGoClientWorks(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(t.Context(), released(t, "program"))
	command.Env, command.Stderr = todaysNode(t), t.Output()
	const want = `duplicate: false
duplicate: true
unroutable: true
worked on 1, delivery 1
worked on 1, delivery 2
streamed 2
streamed 3
reply: HELLO
`
	if output, err := command.Output(); err != nil || string(output) != want {
		t.Fatalf("got %v and:\n%s\nwant:\n%s", err, output, want)
	}
}
