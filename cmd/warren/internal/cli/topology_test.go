package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

func TestQueues(t *testing.T) {
	s := newShell(t)
	s.ok(`queue add 'a/b %' --durable=false --auto-delete --single-active-consumer --max-priority 010 --lease 1m --expires 7d --message-ttl 90s
		--max-length 5 --max-bytes 1KiB --overflow reject-publish --max-deliveries 3 --retry-backoff 1s --retry-multiplier 1.5 --retry-max 1h
		--dead-letter-exchange dlx --dead-letter-routing-key ''`).prints("Created the queue \"a/b %\".\n")
	s.ok("queue show 'a/b %'").shows(`\Aname a/b %$`, "^durable false", "^auto_delete true", "^single_active_consumer true", "^max_priority 10$",
		"^lease_ms 60000$", "^expires_ms 604800000$", "^message_ttl_ms 90000$", "^max_length 5$", "^max_bytes 1024$", "^overflow reject-publish",
		"^max_deliveries 3$", "^retry_backoff.initial_ms 1000$", "^retry_backoff.multiplier 1.5$", "^retry_backoff.max_ms 3600000$",
		"^dead_letter_exchange dlx$", "^dead_letter_routing_key -$", "^counts.ready 0$")

	queue := parsed[api.Queue](s.ok("queue update 'a/b %' --retry-multiplier 3 --clear max-length,retry-max --json"))
	if queue.MaxLength != nil || *queue.MaxBytes != 1024 || *queue.RetryBackoff != (api.RetryBackoff{InitialMs: 1000, Multiplier: 3}) {
		t.Errorf("got %+v", queue)
	}
	if queue = parsed[api.Queue](s.ok("queue update 'a/b %' --clear retry-backoff --json")); queue.RetryBackoff != nil {
		t.Errorf("the backoff is still %+v", queue.RetryBackoff)
	}

	s.ok("queue add jobs")
	s.ok("queue add jobs --max-length 9").prints("The queue \"jobs\" already exists.\n").remarks("keeps its own max_length")
	s.fails(exit.Failed, "queue add jobs --durable=false", "durable")
	s.ok("publish jobs 1")
	s.ok("--json=false queue list --prefix j").shows(`\ANAME READY UNACKED DELAYED DEAD CONSUMERS OLDEST BLOCKED HELD BY DONE\njobs 1 0 0 0 0 \d+s 0 - 0\n\z`)
	s.fails(exit.Failed, "queue delete jobs --if-empty", "jobs")
	s.ok("queue delete jobs").prints("Deleted the queue \"jobs\".\n")
	s.ok("queue delete jobs").prints("There is no queue \"jobs\"; nothing was deleted.\n")
	s.ok("--json queue list --prefix j").prints("[]\n")
	s.fails(exit.Failed, "queue show jobs", "jobs")
}

func TestExchangesAndBindings(t *testing.T) {
	s := newShell(t)
	for _, line := range []string{"queue add eu", "queue add paid", "exchange add orders --type topic --alternate-exchange spare", "binding add orders paid *.paid",
		"binding add orders amq.match # --to-exchange", `binding add amq.match eu --argument region=eu --arguments '{"size":2}'`} {
		s.ok(line).shows("^Created")
	}
	s.ok("binding add orders paid *.paid").shows("already exists")
	s.ok("exchange list").shows("^orders topic yes no no spare$", "^amq.fanout fanout")
	s.ok("exchange update orders --alternate-exchange other").prints("Updated the exchange \"orders\".\n")
	s.ok("exchange show orders").shows("^type topic$", "^alternate_exchange other$")
	s.ok("exchange update orders --clear alternate-exchange")
	s.ok("exchange list").shows("^orders topic yes no no -$")
	s.fails(exit.Usage, "exchange update orders", "nothing to change")
	s.ok("binding list --source amq.match").shows(`\ASOURCE.*\namq.match eu queue - \S+ \{.*"region":"eu".*\}\n\z`)
	s.ok(`exchange route orders order.paid -H region=eu --headers '{"size":2}'`).prints("eu\npaid\n")
	s.ok("exchange route orders order.sent -H region=eu -H size=2").prints("").remarks("no queue")

	s.ok("binding delete amq.match eu --argument region=eu").shows("nothing was deleted")
	s.ok(`binding delete amq.match eu --arguments '{"size": 2, "region": "eu"}'`).shows("^Deleted")
	s.ok("binding delete orders paid").shows("nothing was deleted")
	s.ok("binding delete --json --id=" + parsed[[]api.Binding](s.ok("binding list --destination paid --json"))[0].ID).prints("{\"deleted\":true}\n")
	s.ok("binding list").shows(`\ASOURCE.*\norders amq.match exchange #.*\n\z`)
	s.fails(exit.Failed, "exchange delete orders --if-unused", "orders")
	s.ok("exchange delete orders").shows("^Deleted")
}

func TestVhosts(t *testing.T) {
	s := newShell(t)
	s.ok("vhost add /").shows("^Created")
	s.ok("--vhost / queue add jobs")
	s.ok("vhost list").shows("^/ 2", "^default 2")
	s.ok("vhost show /").shows("^queues 1$")
	s.ok("vhost show default").shows("^queues 0$")
	s.ok("vhost delete /").shows("^Deleted")
	s.fails(exit.Failed, "--vhost / queue list", `"/"`)
}

func TestDefinitionsUpdate(t *testing.T) {
	s := newShell(t)
	s.ok("queue add jobs --max-length 5 --overflow drop-head")
	s.ok("publish jobs 1")
	s.ok("publish jobs 2")
	importing := "definitions import " + s.file(`{"queues":[{"name":"jobs","arguments":{"x-max-length":1}}]}`)
	s.ok(importing).shows("^differing 0 0 0 0 1 0 0$", "^unchanged 1 0 0 0 0 0 0$").remarks("max_length is 5 here and 1 in the file")
	s.fails(exit.Usage, importing+" --force", "--update")
	s.fails(exit.Failed, importing+" --update", "discards 1 of its messages")
	s.ok(importing + " --update --force --dry-run").shows("max_length from 5 to 1$")
	s.ok("queue show jobs").shows("^counts.ready 2$")
	s.ok(importing + " --update --force").shows("^updated 0 0 0 0 1 0 0$")
	s.ok("queue show jobs").shows("^max_length 1$", "^counts.ready 1$")
}

func TestDefinitions(t *testing.T) {
	s := newShell(t)
	const count = 1001 // more than a page
	queues := make([]string, count)
	for i := range queues {
		queues[i] = fmt.Sprintf(`{"name":"q%d","vhost":"/","durable":true}`, i)
	}
	file := s.file(utf16LE(`{"queues":[` + strings.Join(queues, ",\r\n") + "]}"))
	s.ok("definitions import --dry-run "+file).shows("q0", "^created 0 0 0 0 1001 0 0$", "nothing was changed")
	s.ok("queue list --json").prints("[]\n")
	s.ok("definitions import " + file).shows("^created 0 0 0 0 1001 0 0$")
	if listed := parsed[[]api.Queue](s.ok("queue list --json")); len(listed) != count {
		t.Errorf("%d queues are listed", len(listed))
	}

	backup := filepath.Join(t.TempDir(), "backup.json")
	s.ok("definitions export '" + backup + "'").prints("").remarks("every vhost")
	if info, err := os.Stat(backup); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
	s.fails(exit.Failed, "definitions export --vhost missing '"+backup+"'", "missing")
	s.ok("definitions import '"+backup+"'").shows("^created 0 0 0 0 0 0 0$", "^unchanged .* 1001 0 0$")

	s.ok("vhost add copy")
	s.reading(s.ok("definitions export --vhost default").out).ok("definitions import - --vhost copy").shows("^created 0 0 0 0 1001 0 0$")

	stream := s.reading(`{"queues":[{"name":"log","vhost":"/","durable":true,"arguments":{"x-queue-type":"stream"}}]}`)
	stream.fails(exit.Failed, "definitions import -", "--skip-unsupported imports the rest\n  ")
	s.fails(exit.Failed, "definitions import missing.json", "cannot read missing.json")
}
