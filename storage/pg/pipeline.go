package pg

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

// Pipeline is a transaction with pinned plans, whose statements travel together: those added so far
// on each Send, and the rest with the COMMIT.
type Pipeline struct {
	ctx   context.Context
	conn  *pgx.Conn
	batch *pgx.Batch
}

// NewPipeline sends statements together within whatever transaction the connection is in.
func NewPipeline(ctx context.Context, conn *pgx.Conn) *Pipeline {
	return &Pipeline{ctx, conn, &pgx.Batch{}}
}

// Patience says how long a transaction may take beyond the usual, and how long it waits for a lock.
type Patience struct{ Extra, LockWait time.Duration }

// Slow suits work whose size only the user bounds.
var Slow = Patience{Extra: longTimeout - statementTimeout, LockWait: LockWait}

// Pipe runs work, perhaps more than once, and commits unless it fails.
func (db *DB) Pipe(ctx context.Context, work func(*Pipeline) error) error {
	return db.PipeWith(ctx, Patience{LockWait: LockWait}, work)
}

// PipeWith is Pipe with other limits on time.
func (db *DB) PipeWith(ctx context.Context, patience Patience, work func(*Pipeline) error) error {
	return db.run(ctx, statementTimeout+patience.Extra, func(ctx context.Context, session *session) error {
		p := NewPipeline(ctx, session.conn)
		p.Add(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		p.Add(`SELECT warren.begin(true, $1)`, strconv.FormatInt(patience.LockWait.Milliseconds(), 10))
		if actor := ActorOf(ctx); actor.User != "" {
			p.ActAs(actor)
		}
		if err := work(p); err != nil {
			return err
		}
		p.Add(`COMMIT`)
		session.committing = true
		return p.Send()
	})
}

// Look is Pipe for work whose loss nobody could notice.
func (db *DB) Look(ctx context.Context, work func(*Pipeline) error) error {
	return AsUnapplied(db.Pipe(ctx, work))
}

// AsUnapplied is for work whose unknown outcome is as good as none.
func AsUnapplied(err error) error {
	if model.CodeOf(err) == model.OutcomeUnknown {
		return Unavailable(errors.Unwrap(err))
	}
	return err
}

// Send makes a round trip, unless there is nothing to send.
func (p *Pipeline) Send() error {
	batch := p.batch
	if batch.Len() == 0 {
		return nil
	}
	p.batch = &pgx.Batch{}
	return p.conn.SendBatch(p.ctx, batch).Close()
}

// Add adds a statement to the next round trip.
func (p *Pipeline) Add(sql string, args ...any) Statement {
	return Statement{p.batch.Queue(sql, args...)}
}

// SkipFlush lets the commit return before it is on disk.
func (p *Pipeline) SkipFlush() { p.Add(`SELECT warren.skip_flush()`) }

// Statement says what to do with a result, once it has been sent.
type Statement struct{ queued *pgx.QueuedQuery }

// Into scans the row, and leaves the targets alone if there is none.
func (s Statement) Into(targets ...any) {
	s.Each(func(rows pgx.Rows) error { return rows.Scan(targets...) })
}

// Each calls scan for every row.
func (s Statement) Each(scan func(pgx.Rows) error) {
	s.queued.Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// Collect appends every row, as scanned, to a list that it first empties.
func Collect[T any](s Statement, list *[]T, scan func(pgx.Row) (T, error)) {
	*list = nil
	s.Each(func(rows pgx.Rows) error {
		item, err := scan(rows)
		*list = append(*list, item)
		return err
	})
}
