package pg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/warrenmq/warren/storage/model"
)

const (
	acquireTimeout = 3 * time.Second
	// LockWait is how long work waits for a lock. It is less than a frozen node may hold one, so that the
	// node's other sessions give up before they can take the lock in turn.
	LockWait = 4 * time.Second
	// statementTimeout is above LockWait, which has the better error.
	statementTimeout = 10 * time.Second
	longTimeout      = time.Minute
	attempts         = 3
)

// session is one attempt at some work, on one connection.
type session struct {
	conn *pgx.Conn
	// committing is set once a COMMIT may have reached PostgreSQL.
	committing bool
}

// run gives work a connection, repeats it where that is safe and may help, and says in the error whether
// it may have been applied. A caller that goes away does not interrupt it: pgx would close the connection,
// and the work might commit all the same.
func (db *DB) run(ctx context.Context, timeout time.Duration, work func(context.Context, *session) error) error {
	queueing, stop := context.WithTimeout(ctx, acquireTimeout)
	leave, err := db.tenants.Enter(queueing)
	stop()
	if err != nil {
		return err
	}
	defer leave()
	for attempt := 1; ; attempt++ {
		waiting, stop := context.WithTimeout(ctx, acquireTimeout)
		pooled, err := db.pool.Acquire(waiting)
		stop()
		if err != nil {
			db.primary.reconsider(err)
			return Unavailable(err)
		}
		working, stop := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		current := session{conn: pooled.Conn()}
		err = work(working, &current)
		if err != nil && !current.conn.IsClosed() && current.conn.PgConn().TxStatus() != 'I' {
			_, _ = current.conn.Exec(working, "ROLLBACK") // on failure the pool drops the connection
		}
		timedOut, broken, warning := working.Err() != nil, current.conn.IsClosed(), takeUnreplicated(current.conn)
		stop()
		pooled.Release()
		if warning != nil && err == nil {
			return &model.Error{Code: model.OutcomeUnknown, Cause: warning,
				Detail: "The database stopped waiting for its synchronous standby, so a failover may undo the request. Repeat it."}
		}
		if _, coded := errors.AsType[*model.Error](err); err == nil || coded {
			return err
		}

		state := SQLState(err)
		if broken || state == pgerrcode.ReadOnlySQLTransaction {
			db.pool.Reset() // the others most likely lead to the same dead or demoted server
		}
		switch {
		case broken && current.committing && !pgconn.SafeToRetry(err):
			return &model.Error{Code: model.OutcomeUnknown, Cause: err,
				Detail: "The database went away during the commit, so the request may or may not have been applied. Repeat it."}
		case attempt < attempts && !timedOut && (broken || pgerrcode.IsTransactionRollback(state)):
			continue
		case broken || passing(state):
			return Unavailable(err)
		}
		return err
	}
}

const unreplicated = "unreplicated"

// noteUnreplicated hears when a commit's wait for a synchronous standby is cancelled. PostgreSQL then reports success, and
// warns in the server's language under no code of its own.
func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[unreplicated] = (*pgconn.PgError)(notice)
	}
}

func takeUnreplicated(conn *pgx.Conn) error {
	warning, _ := conn.PgConn().CustomData()[unreplicated].(error)
	delete(conn.PgConn().CustomData(), unreplicated)
	return warning
}

// SQLState is the code of PostgreSQL's that lies behind an error, or "".
func SQLState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// passing tells a database that cannot do the work now from a fault in Warren.
func passing(state string) bool {
	return state == pgerrcode.ReadOnlySQLTransaction ||
		pgerrcode.IsConnectionException(state) || pgerrcode.IsTransactionRollback(state) ||
		pgerrcode.IsInsufficientResources(state) || // such as a full disk
		pgerrcode.IsObjectNotInPrerequisiteState(state) || // such as a lock timeout
		pgerrcode.IsOperatorIntervention(state) || pgerrcode.IsSystemError(state)
}

// Unavailable says that work was not applied, and may succeed later.
func Unavailable(cause error) error {
	return &model.Error{Code: model.Unavailable, Cause: cause,
		Detail: "The database is unreachable, overloaded or full, and the request was not applied. Try again."}
}

// Query runs statements that need no transaction.
func (db *DB) Query(ctx context.Context, work func(context.Context, *pgx.Conn) error) error {
	return db.run(ctx, statementTimeout, func(ctx context.Context, session *session) error { return work(ctx, session.conn) })
}

// Transact runs work in a transaction, a round trip for each statement, with the planner left free.
// It suits what is rare or large. Work may be run more than once.
func (db *DB) Transact(ctx context.Context, work func(context.Context, pgx.Tx) error) error {
	return db.within(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED", true, work)
}

// Read is like Transact, for work that only reads and needs one snapshot throughout.
func (db *DB) Read(ctx context.Context, work func(context.Context, pgx.Tx) error) error {
	return db.within(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", false, work)
}

func (db *DB) within(ctx context.Context, begin string, writes bool, work func(context.Context, pgx.Tx) error) error {
	return db.run(ctx, longTimeout, func(ctx context.Context, session *session) error {
		tx, err := session.conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: fmt.Sprintf("%s; SELECT warren.begin(false, '%d')", begin, LockWait.Milliseconds())})
		if err != nil {
			return err
		}
		if actor := ActorOf(ctx); writes && actor.User != "" {
			if _, err := tx.Exec(ctx, actAs, actor.User, actor.Address); err != nil {
				return err
			}
		}
		if err := work(ctx, tx); err != nil {
			return err
		}
		session.committing = writes
		return tx.Commit(ctx)
	})
}
