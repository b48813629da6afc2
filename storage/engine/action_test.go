package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

func delayedEntries(n int) []rules.Entry {
	entries := make([]rules.Entry, n)
	for i := range entries {
		entries[i] = entry(fmt.Sprint(i), 1, "q")
		entries[i].DelayMs = model.MaxDelayMs
	}
	return entries
}

func (r *rig) ripenNow(queue model.QueueRef, which func(m model.Peeked) bool) {
	_, err := r.sweepAll(ctx, Selection{QueueID: queue.ID, States: []model.State{model.Delayed}}, func(found []model.Peeked) (rules.Outcome, error) {
		return r.Do(vhost, rules.Reschedule{Places: PlacesOf(slices.DeleteFunc(slices.Clone(found), func(m model.Peeked) bool { return !which(m) }))})
	})
	check(r.t, err)
}

func TestAWalkMeetsRipeningMessagesOnce(t *testing.T) {
	for _, deletes := range []bool{false, true} {
		t.Run(fmt.Sprint("deleting: ", deletes), func(t *testing.T) {
			r := newRig(t)
			queue := r.declare("q", model.QueueSettings{})
			check(t, r.publish(delayedEntries(3*partRows)...))
			met, parts := map[model.Handle]int{}, int64(0)
			done, err := r.sweepAll(ctx, Selection{QueueID: queue.ID, States: Waiting}, func(found []model.Peeked) (rules.Outcome, error) {
				// Some ripen behind the walk, some ahead of it, and some under its hands.
				parts++
				if parts < 4 {
					r.ripenNow(queue, func(m model.Peeked) bool { return m.Age%5 == parts })
				}
				if deletes {
					return r.Sweeping(vhost, rules.Delete)(found)
				}
				for _, m := range found {
					met[m.Handle]++
				}
				return rules.Outcome{Done: len(found)}, nil
			})
			if check(t, err); done != 3*partRows || !deletes && len(met) != done {
				t.Errorf("it did %d, of which %d were different", done, len(met))
			}
			r.checkBooks()
		})
	}
}

func TestAFollowerThatChangesPlaceIsNotOvertakenInAMove(t *testing.T) {
	r := newRig(t)
	queue, to := r.declare("q", model.QueueSettings{}), r.declare("to", model.QueueSettings{})
	for _, id := range []string{"1", "2", "3"} {
		e := entry(id, 2*inlineBytes, "q")
		e.Message.OrderingKey = "k"
		check(t, r.publish(e))
	}
	head, err := r.take(queue, 1)
	check(t, err)
	_, err = r.sweepAll(ctx, Selection{queue.ID, model.HeldStates, &rules.Filter{}}, func(found []model.Peeked) (rules.Outcome, error) {
		r.ack(head) // which promotes the second
		outcome, err := r.Do(vhost, rules.Move(column(found, func(m *model.Peeked) rules.Transfer { return rules.Send(*m, "to") })))
		for i, arrival := range outcome.Arrivals {
			if arrival.Err != nil {
				outcome.Missed = append(outcome.Missed, found[i].Place)
			}
		}
		return outcome, err
	})
	check(t, err)
	arrived, _, err := r.Search(ctx, Selection{to.ID, model.States, &rules.Filter{}}, model.Place{}, 10)
	if ids := column(arrived, func(m *model.Peeked) string { return m.ID }); err != nil || !slices.Equal(ids, []string{"2", "3"}) {
		t.Errorf("got %v, %v", ids, err)
	}
	r.checkBooks()
}

func TestHistoryKeepsLargeBodiesForJustAsLong(t *testing.T) {
	r := newRig(t)
	short, long := r.declare("short", model.QueueSettings{RetainMs: new(int64(1))}), r.declare("long", model.QueueSettings{RetainMs: new(int64(model.MaxDelayMs))})
	check(t, r.publish(entry("m", 2*inlineBytes, "short", "long")))
	for _, queue := range []model.QueueRef{short, long} {
		deliveries, err := r.take(queue, 1)
		check(t, err)
		r.ack(deliveries)
		r.checkBooks()
	}
	eventually(t, "one copy is forgotten", func() bool {
		check(t, r.CutHistory(ctx, short.ID))
		check(t, r.CutHistory(ctx, long.ID))
		return r.number(`SELECT count(*) FROM warren.done`) == 1
	})
	r.checkBooks()
	r.exec(r.sql, `DELETE FROM warren.queues`)
	r.reap()
	r.want(0, `SELECT (SELECT count(*) FROM warren.done) + (SELECT count(*) FROM warren.bodies) + (SELECT count(*) FROM warren.histories)`)
}

func TestAScanDoesNotGrowWithDepth(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{RetainMs: new(int64(model.MaxDelayMs))})
	with := func(id string) *strings.Replacer {
		return strings.NewReplacer("$2", "0", "$3", "0::bigint", "$4", fmt.Sprint(int64(math.MaxInt64)), "$5", "10", "$6", id, "$7", "true", "$8", "1000000")
	}
	statements := []string{with("''").Replace(scanning(model.States, false, false)), with("'none'").Replace(scanning(model.States, false, true))}
	r.exec(r.sql, `VACUUM ANALYZE`)
	r.wantFewBlocks("on empty tables", statements, queue.ID)

	check(t, r.publish(delayedEntries(10_000)...))
	r.exec(r.sql, `INSERT INTO warren.dead SELECT queue_id, position + 10000, 0, message FROM warren.delayed`)
	r.exec(r.sql, `INSERT INTO warren.done SELECT queue_id, position + 20000, now(), 0, 0, message FROM warren.delayed`)
	r.wantFewBlocks("on a deep queue", statements, queue.ID)
	r.wantFewBlocks("on a long history", []string{`SELECT finished_at` + doneSince("") + ` LIMIT 1`}, queue.ID)
}
