package e2e

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// wantFound follows a search of the queue "q" to its end, and compares the ids.
func wantFound(t *testing.T, c apitest.Client, query, want string) {
	t.Helper()
	ids, _ := walk(c, "queues/q/messages?"+query, "message_id")
	wantEqual(t, "the messages with "+query, strings.Join(ids, " "), want)
}

func TestFiltersCombineInEveryState(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs, "retain_ms": hourMs})
	for _, id := range []string{"done", "dead", "unacked", "ready", "blocked", "delayed"} {
		message := obj{"message_id": id, "payload": obj{"order": id}, "type": "order", "headers": obj{"is": id}}
		switch id {
		case "ready", "blocked":
			message["ordering_key"], message["correlation_id"] = "k", "c"
		case "delayed":
			message["delay_ms"] = hourMs
		}
		put(t, a, "q", message)
	}
	a.Ack("q", a.Take("q"))
	settle(a, "q", "reject", obj{"park": true, "reason": "card declined"}, a.Take("q")).Want(200)
	a.Take("q")

	all := b.Get("queues/q/messages?state=any")
	wantList(t, "the states", all.Each("items", "state"), all.Each("items", "message_id")...)
	third := url.QueryEscape(all.Text("items.2.published_at"))
	for query, want := range map[string]string{
		"":                                      "ready",
		"state=any&limit=2":                     "done dead unacked ready blocked delayed",
		"state=any&type=order&routing_key=q":    "done dead unacked ready blocked delayed",
		"state=any&type=other":                  "",
		"state=any&routing_key=":                "",
		"state=any&ordering_key=k":              "ready blocked",
		"state=blocked&correlation_id=c":        "blocked",
		"state=any&ordering_key=k&contains=ead": "ready",
		"state=any&contains=ead":                "dead ready",
		"state=any&header=is:delayed":           "delayed",
		"state=any&error_contains=declined":     "dead",
		"state=any&published_before=" + third:   "done dead",
		"state=any&published_after=" + third:    "ready blocked delayed",
		"outcome=acked":                         "done",
		"state=any&finished_after=" + third:     "done",
		"finished_before=" + third:              "",
	} {
		wantFound(t, b, query, want)
	}
	for _, id := range all.Each("items", "message_id") {
		wantFound(t, b, "state=any&message_id="+id, id)
	}
	for query, field := range map[string]string{
		"state=gone": "state", "header=is": "header", "contains=": "contains", "outcome=lost": "outcome",
		"published_after=2026-01-01": "published_after", "message_id=%00": "message_id", "type=": "type", "ordering_key=": "ordering_key", "correlation_id=": "correlation_id",
	} {
		b.Get("queues/q/messages?" + query).Invalid(field)
	}
}

func TestASearchSeesLargePayloadsAndHeaders(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	padding := strings.Repeat("x", 5000)
	put(t, a, "q", obj{"message_id": "large", "payload": padding + "needle", "headers": obj{"pad": padding, "n": 7}})
	put(t, a, "q", obj{"message_id": "other", "payload": padding, "headers": obj{"pad": padding, "n": 8}})
	wantFound(t, a, "contains=needle", "large")
	wantFound(t, a, "header=n:8", "other")
	a.Get("queues/q/messages?message_id=large").Has(obj{"items": []obj{{"payload": padding + "needle", "headers": obj{"pad": padding}}}})
}

func TestASearchIsBoundedByBytesAndGoesOn(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	for range 9 {
		a.Post("exchanges/amq.default/publish-raw?routing_key=q&persistent=false", make([]byte, 6<<20)).Want(200)
	}
	put(t, a, "q", obj{"message_id": "last", "payload": "needle"})
	first := a.Get("queues/q/messages?contains=needle").Has(`{"items":[]}`)
	a.Get("queues/q/messages?contains=needle&cursor=" + first.Text("next_cursor")).Has(`{"items":[{"message_id":"last"}],"next_cursor":null}`)
}

func TestAHandleFollowsOneCopyThroughItsLife(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs, "retain_ms": hourMs, "dead_letter_exchange": "missing"})
	put(t, a, "q", obj{"message_id": "m", "payload": "second", "ordering_key": "k", "delay_ms": hourMs})
	put(t, a, "q", obj{"message_id": "m", "payload": "first", "ordering_key": "k"})
	handle := a.Get("queues/q/messages?state=delayed").Text("items.0.handle")
	is := func(state string) {
		t.Helper()
		a.Await("queues/q/messages?state=any&message_id=m&contains=second", obj{"items": []obj{{"state": state, "handle": handle}}})
		act(a, "delete", obj{"dry_run": true, "filter": obj{"handles": []string{handle}, "states": []string{state}}}).
			Has(obj{map[bool]string{false: "deleted", true: "skipped"}[state == "unacked"]: 1})
	}
	act(a, "reschedule", obj{"deliver_at": time.Now().Add(50 * time.Millisecond)}).Has(`{"rescheduled":1}`)
	is("blocked")
	a.Ack("q", a.Take("q"))
	is("ready")
	held := a.Take("q")
	wantEqual(t, "the delivery's handle", *held.Handle, handle)
	is("unacked")
	settle(a, "q", "reject", obj{"delay_ms": hourMs}, held).Want(200)
	is("delayed")
	act(a, "reschedule", obj{"delay_ms": 0}).Has(`{"rescheduled":1}`)
	refuse(t, a, "q", a.Take("q"))
	is("dead")
	a.Post("queues/q/redrive", obj{"filter": obj{"handles": []string{handle}}}).Has(`{"moved":1}`)
	is("ready")
	a.Ack("q", a.Take("q"))
	is("done")
	if handles := a.Get("queues/q/messages?state=done").Each("items", "handle"); len(handles) != 2 || handles[0] == handles[1] {
		t.Fatalf("the two copies have the handles %v", handles)
	}
}
