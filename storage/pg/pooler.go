package pg

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/schema"
)

// sessionEndPatience is how long a session gets to end after its client has hung up.
const sessionEndPatience = time.Second

// behindPooler tells whether other clients may be given a connection's session. It sets nothing in any session.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	config = config.Copy()
	config.ConnectTimeout, config.DefaultQueryExecMode = statementTimeout, pgx.QueryExecModeExec
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	conn, pid, err := dialSession(ctx, config)
	if err != nil {
		return false, fmt.Errorf("cannot use the database: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if pid == conn.PgConn().PID() {
		return false, nil
	}
	// Something in between made up the process id. A pooler must, but so does a proxy that only relays, such as Neon's.
	own, err := sessionLivesWithClient(ctx, conn)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether the database URL leads to a pooler: %w", err)
	}
	return !own, nil
}

// sessionLivesWithClient has the witness watch whether a second client's session begins when it connects, and ends when it
// hangs up. That two clients keep their sessions would prove less: they may have reached two idle poolers behind one address.
func sessionLivesWithClient(ctx context.Context, witness *pgx.Conn) (bool, error) {
	earlier, err := sessions(ctx, witness)
	if err != nil {
		return false, err
	}
	client, pid, err := dialSession(ctx, witness.Config())
	if err != nil {
		return false, err
	}
	defer func() { _ = client.Close(ctx) }()
	open, err := sessions(ctx, witness)
	if err != nil || slices.Contains(earlier, pid) || !slices.Contains(open, pid) {
		return false, err
	}
	if again, err := sessionOf(ctx, client); err != nil || again != pid {
		return false, err
	}
	_ = client.Close(ctx) // the socket closes either way
	for deadline := time.Now().Add(sessionEndPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if open, err = sessions(ctx, witness); err != nil || !slices.Contains(open, pid) {
			return err == nil, err
		}
	}
	return false, nil
}

func dialSession(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, pid uint32, err error) {
	if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, 0, schema.ConnectError(err)
	}
	if pid, err = sessionOf(ctx, conn); err != nil {
		_ = conn.Close(ctx)
		return nil, 0, err
	}
	return conn, pid, nil
}

func sessionOf(ctx context.Context, conn *pgx.Conn) (pid uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
	return pid, err
}

func sessions(ctx context.Context, conn *pgx.Conn) (pids []uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT array_agg(pid) FROM pg_stat_activity`).Scan(&pids)
	return pids, err
}
