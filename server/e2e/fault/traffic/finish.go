//go:build fault || compat

package traffic

import (
	"math"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// drainPatience outlasts a lease, and the 15 s for which a dead node's consumers keep their messages.
const drainPatience = 30 * time.Second

// countRows looks at the tables themselves, since the API could hide a message that it has stranded.
const countRows = `SELECT json_build_object(
	'warren.ready', (SELECT count(*) FROM warren.ready),
	'warren.blocked', (SELECT count(*) FROM warren.blocked),
	'warren.lines', (SELECT count(*) FROM warren.lines),
	'warren.leased', (SELECT count(*) FROM warren.leased),
	'warren.delayed', (SELECT count(*) FROM warren.delayed),
	'warren.dead', (SELECT count(*) FROM warren.dead),
	'warren.dead_letters', (SELECT count(*) FROM warren.dead_letters),
	'warren.bodies', (SELECT count(*) FROM warren.bodies),
	'warren.outbox', (SELECT count(*) FROM warren.outbox))`

// Finish stops the producers and the schedules, lets the consumers take all that they can get, and returns the history.
func (tr *Traffic) Finish() history.History {
	tr.t.Helper()
	apitest.Eventually(tr.t, "a publish from SQL", tr.committedInSQL.Load)
	calm := time.Now()
	tr.stopProducers()
	tr.endSchedules(calm)
	leftovers := tr.awaitDrained()
	tr.stopConsumers()
	var queues api.QueueList
	tr.admin.Get("queues").Want(200).Decode(&queues)
	totals := map[string]history.Totals{}
	for _, queue := range queues.Items {
		totals[queue.Name] = totalsOf(queue)
		for state, count := range map[string]int64{
			"ready": queue.Counts.Ready, "blocked": queue.Counts.Blocked, "unacked": queue.Counts.Unacked, "delayed": queue.Counts.Delayed, "dead": queue.Counts.Dead,
		} {
			leftovers["the "+state+" count of "+queue.Name] = count
		}
	}
	return tr.recorder.Finish(leftovers, totals, tr.schedules)
}

func totalsOf(queue api.Queue) history.Totals {
	counts, discarded := queue.Counts, queue.DiscardedTotal
	return history.Totals{
		Published: queue.PublishedTotal, Acked: queue.AckedTotal, DeadLettered: queue.DeadLetteredTotal, Moved: discarded.Moved,
		Stored:    counts.Ready + counts.Blocked + counts.Unacked + counts.Delayed + counts.Dead,
		Discarded: discarded.Rejected + discarded.Expired + discarded.Maxlen + discarded.Purged + discarded.Deleted,
	}
}

// awaitDrained returns the rows in each table, once there are none or their number has stopped falling.
func (tr *Traffic) awaitDrained() map[string]int64 {
	tr.t.Helper()
	fewest, lastProgress := int64(math.MaxInt64), time.Now()
	for {
		var rows map[string]int64
		err := tr.database.QueryRow(tr.t.Context(), countRows).Scan(&rows)
		var total int64
		for _, count := range rows {
			total += count
		}
		if err == nil && total < fewest {
			fewest, lastProgress = total, time.Now()
		}
		if fewest == 0 || time.Since(lastProgress) > drainPatience {
			if err != nil {
				tr.t.Fatal(err)
			}
			return rows
		}
		time.Sleep(200 * time.Millisecond)
	}
}
