package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// listenCheck is how often a listening connection is tested. That also shows the watch for frozen nodes that its node is alive.
const listenCheck = 5 * time.Second

// CanListen is false where the only way to the database is a pooler.
func (db *DB) CanListen() bool { return db.direct != nil }

// Notify sends each payload to every listening node. It is a transaction of its own, since NOTIFY holds a
// lock of the whole server until its transaction is on disk.
func (db *DB) Notify(ctx context.Context, payloads []string) error {
	return db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT pg_notify('warren', payload) FROM warren.skip_flush(), unnest($1::text[]) AS payload`, payloads)
		return err
	})
}

// Listen calls listening once it is, then heard for each payload, until the context or the connection ends.
func (db *DB) Listen(ctx context.Context, listening func(), heard func(payload string)) error {
	return db.apart(ctx, db.direct, func(conn *pgx.Conn) error {
		listen := func() error {
			ctx, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			_, err := conn.Exec(ctx, `LISTEN warren`)
			return err
		}
		err := listen()
		if err == nil {
			listening()
		}
		for err == nil {
			if err = hearFor(ctx, conn, listenCheck, heard); err == nil {
				err = listen()
			}
		}
		return err
	})
}

func hearFor(ctx context.Context, conn *pgx.Conn, period time.Duration, heard func(payload string)) error {
	waiting, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(waiting)
		if notification != nil {
			heard(notification.Payload)
		}
		if waiting.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
}
