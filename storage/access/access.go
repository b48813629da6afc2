// Package access stores users, their tokens and their rights.
package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// Store reads and changes who may do what. It is safe for concurrent use.
type Store struct{ db *pg.DB }

// New returns a store.
func New(db *pg.DB) *Store { return &Store{db} }

const selectAccessVersion = `SELECT version::text, now() FROM warren.access_version`

// AccessSince returns every user, live token and permission, or only the version and the time if the
// version is still the known one.
func (s *Store) AccessSince(ctx context.Context, known string) (access model.Access, err error) {
	err = s.db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, selectAccessVersion).Scan(&access.Version, &access.Now)
	})
	if err != nil || access.Version == known {
		return access, err
	}
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		if access.Users, err = selectAll[model.User](ctx, tx, selectUsers); err != nil {
			return err
		}
		if access.Tokens, err = selectAll[model.Token](ctx, tx, selectTokens+`WHERE expires_at IS NULL OR expires_at > now()`); err != nil {
			return err
		}
		if access.Permissions, err = selectAll[model.Permission](ctx, tx, selectPermissions); err != nil {
			return err
		}
		return tx.QueryRow(ctx, selectAccessVersion).Scan(&access.Version, &access.Now)
	})
	return access, err
}

// Lock keeps others from changing users, tokens and permissions until tx ends. A vhost's row is
// locked before it, never after.
func Lock(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT FROM warren.access_version FOR NO KEY UPDATE`)
	return err
}

// selectAll reads a query whose columns are T's fields, in order.
func selectAll[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
