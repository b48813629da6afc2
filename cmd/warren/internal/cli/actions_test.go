package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestEachFilterFindsAndActsAlike(t *testing.T) {
	s := withJobs(t, "--retain 1h")
	s.ok("binding add amq.fanout jobs")
	s.ok("publish key 'order 4711' -e amq.fanout --message-id m --ordering-key o --type t --correlation-id c -H url=http://a?b=c")
	s.ok("publish jobs other")
	s.ok("reject jobs --park --reason timeout -- " + parsed[api.Delivery](s.ok("get jobs --no-ack --json")).DeliveryTag)
	handle := parsed[[]api.Message](s.ok("peek jobs --state dead --json"))[0].Handle
	for filter, want := range map[string]int{
		"--message-id m": 1, "--ordering-key o": 1, "--routing-key key": 1, "--type t": 1, "--correlation-id c": 1,
		"--header url=http://a?b=c": 1, "--header url:http://a?b=c": 1, "--contains 4711": 1, "--error-contains time": 1,
		"--handle=" + handle: 1, "--state dead": 1, "--state dead --state ready": 2, "--state ready,dead": 2, "--type t --contains other": 0,
		"--published-after 1h": 2, "--published-before 1h": 0, "--published-before 2100-01-01T00:00:00+02:00": 2,
		"--outcome acked": 0, "--finished-after 1h": 0, "--finished-before 0s": 0,
	} {
		found := parsed[[]api.Message](s.ok("peek jobs --json " + filter))
		foreseen := parsed[api.DeleteMessagesResult](s.ok("message delete jobs --dry-run --json " + filter))
		if len(found) != want || foreseen.Deleted != int64(want) {
			t.Errorf("%s found %d and would delete %d, want %d", filter, len(found), foreseen.Deleted, want)
		}
	}
	s.ok("redrive jobs --error-contains refused").prints("Moved 0 messages.\n")
	s.ok("redrive jobs --error-contains timeout --dry-run").prints("Would move 1 message. Nothing was changed.\n")
	s.ok("redrive jobs --error-contains timeout --count 1 --json").prints("{\"moved\":1,\"skipped\":0}\n")
}

func TestAnEmptyOrRepeatedFilterIsRefused(t *testing.T) {
	s := withJobs(t, "")
	for _, flag := range strings.Fields(`state handle message-id ordering-key routing-key type correlation-id header contains
		error-contains published-after published-before outcome finished-after finished-before max`) {
		s.fails(exit.Usage, "message replay jobs --"+flag+" ''", "--"+flag+` cannot be ""`)
	}
	s.fails(exit.Usage, "redrive jobs --id ''", "needs a value")
	s.fails(exit.Usage, "message replay jobs ''", `DESTINATION cannot be ""`)
	s.fails(exit.Usage, "message delete jobs --header tenant=", "neither of them empty")
	s.fails(exit.Usage, "message delete jobs --header a=1 --header b=2", "only once")
	s.fails(exit.Usage, "message delete jobs --max 1", "say which messages")
	s.fails(exit.Usage, "message move jobs other", "say which messages")
	s.fails(exit.Usage, "message reschedule jobs", "either --delay or --deliver-at")
	s.fails(exit.Usage, "peek jobs --published-after 2027-01-31", "how long ago")
}

func TestActionsAndHistory(t *testing.T) {
	s := newShell(t, func(c *server.Config) { c.ActionTime = time.Nanosecond })
	s.ok("queue add jobs --retain 1h")
	s.ok("queue add small --max-length 1")
	s.ok("publish jobs later --delay 1h --message-id later")
	s.ok("message reschedule jobs --deliver-at " + time.Now().AddDate(0, 0, 2).Format(time.RFC3339)).prints("Rescheduled 1 message.\n")
	s.ok("peek jobs --state any").shows(`\AID HANDLE STATE DUE PUBLISHED .*\nlater \S+ delayed ` + time.Now().AddDate(0, 0, 2).UTC().Format("2006-"))
	s.ok("message delete jobs --message-id later").prints("Deleted 1 message.\n")
	s.ok("peek jobs --state done").shows(`\AID HANDLE STATE OUTCOME FINISHED .*\nlater \S+ done deleted `)

	s.reading("a\nb\nc\nd\n").ok("publish jobs --lines")
	s.ok("get jobs").prints("a\n")
	s.ok("get jobs --no-ack --json")
	s.ok("message move jobs small --routing-key jobs --dry-run").shows("^Would move 1 message").remarks("2 messages would be skipped")
	s.exits(exit.Failed, "message move jobs small --routing-key jobs").prints("Moved 1 message.\n").remarks("2 messages stayed")
	s.ok("get small").prints("c\n")
	s.ok("message replay jobs small --finished-after 1h").prints("Replayed 1 message.\n")
	s.ok("get small").prints("a\n")
	s.ok("message replay jobs --outcome deleted").prints("Replayed 1 message.\n")
	s.ok("peek jobs").shows(`\AID HANDLE STATE PUBLISHED .*\n.* d -\n.* later -\n\z`)

	s.ok("queue list").shows(`^jobs 2 1 .* 3$`)
	s.fails(exit.Failed, "queue update jobs --clear retain", "cut short the history of 3 messages; to go ahead add --force")
	s.ok("purge jobs --state done").prints("Purged 3 messages.\n")
	s.ok("queue update jobs --clear retain")

	s.reading(strings.Repeat("x\n", 1100)).ok("publish jobs --lines")
	s.ok("message delete jobs --contains x --max 1050 --json").prints("{\"deleted\":1050,\"skipped\":0}\n")
}

func TestOutbox(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	s := shell{t: t, global: []string{"--url", servertest.StartOn(t, database).URL()}}
	if _, err := storagetest.Connect(t, database).Exec(t.Context(),
		`SELECT warren.publish(exchange => 'amq.direct', routing_key => E'a\x1bb', payload => '{"id":7}', options => '{"mandatory":true}')`); err != nil {
		t.Fatal(err)
	}
	kept := parsed[[]api.KeptPublish](s.await("outbox list --json", "last_error"))
	s.ok("outbox list").shows(`^` + kept[0].ID + ` .* amq.direct a\\x1bb \{"id":7\} \w+`)
	s.ok("outbox discard 999999 " + kept[0].ID).prints("Discarded 1 message.\n").remarks("1 ID named nothing")
	s.ok("outbox list --json").prints("[]\n")
}
