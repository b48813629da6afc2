package engine

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

var (
	ctx   = context.Background()
	vhost = model.VhostRef{ID: 1, Name: "default"}
)

// rig is an engine with no node around it, so that no upkeep runs unless a test asks.
type rig struct {
	*Engine
	t       *testing.T
	url     string
	sql     *pgx.Conn
	catalog *catalog.Store

	// claiming is held for a take, whose claim is offered to the next step.
	claiming sync.Mutex
	offered  chan *rules.Claim
	answered chan bool
	room     Room
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, storagetest.URL(t))
}

func rigOn(t *testing.T, url string) *rig {
	db, err := pg.Open(ctx, pg.Options{URL: url})
	check(t, err)
	t.Cleanup(db.Close)
	r := &rig{Engine: New(db), t: t, url: url, catalog: catalog.New(db), offered: make(chan *rules.Claim, 1), answered: make(chan bool, 1), room: Room{Bytes: 1 << 30}}
	r.Serve(r)
	r.sql = r.connect()
	return r
}

func (r *rig) Lend(string, Loan) ([]*rules.Claim, Room) {
	select {
	case claim := <-r.offered:
		return []*rules.Claim{claim}, r.room
	default:
		return nil, r.room
	}
}

func (r *rig) HandBack(claims []*rules.Claim, committed bool, _ []int64) {
	if claims != nil {
		r.answered <- committed
	}
}

func (r *rig) claim(queue model.QueueRef, count int) (rules.Answer, error) {
	r.claiming.Lock()
	defer r.claiming.Unlock()
	claim := &rules.Claim{QueueID: queue.ID, Takers: []rules.Taker{{Want: count, Stride: count}}}
	for {
		r.offered <- claim
		err := r.Look(vhost, Look{QueueID: queue.ID})
		if committed := <-r.answered; committed || err != nil {
			return claim.Answer, err
		}
	}
}

func (r *rig) take(queue model.QueueRef, count int) ([]model.Delivery, error) {
	answer, err := r.claim(queue, count)
	if err != nil {
		return nil, err
	}
	return answer.Shares[0].Deliveries, nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) connect() *pgx.Conn { return storagetest.Connect(r.t, r.url) }

func (r *rig) exec(conn *pgx.Conn, sql string, args ...any) {
	r.t.Helper()
	_, err := conn.Exec(ctx, sql, args...)
	check(r.t, err)
}

func (r *rig) number(sql string) (n int64) {
	r.t.Helper()
	check(r.t, r.sql.QueryRow(ctx, sql).Scan(&n))
	return n
}

func (r *rig) want(want int64, sql string) {
	r.t.Helper()
	if got := r.number(sql); got != want {
		r.t.Errorf("got %d, want %d: %s", got, want, sql)
	}
}

func (r *rig) declare(name string, settings model.QueueSettings) model.QueueRef {
	r.t.Helper()
	queue, _, err := r.catalog.CreateQueue(ctx, vhost.Name, name, settings.WithDefaults(), 0)
	check(r.t, err)
	return queue.QueueRef
}

func entry(id string, size int, queues ...string) rules.Entry {
	e := rules.Entry{Queues: queues, Message: model.Message{ID: id, Exchange: model.DefaultExchange}}
	e.Message.SetBody(model.Binary, make([]byte, size))
	return e
}

func (r *rig) publish(entries ...rules.Entry) error {
	_, err := r.Do(vhost, &rules.Publish{Entries: slices.Clone(entries)})
	return err
}

func (r *rig) ack(deliveries []model.Delivery) {
	r.t.Helper()
	_, err := r.Do(vhost, rules.Ack(model.LeasesOf(deliveries)))
	check(r.t, err)
}

// everything is a task that covers all time, in these queues.
func everything(queues ...model.QueueRef) *Task {
	return &Task{Vhost: vhost, Last: time.Now(), QueueIDs: column(queues, func(q *model.QueueRef) int64 { return q.ID })}
}

func (r *rig) reap() {
	r.t.Helper()
	for more := true; more; {
		var err error
		more, err = r.Reap(ctx, everything())
		check(r.t, err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

const (
	stranded = `
		SELECT count(*) FROM warren.ready r
		WHERE NOT EXISTS (SELECT FROM warren.lanes(r.queue_id) l WHERE l.lane = r.lane AND l.floor <= r.position)`
	strandedKeys = `
		SELECT (SELECT count(*) FROM warren.blocked) + (SELECT count(joined) FROM warren.ready) + (SELECT count(*) FROM warren.lines)
		       - (SELECT count(*) FROM warren.queues q, warren.still_blocked(q.id, 0)) - (SELECT count(*) FROM warren.queues q, warren.promoted(q.id, 0))
		       - (SELECT count(*) FROM warren.lines l, warren.totals(l.queue_id) t WHERE t.line_floor BETWEEN 1 AND l.version)`
	wrongLines = `
		SELECT count(*) FROM warren.lines l FULL JOIN (
			SELECT warren.line(queue_id, (message).ordering_key) AS line, count(*) AS length, count(*) - count(position) AS out, min(position) AS first
			FROM (SELECT queue_id, message, position FROM warren.blocked UNION ALL SELECT queue_id, message, NULL FROM warren.ready
			      UNION ALL SELECT queue_id, message, NULL FROM warren.leased UNION ALL SELECT queue_id, message, NULL FROM warren.delayed WHERE joined > 0) m
			WHERE (message).ordering_key IS NOT NULL GROUP BY 1) counted USING (line)
		WHERE (l.length, l.out) IS DISTINCT FROM (counted.length, counted.out) OR l.floor > counted.first`
	wrongTotals = `
		SELECT count(*) FROM warren.queues q, warren.totals(q.id) t WHERE (t.ready, t.leased, t.delayed, t.dead, t.done, t.blocked, t.bytes) <> (
			(SELECT count(*) FROM warren.ready WHERE queue_id = q.id), (SELECT count(*) FROM warren.leased WHERE queue_id = q.id),
			(SELECT count(*) FROM warren.delayed WHERE queue_id = q.id), (SELECT count(*) FROM warren.dead WHERE queue_id = q.id),
			(SELECT count(*) FROM warren.done WHERE queue_id = q.id),
			(SELECT count(*) FROM warren.blocked WHERE queue_id = q.id), (SELECT coalesce(sum((message).size), 0) FROM warren.blocked WHERE queue_id = q.id) +
			(SELECT coalesce(sum((message).size), 0) FROM warren.ready WHERE queue_id = q.id) +
			(SELECT coalesce(sum((message).size), 0) FROM warren.delayed WHERE queue_id = q.id))`
	wrongCopies = `
		SELECT count(*) FROM warren.bodies b FULL JOIN (
			SELECT id, count(*) AS copies FROM (
				SELECT message FROM warren.ready UNION ALL SELECT message FROM warren.leased UNION ALL SELECT message FROM warren.delayed
				UNION ALL SELECT message FROM warren.blocked UNION ALL SELECT message FROM warren.dead UNION ALL SELECT message FROM warren.dead_letters
				UNION ALL SELECT message FROM warren.done) m,
				unnest(ARRAY[(message).body_id, (message).headers_id]) AS id
			WHERE id IS NOT NULL GROUP BY 1) used USING (id)
		WHERE b.copies IS DISTINCT FROM used.copies`
)

// checkBooks holds at every moment, since each statement sees whole transactions.
func (r *rig) checkBooks() {
	r.t.Helper()
	for _, faults := range []string{stranded, strandedKeys, wrongLines, wrongTotals, wrongCopies} {
		r.want(0, faults)
	}
}
