package pg

import (
	"context"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/schema"
)

// CatchUpIDs moves on any sequence that is behind its rows, as all are after logical replication.
func (db *DB) CatchUpIDs(ctx context.Context) error {
	return db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT warren.catch_up_ids()`)
		return err
	})
}

// Ping reports whether the database answers, takes writes, and has a schema that this binary can use.
func (db *DB) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err := db.onReserved(ctx, connectTimeout, func(ctx context.Context, conn *pgx.Conn) error { return schema.Check(ctx, conn) })
	if err != nil {
		return Unavailable(err)
	}
	return nil
}

// ShrinkIndexes rebuilds the indexes of tables that vacuum has emptied, since it gives back a table's
// space but not an index's. That takes milliseconds, and is left for another time if the table is busy.
func (db *DB) ShrinkIndexes(ctx context.Context) error {
	var tables []string
	err := db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `
			SELECT ARRAY(
				SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'warren'::regnamespace AND relkind = 'r'
				  AND pg_table_size(oid) < 2 * 1024 * 1024 AND pg_indexes_size(oid) > 4 * 1024 * 1024)`).Scan(&tables)
	})
	for _, table := range tables {
		err = db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '20ms'; LOCK TABLE `+table+`; REINDEX TABLE `+table)
			return err
		})
		if SQLState(err) == pgerrcode.LockNotAvailable {
			err = nil
		} else if err != nil {
			break
		}
	}
	return err
}

// Warnings name settings of the database that weaken what Warren promises.
func (db *DB) Warnings(ctx context.Context) (warnings []string, err error) {
	// Neon turns fsync off, and has each commit wait for its own storage, which it presents as this standby.
	const query = `SELECT current_setting('fsync')::boolean OR current_setting('synchronous_standby_names') = 'walproposer',
		current_setting('autovacuum')::boolean`
	var durable, autovacuum bool
	err = db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query).Scan(&durable, &autovacuum)
	})
	if err != nil {
		return nil, err
	}
	if !durable {
		warnings = append(warnings, "PostgreSQL runs with fsync=off, so a power failure can lose confirmed messages")
	}
	if !autovacuum {
		warnings = append(warnings, "PostgreSQL runs with autovacuum=off, so the message tables will only grow")
	}
	if !db.CanListen() {
		warnings = append(warnings, "the database URL leads to a pooler, so this node polls for other nodes' messages; set --direct-database-url")
	}
	return warnings, nil
}
