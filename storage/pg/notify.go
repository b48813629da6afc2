package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// listenCheck is how long a silent listening connection is trusted before it is tested.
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
	conn, err := pgx.ConnectConfig(ctx, db.direct)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	listen := func() error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, `LISTEN warren`)
		return err
	}
	if err := listen(); err != nil {
		return err
	}
	listening()
	for {
		waiting, cancel := context.WithTimeout(ctx, listenCheck)
		notification, err := conn.WaitForNotification(waiting)
		silent := waiting.Err() != nil && ctx.Err() == nil
		cancel()
		if notification != nil {
			heard(notification.Payload)
		} else if silent {
			err = listen()
		}
		if err != nil {
			return err
		}
	}
}
