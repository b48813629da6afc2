package cli

import (
	"testing"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

func TestSchedules(t *testing.T) {
	s := withJobs(t, "")
	const add = `schedule add yearly jobs '{"kind":  1}' --cron '30 2 1 1 *' --timezone Europe/Berlin -H region=eu --type report`
	s.ok(add).shows(`^Created the schedule "yearly". Its next tick is at \d+-01-01T01:30:00Z.$`)
	s.ok("schedule pause yearly").shows("^Paused")
	s.ok(add + " --paused=false").shows("^Replaced .* until it is resumed").remarks("only to a new schedule")
	s.reading("from a pipe").ok("schedule set hourly 'k\x1bey' -e amq.topic --every 1h --json").shows(`"every_ms":3600000`, `"payload":"from a pipe"`)
	s.ok("schedule list").shows(`^hourly no \S+ - amq.topic k\\x1bey every 1h0m0s -$`, `^yearly yes .* 30 2 1 1 \* Europe/Berlin -$`)
	s.ok("schedule show yearly").shows("^message.headers.region eu$", "^message.type report$", `^upcoming (\S+,){4}\S+$`)
	s.ok("__complete schedule run y").prints("yearly\n:4\n")

	s.ok("schedule run yearly").shows("^Published .* to 1 queue.$")
	s.ok("get jobs --raw").prints(`{"kind":  1}`)
	s.ok("schedule resume yearly --json").shows(`"paused":false`)

	exported := s.ok("definitions export").out
	s.ok("schedule delete yearly").prints("Deleted the schedule \"yearly\".\n")
	s.reading(exported).ok("definitions import -").shows(" SCHEDULES$", "^created 0 0 0 0 0 0 1$")

	s.fails(exit.Failed, "schedule run missing", `"missing"`)
	s.fails(exit.Failed, "schedule add never jobs 1 --cron '0 0 30 2 *'", "never fires")
	s.fails(exit.Usage, "schedule add a jobs 1", "either --cron or --every")
	s.fails(exit.Usage, "schedule add a jobs 1 --cron @daily --timezone ''", "names a zone")
	s.fails(exit.Usage, "schedule add a jobs 1 --every 1h --dedup-key k", "unknown flag")
	s.fails(exit.Usage, "schedule delete ..", `SCHEDULE cannot be ".."`)
}
