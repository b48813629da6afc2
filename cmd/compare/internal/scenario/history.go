package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	noHistory, withHistory, longHistory = "No history", "History", "History, a long run"

	findDelayed, findParked, findDone, findAny = "Finding a delayed one", "Finding a parked one", "Finding a done one", "Finding with `state=any`"
	amongFew, amongMillion                     = "Among 100, p50, ms", "Among a million, p50, ms"
)

var history = Scenario{
	Section: report.Section{
		Name: "history", Title: "History",
		Summary: "Batches of 100 with and without `retain_ms`. It is as long as the warm-up, so that history is being erased while the clock runs. " +
			"In the long run it is a twelfth of the run. Rates are multiples of the rate without history, and sizes are of all tables and indexes. " +
			"Each search is for a random `message_id`, in a queue that holds 100 or a million messages in each of the three states.",
		Baselines: ratesAgainst([]string{noHistory, withHistory, longHistory}),
		Goals: []report.Goal{
			{Text: "A short run with history, against one without", Figure: key(withHistory, rate), Over: key(noHistory, rate), AtLeast: 0.7},
			{Text: "A long run with history, against a short one without", Figure: key(longHistory, rate), Over: key(noHistory, rate), AtLeast: 0.7},
			{Text: "Peak size with history in the last third, against the middle", Figure: key(longHistory, lastPeak), Over: key(longHistory, middlePeak), AtMost: 1.25},
			{Text: "Finding an id among a million delayed, ms", Figure: key(findDelayed, amongMillion), AtMost: 10},
			{Text: "Finding an id among a million parked, ms", Figure: key(findParked, amongMillion), AtMost: 10},
			{Text: "Finding an id among a million done, ms", Figure: key(findDone, amongMillion), AtMost: 10},
			{Text: "Finding an id among all three million, ms", Figure: key(findAny, amongMillion), AtMost: 10},
		},
	},
	run: func(ctx context.Context, s *session) error {
		list := entries(s.timed(bench.Batched()), warren.named(noHistory), warren.named(withHistory))
		list[1].workload.Retain = max(time.Second, s.Warmup)
		if err := s.race(ctx, list, nil); err != nil {
			return err
		}
		long := bench.Batched()
		long.Retain = max(time.Second, s.Soak/12)
		if err := s.withNode(ctx, func(node *peer.Node) error { return s.runSoak(ctx, node, longHistory, long) }); err != nil {
			return err
		}
		return s.lab.With(func(site *peer.Site) error { return s.runFinds(ctx, site) })
	},
}

// storedStates are those that have an index of ids. The id of each message is its state and a number.
var storedStates = []string{"delayed", "dead", "done"}

func (s *session) runFinds(ctx context.Context, site *peer.Site) error {
	w := bench.Batched()
	w.Retain = 24 * time.Hour
	counts := map[string]int64{amongFew: 100, amongMillion: int64(s.shrunk(1_000_000))}
	var both []crowdedQueue
	for _, name := range []string{amongFew, amongMillion} {
		q, err := newCrowdedQueue(ctx, site, name, w)
		if err == nil {
			err = q.fillStoredStates(ctx, counts[name], w.Size)
		}
		if err != nil {
			return err
		}
		both = append(both, q)
	}
	for range s.Rounds {
		for i, subject := range []string{findDelayed, findParked, findDone, findAny} {
			for _, q := range both {
				times, err := timeCalls(max(len(storedStates), s.shrunk(200)), func(call int) error {
					if subject == findAny {
						return q.find(ctx, "any", storedStates[call%len(storedStates)], rand.Int64N(counts[q.name]))
					}
					return q.find(ctx, storedStates[i], storedStates[i], rand.Int64N(counts[q.name]))
				})
				if err != nil {
					return fmt.Errorf("%s: %w", subject, err)
				}
				s.add(subject, q.name, times.P50)
			}
		}
	}
	return nil
}

func (q crowdedQueue) fillStoredStates(ctx context.Context, count int64, size int) error {
	for _, settled := range []struct{ state, verb string }{{"dead", "reject"}, {"done", "ack"}} {
		if err := q.fill(ctx, count, size, filler{MessageID: settled.state}); err != nil {
			return err
		}
		if err := q.settleAll(ctx, settled.verb); err != nil {
			return err
		}
	}
	if err := q.fill(ctx, count, size, filler{MessageID: "delayed", DelayMs: (24 * time.Hour).Milliseconds()}); err != nil {
		return err
	}
	return q.node.Tidy(ctx)
}

// find requires that one request gives the message, in its state, and leaves nothing more to search.
func (q crowdedQueue) find(ctx context.Context, searched, state string, number int64) error {
	var page struct {
		Items []struct {
			ID    string `json:"message_id"`
			State string `json:"state"`
		} `json:"items"`
		NextCursor string `json:"next_cursor"`
	}
	id := fmt.Sprint(state, number)
	err := q.node.Call(ctx, http.MethodGet, q.QueuePath(0)+"/messages?state="+searched+"&message_id="+id, nil, &page)
	if err == nil && (len(page.Items) != 1 || page.Items[0].ID != id || page.Items[0].State != state || page.NextCursor != "") {
		return fmt.Errorf("a search for %s gave %+v", id, page)
	}
	return err
}
