package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// asLogin undoes any SET ROLE for a transaction. Only a session's login may see what it does, and end it.
	asLogin = `set_config('role', 'none', true)`
	// waitingForNode are the sessions of this login that wait in a transaction for their node. An idle one seems to be in a
	// transaction whenever it passes on a notification.
	waitingForNode = `
		FROM pg_stat_activity a
		WHERE application_name = 'warren' AND datname = current_database() AND usename = session_user AND pid <> pg_backend_pid()
		  AND xact_start IS NOT NULL AND (wait_event = 'ClientWrite' OR wait_event = 'ClientRead' AND state <> 'idle')`
	// endFrozen gives them five seconds. One that is in nobody's way gets a minute: it may be receiving a large body.
	endFrozen = `count(pg_terminate_backend(pid))` + waitingForNode + ` AND state_change < now() - interval '5 seconds'
		  AND (state_change < now() - interval '1 minute'
		       OR EXISTS (SELECT FROM pg_locks l WHERE l.pid = a.pid AND locktype = 'advisory' AND state <> 'idle')
		       OR EXISTS (SELECT FROM pg_locks w WHERE NOT granted AND a.pid = ANY (pg_blocking_pids(w.pid))))`
)

// EndFrozenSessions ends the sessions of frozen nodes that have the same login as this one, and counts them.
// No timeout of PostgreSQL's covers a node that froze half way through sending or receiving.
func (db *DB) EndFrozenSessions(ctx context.Context) (ended int, err error) {
	err = db.onReserved(ctx, answerTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		p := NewPipeline(ctx, conn)
		p.Add(`SELECT ` + asLogin)
		p.Add(`SELECT ` + endFrozen).Into(&ended)
		return p.Send()
	})
	return ended, err
}

// GuardOwnSessions is for a node whose login does not own the schema, and so may be one that no other node has. It keeps the
// same watch running inside PostgreSQL, where it goes on if this node freezes. It returns nil at once if that is not needed.
func (db *DB) GuardOwnSessions(ctx context.Context) error {
	// Each statement is short, so as not to look like a runaway, but none ends while a session may yet prove frozen.
	const watch = `
		DO $$ DECLARE passes integer := 0; BEGIN LOOP
			PERFORM ` + asLogin + `, pg_sleep(1);
			PERFORM ` + endFrozen + `;
			passes := passes + 1;
			EXIT WHEN passes >= 20 AND NOT EXISTS (SELECT ` + waitingForNode + `);
			COMMIT;
		END LOOP; END $$`
	var owns bool
	err := db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT pg_get_userbyid(nspowner) = session_user FROM pg_namespace WHERE nspname = 'warren'`).Scan(&owns)
	})
	if err != nil || owns || db.direct == nil {
		return err
	}
	config := db.direct.Copy()
	config.RuntimeParams["application_name"] = "warren watch"
	return db.apart(ctx, config, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SET statement_timeout = 0`)
		for err == nil {
			watching, stop := context.WithTimeout(ctx, 5*time.Minute)
			_, err = conn.Exec(watching, watch)
			stop()
		}
		return err
	})
}
