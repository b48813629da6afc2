package storage

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

func TestARefusedWriteLeavesNoTraceOnItsNeighbours(t *testing.T) {
	r := newRig(t)
	r.declare("small", model.QueueSettings{MaxLength: new(int64(2)), Overflow: new(model.RejectPublish)})
	keyed := func(id string) Entry {
		e := entry(id, 1, "small")
		e.Dedup = &Dedup{Key: "k", WindowMs: 60_000}
		return e
	}
	outcomes, _, err := r.Commit(ctx, 1, []*Write{
		{Entries: []Entry{keyed("refused"), entry("b", 5000, "small"), entry("c", 1, "small")}},
		{Entries: []Entry{entry("stale", 1, "small")}, Routing: RoutingVersion{LogID: -1}},
		{Entries: []Entry{keyed("first")}},
		{Entries: []Entry{keyed("second"), entry("d", 5000, "missing", "small")}},
	}, nil)
	check(t, err)
	if model.CodeOf(outcomes[0].Err) != model.TooLarge || !errors.Is(outcomes[1].Err, ErrStaleRouting) {
		t.Errorf("the refusals are %v and %v", outcomes[0].Err, outcomes[1].Err)
	}
	if got := fmt.Sprint(outcomes[2].Receipts, outcomes[3].Receipts); got != "[{first 1 false  0}] [{first 1 true  0} {d 1 false  0}]" {
		t.Errorf("the receipts are %s", got)
	}
	r.want(2, `SELECT count(*) FROM warren.ready`)
	r.checkBooks()
}

func TestALargeBodyIsStoredOnceAndGoesWithItsLastCopy(t *testing.T) {
	r := newRig(t)
	acked, purged := r.declare("acked", model.QueueSettings{}), r.declare("purged", model.QueueSettings{})
	r.declare("deleted", model.QueueSettings{})
	check(t, r.publish(entry("big", 1<<20, "acked", "purged", "deleted")))
	r.want(1<<20, `SELECT sum(length(body)) FROM warren.bodies`)

	deliveries, err := r.take(acked, 1)
	check(t, err)
	if len(deliveries[0].Body) != 1<<20 {
		t.Errorf("the body has %d bytes", len(deliveries[0].Body))
	}
	_, _, err = r.Ack(ctx, leasesOf(deliveries))
	check(t, err)
	_, err = r.Purge(ctx, purged.ID, []model.State{model.Ready})
	check(t, err)
	r.want(1, `SELECT copies FROM warren.bodies`)

	_, err = r.DeleteQueue(ctx, "default", "deleted", func(model.Queue) error { return nil })
	check(t, err)
	_, err = r.Sweep(ctx, Tombstones, time.Time{})
	check(t, err)
	r.want(0, `SELECT count(*) FROM warren.bodies`)
}

func TestAClaimStaysWithinItsRoom(t *testing.T) {
	r := newRig(t)
	queue := r.declare("q", model.QueueSettings{})
	message := entry("a", 3000, "q")
	message.Message.Headers, message.Message.LastError = []byte(`{"a":1}`), new("why")
	check(t, r.publish(message, message, message, message))
	weight := int64(message.Message.Weight())
	r.want(weight, `SELECT max((message).weight) FROM warren.ready`)

	for _, c := range []struct {
		room Room
		want int
	}{{Room{weight - 1, false}, 0}, {Room{1, true}, 1}, {Room{2 * weight, false}, 2}} {
		answers, err := r.Claim(ctx, []Ask{{QueueID: queue.ID, Takers: []Taker{{Want: 9, Stride: 9}}}}, c.room)
		check(t, err)
		if answer := answers[0]; len(answer.Served) != c.want || !answer.Cramped || answer.Drained {
			t.Errorf("with %+v it took %d, cramped %v, drained %v", c.room, len(answer.Served), answer.Cramped, answer.Drained)
		}
	}
	r.checkBooks()
}
