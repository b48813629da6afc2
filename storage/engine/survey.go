package engine

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

// Chore is a kind of work that time brings due. The numbers are also in the SQL function warren.due.
type Chore int

// The chores. All but the last are found by their deadlines.
const (
	LapsedLeases Chore = iota
	DueMessages
	ExpiredMessages
	DeadLetters
	RefusedPosts
	TimedOutHolders
	UnusedQueues
	Tombstones
	OldDedupKeys
	OldHistory
	DueSchedules
	NewPosts
)

// lagsMs say how long after it falls due a chore's work is begun. Expiry lags so that a message with a TTL of 0 can
// reach someone who waits on another node.
var lagsMs = [NewPosts]int32{ExpiredMessages: 200, OldDedupKeys: 2000}

// mostSurveyed bounds the rows of each chore that one survey looks at. The next goes on from there.
const mostSurveyed = 250_000

// Task is the work of one chore in one vhost. That of Tombstones and OldDedupKeys belongs to none.
type Task struct {
	Chore Chore
	// Vhost has no name if it has been deleted.
	Vhost model.VhostRef
	// The work fell due from First to Last, and in these queues if it is on their messages.
	First, Last time.Time
	QueueIDs    []int64
	// For NewPosts, FirstID is the lowest id that the snapshot Seen could see, which was taken at Last.
	FirstID int64
	Seen    string
}

// Merge returns a task that covers both.
func (t Task) Merge(other Task) Task {
	t.FirstID = min(t.FirstID, other.FirstID)
	if other.Last.After(t.Last) {
		t.Last, t.Seen = other.Last, other.Seen
	}
	t.First, t.QueueIDs = slices.MinFunc([]time.Time{t.First, other.First}, time.Time.Compare), distinct(slices.Concat(t.QueueIDs, other.QueueIDs))
	return t
}

// Surveyor finds the work that has fallen due since it last looked. It is not safe for concurrent use.
type Surveyor struct {
	engine *Engine
	epoch  int64
	// floors say where it starts to look for each chore's work, so that it does not walk over rows which vacuum may not yet remove.
	floors [NewPosts]time.Time
	// seen is the snapshot of the last survey.
	seen string
	// The last survey was sent at askedAt, by the node's steady clock, and was told that the time was "told".
	askedAt, told time.Time
}

// NewSurveyor returns one that starts by looking at everything.
func (e *Engine) NewSurveyor() *Surveyor {
	s := &Surveyor{engine: e}
	s.Forget()
	return s
}

// Forget makes the next survey look at everything.
func (s *Surveyor) Forget() { s.floors, s.seen = [NewPosts]time.Time{}, "1:1:" }

// Survey returns new tasks, and the time until more work falls due. That is at most the given idle time.
func (s *Surveyor) Survey(ctx context.Context, idle time.Duration) (tasks []Task, wait time.Duration, err error) {
	var (
		epoch        int64
		now, horizon time.Time
		next         *time.Time
		seen         string
		work, posted []struct {
			Chore       Chore
			VhostID     int32 `json:"vhost_id"`
			Vhost       string
			QueueIDs    []int64 `json:"queue_ids"`
			First, Last time.Time
			Count       int
			FirstID     int64 `json:"first_id"`
		}
	)
	db, askedAt := s.engine.db, time.Now()
	err = db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT * FROM warren.survey($1, $2, $3, $4)`, s.floors[:], lagsMs[:], mostSurveyed, s.seen).
			Scan(&seen, &epoch, &now, &horizon, &next, &work, &posted)
	})
	if err != nil {
		return nil, idle, err
	}
	if db.NoteEpoch(epoch); s.epoch != epoch {
		s.epoch = epoch
		s.Forget() // rows may have come back below the floors
		return s.Survey(ctx, idle)
	}
	if stepped, err := s.noticeStep(ctx, askedAt, now); err != nil {
		return nil, idle, err
	} else if stepped {
		return nil, 0, nil
	}

	wait = min(idle, model.Or(next, now.Add(idle)).Sub(now))
	var counts [NewPosts]int
	var lasts [NewPosts]time.Time
	for _, w := range work {
		if counts[w.Chore] += w.Count; w.Last.After(lasts[w.Chore]) {
			lasts[w.Chore] = w.Last
		}
		if w.VhostID != 0 || w.QueueIDs == nil { // a deleted queue's messages go with its tombstone
			tasks = append(tasks, Task{Chore: w.Chore, Vhost: model.VhostRef{ID: w.VhostID, Name: w.Vhost}, First: w.First, Last: w.Last, QueueIDs: w.QueueIDs})
		}
	}
	for _, p := range posted {
		tasks = append(tasks, Task{Chore: NewPosts, Vhost: model.VhostRef{ID: p.VhostID, Name: p.Vhost}, FirstID: p.FirstID, Seen: seen, Last: now})
	}
	for chore, lagMs := range lagsMs {
		reached := now.Add(-time.Duration(lagMs) * time.Millisecond)
		if counts[chore] >= mostSurveyed {
			reached, wait = lasts[chore].Add(time.Microsecond), 0
		}
		s.floors[chore] = slices.MinFunc([]time.Time{horizon, reached}, time.Time.Compare)
	}
	s.seen = seen
	return tasks, wait, nil
}

// noticeStep tells whether the database's clock has jumped since the last survey. After a jump ahead, whatever had to be renewed
// seems overdue, and gets its time again. After a jump back, deadlines may lie below the floors.
func (s *Surveyor) noticeStep(ctx context.Context, askedAt, told time.Time) (stepped bool, err error) {
	const tolerance = 500 * time.Millisecond
	passed := told.Sub(s.told)
	if stepped = !s.told.IsZero() && (passed > time.Since(s.askedAt)+tolerance || passed < 0); stepped {
		s.Forget()
		err = s.engine.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `SELECT warren.restart_timeouts()`)
			return err
		})
	}
	if err == nil {
		s.askedAt, s.told = askedAt, told
	}
	return stepped, err
}
