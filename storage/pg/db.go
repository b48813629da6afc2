// Package pg is a node's way to PostgreSQL: the pool, transactions and pipelines, failover, the watch for frozen
// nodes, and what a failure means for the work that met it.
package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/warrenmq/warren/storage/schema"
)

const (
	// connectTimeout is for each host, so that a dead primary does not hide its successor for long.
	connectTimeout = 2 * time.Second
	// answerTimeout is how long the watchdog waits for the database before a successor is looked for.
	answerTimeout = time.Second
)

// Options say how to reach a database that is already migrated.
type Options struct {
	URL string
	// DirectURL bypasses a transaction pooler, for LISTEN. It may be empty.
	DirectURL string
	// Connections bounds the pool. Two more are kept apart, one to listen and one for the watchdog, and a third if the login does not own the schema.
	Connections int
}

// DB is one node's access to the database. It is safe for concurrent use.
type DB struct {
	pool *pgxpool.Pool
	// reserved has one connection, which is free even when every other waits for a lock.
	reserved *pgxpool.Pool
	// direct is nil where there is only a pooler, through which LISTEN hears nothing.
	direct  *pgx.ConnConfig
	epoch   atomic.Int64
	primary primary
	tenants *Gates
}

// Open connects, and removes what was not durable if PostgreSQL has restarted.
func Open(ctx context.Context, options Options) (*DB, error) {
	config, err := configure(options.URL)
	if err != nil {
		return nil, err
	}
	direct, err := configure(cmp.Or(options.DirectURL, options.URL))
	if err != nil {
		return nil, err
	}
	pooled, err := behindPooler(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	db := &DB{primary: primary{sockets: map[*socket]struct{}{}}}
	if !pooled || options.DirectURL != "" {
		db.direct = direct.ConnConfig.Copy()
		db.primary.track(&db.direct.Config, &db.primary.replaced)
	}
	db.primary.track(&config.ConnConfig.Config, &db.primary.replaced)
	db.primary.track(&direct.ConnConfig.Config, &db.primary.suspect)
	if pooled {
		// A pooler may run each transaction in another session, which would lack a named statement.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	config.MaxConns = int32(cmp.Or(options.Connections, 4))
	db.tenants = NewGates(int(config.MaxConns) / 2)
	config.AfterConnect = db.prepare
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	direct.MaxConns, direct.AfterConnect = 1, db.primary.found
	// A ping of the pool's own would fail where onReserved cannot see it.
	direct.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	direct.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if db.reserved, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), direct); err != nil {
		db.pool.Close()
		return nil, err
	}
	if err := db.connect(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use the database: %w", schema.ConnectError(err))
	}
	return db, nil
}

// connect opens a connection in each pool: the reserved one must know this primary, to tell that another has
// replaced it. A start on a busy machine may need more than connectTimeout.
func (db *DB) connect(ctx context.Context) (err error) {
	for range attempts {
		if err = cmp.Or(db.pool.Ping(ctx), db.reserved.Ping(ctx)); !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	if err != nil {
		return err
	}
	return db.CatchUpIDs(ctx)
}

func configure(url string) (*pgxpool.Config, error) {
	config, err := schema.ParseURL(url)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	// The survey and the watchdog know Warren's sessions by this name.
	conn.RuntimeParams["application_name"] = "warren"
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.OnNotice = noteUnreplicated
	conn.ConnectTimeout = min(conn.ConnectTimeout, connectTimeout)
	if conn.ValidateConnect == nil {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, nil
}

func (db *DB) prepare(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	epoch, err := greet(ctx, conn)
	if err != nil {
		return err
	}
	db.epoch.Store(epoch)
	return nil
}

// greet readies a new connection: it learns the epoch, and has messages travel in their binary form.
func greet(ctx context.Context, conn *pgx.Conn) (epoch int64, err error) {
	var message, messages uint32
	p := NewPipeline(ctx, conn)
	// A node that has waited for another to begin the epoch must see what that one did.
	p.Add(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	p.Add(`SELECT warren.epoch(), 'warren.message'::regtype::oid, 'warren.message[]'::regtype::oid`).Into(&epoch, &message, &messages)
	p.Add(`COMMIT`)
	if err := p.Send(); err != nil {
		return 0, err
	}
	socketOf(conn).epoch.Store(epoch)
	conn.TypeMap().RegisterTypes([]*pgtype.Type{
		{Name: "warren.message", OID: message, Codec: pgtype.ByteaCodec{}},
		{Name: "warren._message", OID: messages, Codec: pgtype.ByteaCodec{}},
	})
	return epoch, nil
}

// Epoch changes when PostgreSQL restarts or fails over, or the schema is moved or restored. What was cached in another epoch may have been undone.
func (db *DB) Epoch() int64 { return db.epoch.Load() }

// NoteEpoch records the epoch that the database has just told. Connections outlive theirs where a pooler was turned
// to another database, and would go on using the ids of the old one's types.
func (db *DB) NoteEpoch(epoch int64) {
	if db.epoch.Swap(epoch) != epoch {
		db.pool.Reset()
	}
}

// PoolUse tells how many of the node's connections are in use, open and allowed.
func (db *DB) PoolUse() (inUse, open, most int32) {
	stat := db.pool.Stat()
	return stat.AcquiredConns(), stat.TotalConns(), stat.MaxConns()
}

// Close waits for the connections in use, and closes all.
func (db *DB) Close() {
	db.pool.Close()
	db.reserved.Close()
}

// apart runs work on a connection of its own, outside the pools.
func (db *DB) apart(ctx context.Context, config *pgx.ConnConfig, work func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := db.prepare(ctx, conn); err != nil {
		return err
	}
	return work(conn)
}
