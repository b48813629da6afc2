package client_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

var (
	withHistory = api.DeclareQueueRequest{RetainMs: new(int64(3_600_000))}
	ready       = api.MessageFilter{States: []api.MessageState{api.MessageStateReady}}
)

// numbers finds messages that fill published.
func (f *fixture) numbers(c *client.Client, filter api.MessageFilter) (numbers []int, handles []string) {
	f.t.Helper()
	for found, err := range c.Find(f.ctx, "jobs", filter) {
		var number int
		f.must(errors.Join(err, found.Decode(&number)))
		numbers, handles = append(numbers, number), append(handles, found.Handle)
	}
	return numbers, handles
}

func TestFind(t *testing.T) {
	f := setUp(t, withHistory)
	f.fill(150)
	f.must(f.Ack(f.ctx, "jobs", f.take(2)[0].DeliveryTag))
	all, handles := f.numbers(f.Client, api.MessageFilter{})
	if len(all) != 150 || !slices.IsSorted(all) {
		t.Fatalf("found %v", all)
	}
	for name, c := range map[string]struct {
		filter api.MessageFilter
		want   []int
	}{
		"text":       {api.MessageFilter{Contains: new("49")}, []int{49, 149}},
		"time":       {api.MessageFilter{FinishedAfter: new(time.Now().Add(-time.Minute).In(time.FixedZone("", 7200)))}, []int{0}},
		"states":     {api.MessageFilter{States: []api.MessageState{api.MessageStateUnacked, api.MessageStateDone}}, []int{0, 1}},
		"handles":    {api.MessageFilter{Handles: []string{handles[140], handles[1]}}, []int{1, 140}},
		"no states":  {api.MessageFilter{States: []api.MessageState{}}, nil},
		"no handles": {api.MessageFilter{Handles: []string{}}, nil},
	} {
		if got, _ := f.numbers(f.Client, c.filter); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %v, want %v", name, got, c.want)
		}
	}

	// The node leaves a page empty only after 100,000 messages, so the first one's items are dropped on the way.
	emptied := f.through("/messages", client.Config{}, inTurn(func(request *http.Request) (*http.Response, error) {
		response, err := deliver(request)
		f.must(err)
		var page api.MessageList
		f.must(errors.Join(json.NewDecoder(response.Body).Decode(&page), response.Body.Close()))
		return answerWith(http.StatusOK, `{"items":[],"next_cursor":"`+*page.NextCursor+`"}`)(request)
	}, deliver))
	if got, _ := f.numbers(emptied, api.MessageFilter{}); !slices.Equal(got, all[100:]) {
		t.Errorf("after an empty page, found %v", got)
	}

	var errs []error
	for _, err := range f.Find(f.ctx, "missing", ready) {
		errs = append(errs, err)
	}
	f.wantError(errors.Join(errs...), client.ErrNotFound)
}

func TestActionsAddUpTheirParts(t *testing.T) {
	f := setUp(t, withHistory)
	f.fill(1000)
	f.fill(200)
	f.take(1)
	everything := api.MessageFilter{RoutingKey: new("jobs")}
	for _, dryRun := range []bool{true, false} {
		deleted, err := f.DeleteMessages(f.ctx, "jobs", api.DeleteMessagesRequest{Filter: everything, MaxMessages: new(1100), DryRun: &dryRun})
		if deleted != (api.DeleteMessagesResult{Deleted: 1100, Skipped: 1}) || err != nil {
			t.Fatalf("dry run %t: got %+v, %v", dryRun, deleted, err)
		}
	}
	for _, nothing := range []api.MessageFilter{
		{RoutingKey: new("jobs"), Handles: []string{}},
		{RoutingKey: new("jobs"), States: []api.MessageState{}},
	} {
		_, err := f.DeleteMessages(f.ctx, "jobs", api.DeleteMessagesRequest{Filter: nothing})
		f.must(err)
	}
	_, err := f.DeleteMessages(f.ctx, "jobs", api.DeleteMessagesRequest{Filter: api.MessageFilter{Contains: new("\xff")}})
	f.wantError(err, client.ErrInvalidRequest)
	f.awaitCounts(api.Counts{Ready: 99, Unacked: 1, Done: 1100})
}

func TestAnActionThatFailsHalfwayHasItsCounts(t *testing.T) {
	f := setUp(t)
	f.fill(1000)
	f.fill(1)
	c := f.through("/delete", client.Config{RetryFor: -1}, inTurn(deliver, unavailable))
	deleted, err := c.DeleteMessages(f.ctx, "jobs", api.DeleteMessagesRequest{Filter: ready})
	if deleted.Deleted != 1000 || !errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrUnavailable) {
		t.Errorf("got %+v, %v", deleted, err)
	}
}

func TestAnActionIsRetriedOnlyIfItWasNotApplied(t *testing.T) {
	f := setUp(t, withHistory)
	f.fill(1)
	f.must(f.Ack(f.ctx, "jobs", f.take(1)[0].DeliveryTag))
	flaky := func() *client.Client {
		return f.through("/replay", client.Config{}, inTurn(unavailable, loseAnswer, deliver))
	}
	if foreseen, err := flaky().ReplayMessages(f.ctx, "jobs", api.ReplayMessagesRequest{DryRun: new(true)}); foreseen.Replayed != 1 || err != nil {
		t.Errorf("the dry run got %+v, %v", foreseen, err)
	}
	_, err := flaky().ReplayMessages(f.ctx, "jobs", api.ReplayMessagesRequest{})
	f.wantError(err, client.ErrOutcomeUnknown)
	f.awaitCounts(api.Counts{Ready: 1, Done: 1})
}
