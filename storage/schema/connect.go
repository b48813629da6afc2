package schema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const connectTimeout = 10 * time.Second

var (
	errBadURL = errors.New("the database URL is not valid: write it as postgres://user:password@host:5432/database, " +
		"with special characters percent-encoded")
	errPooler = errors.New("the schema needs a migration, which cannot run through a transaction pooler such as PgBouncer: " +
		"give PostgreSQL's own address in --direct-database-url")

	// strayAt finds a password with a bare "@" or "/". Part of it would be taken for the host or
	// the database, which errors name.
	strayAt = regexp.MustCompile(`^postgres(ql)?://[^?]*[@/][^?]*@`)
)

// ParseURL reads a database URL, and limits the time to connect unless the URL does. Its errors never
// quote the URL: where that is malformed, nobody can tell which part is the password.
func ParseURL(url string) (*pgxpool.Config, error) {
	if strayAt.MatchString(url) {
		return nil, errBadURL
	}
	config, err := pgxpool.ParseConfig(url)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the database URL names a file that cannot be read: %w", missing)
	}
	if err != nil {
		return nil, errBadURL
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

func connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, ConnectError(err)
	}
	return conn, nil
}

// ConnectError puts pgx's report of a failure to connect, a line for each attempt, on one line.
// It returns nil for nil.
func ConnectError(err error) error {
	if err == nil {
		return nil
	}
	return connectError{err}
}

type connectError struct{ cause error }

func (e connectError) Unwrap() error { return e.cause }

func (e connectError) Error() string {
	lines := strings.Split(e.cause.Error(), "\n\t")
	if len(lines) > 1 {
		return lines[0] + " " + lines[len(lines)-1]
	}
	return lines[0]
}

// requireOwnSession refuses a connection whose statements may run in different server sessions,
// because the migration lock would stay behind in one of them for good.
func requireOwnSession(ctx context.Context, conn *pgx.Conn) error {
	own, err := backendPID(ctx, conn)
	if err != nil || own == conn.PgConn().PID() {
		return err
	}
	// Something in between made up the process id. A session pooler or a proxy does that too, and is fine, so see whether
	// this client changes sessions or another gets its session. Each round has a new one, as one address may hide several poolers.
	const rounds = 16
	for i := 0; i < rounds && err == nil; i++ {
		err = keepsSessionBesideAnother(ctx, conn, own)
	}
	return err
}

func keepsSessionBesideAnother(ctx context.Context, conn *pgx.Conn, own uint32) error {
	other, err := connect(ctx, conn.Config())
	if err != nil {
		return err
	}
	defer func() { _ = other.Close(ctx) }()
	for _, client := range []*pgx.Conn{other, conn, conn} {
		pid, err := backendPID(ctx, client)
		if err != nil {
			return err
		}
		if (pid == own) != (client == conn) {
			return errPooler
		}
	}
	return nil
}

func backendPID(ctx context.Context, conn *pgx.Conn) (uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var pid uint32
	if err := queryRow(ctx, conn, `SELECT pg_backend_pid()`).Scan(&pid); err != nil {
		return 0, fmt.Errorf("cannot get a session for the migration (behind a pooler, use --direct-database-url): %w", err)
	}
	return pid, nil
}
