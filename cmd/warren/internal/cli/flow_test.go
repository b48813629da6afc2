package cli

import (
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

func TestOrderingKeysAndFlow(t *testing.T) {
	s := newShell(t)
	s.fails(exit.Usage, "queue add jobs --rate-limit 100", "--rate-per")
	s.ok("queue add jobs --max-unacked 9 --max-unacked-per-key 2 --rate-limit 100 --rate-per 1s")
	s.ok("queue show jobs").shows("^max_unacked 9$", "^max_unacked_per_key 2$", "^rate_limit.messages 100$", "^rate_limit.per_ms 1000$", "^rate_limit.burst 10$")
	queue := parsed[api.Queue](s.ok("queue update jobs --clear rate-limit,max-unacked --max-unacked-per-key 1 --json"))
	if queue.RateLimit != nil || queue.MaxUnacked != nil || queue.MaxUnackedPerKey != 1 {
		t.Errorf("got %+v", queue)
	}

	s.ok("publish jobs first --ordering-key 'a\x1bb'")
	s.ok("publish jobs second --ordering-key 'a\x1bb' --deliver-at 2001-01-01T00:00:00+02:00")
	s.fails(exit.Usage, "publish jobs 1 --deliver-at 2030-01-01T00:00:00", "offset")
	s.fails(exit.Usage, "publish jobs 1 --deliver-at 2001-01-01T00:00:00Z --delay 0s", "cannot be combined")
	s.fails(exit.Usage, "publish jobs 1 --ordering-key ''", "empty")
	s.ok("queue keys jobs").shows(`\AORDERING KEY LENGTH BLOCKED\na\\x1bb 2 1\n\z`)
	s.ok("peek jobs --state blocked").shows("second")

	s.ok("queue pause jobs").prints("Paused the queue \"jobs\".\n")
	s.ok("queue list").shows(`^jobs 1 0 0 0 0 \d+s 1 paused 0$`)
	s.ok("queue resume jobs").prints("Resumed the queue \"jobs\".\n")
	first := parsed[api.Delivery](s.ok("get jobs --no-ack --json"))
	s.ok("release jobs --delay 1h -- " + first.DeliveryTag).prints("Released 1 message.\n")
	s.ok("queue show jobs").shows("^counts.delayed 1$", "^counts.blocked 1$", "^counts.ready 0$")
	s.ok("purge jobs").prints("Purged 2 messages.\n")
}
