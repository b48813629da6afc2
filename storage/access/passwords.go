package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

// Rehash stores another hash of the same password, unless the hash is no longer the old one.
func (s *Store) Rehash(ctx context.Context, name, old, replacement string) error {
	return s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE warren.users SET password_hash = $3 WHERE name = $1 AND password_hash = $2`, name, old, replacement)
		return err
	})
}

// ReplacePassword changes a user's password, unless its hash is no longer the old one.
func (s *Store) ReplacePassword(ctx context.Context, name, old, replacement string) (replaced bool, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if err := Lock(ctx, tx); err != nil {
			return err
		}
		user, err := findUser(ctx, tx, name)
		if replaced = err == nil && user.PasswordHash == old; !replaced {
			return err
		}
		return setPassword(ctx, tx, name, replacement)
	})
	return replaced, err
}

func setPassword(ctx context.Context, tx pgx.Tx, name, hash string) error {
	if err := endSessions(ctx, tx, model.UserDefinition{Name: name, PasswordHash: hash}); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE warren.users SET password_hash = $2 WHERE name = $1`, name, hash)
	return err
}

// endSessions revokes the console sessions of those users whose stored hash is about to change to the given one.
func endSessions(ctx context.Context, tx pgx.Tx, users ...model.UserDefinition) error {
	if len(users) == 0 {
		return nil // even a statement that deletes nothing would make every node reload its users
	}
	names, hashes := make([]string, len(users)), make([]string, len(users))
	for i, user := range users {
		names[i], hashes[i] = user.Name, user.PasswordHash
	}
	_, err := tx.Exec(ctx, `
		DELETE FROM warren.tokens t USING warren.users u, unnest($1::text[], $2::text[]) AS changed (name, password_hash)
		WHERE u.name = changed.name COLLATE "C" AND u.password_hash <> changed.password_hash AND t.user_id = u.id AND t.description = $3`,
		names, hashes, model.ConsoleSession)
	return err
}

// keepLastPassword stops a script with an unset variable from locking everyone out.
func keepLastPassword(ctx context.Context, tx pgx.Tx, name string) error {
	var last bool
	err := tx.QueryRow(ctx, `SELECT coalesce(bool_and(name = $1), false) FROM warren.users WHERE `+canAdminister, name).Scan(&last)
	if err == nil && last {
		return model.Errorf(model.Conflict, "An empty password removes the password, and no other administrator has one.")
	}
	return err
}

const (
	canAdminister     = `password_hash <> '' AND ` + isAdministrator
	selectIsLockedOut = `SELECT NOT EXISTS (SELECT FROM warren.users WHERE ` + canAdminister + `)`
)

// IsLockedOut reports whether no administrator has a password.
func (s *Store) IsLockedOut(ctx context.Context) (lockedOut bool, err error) {
	err = s.db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, selectIsLockedOut).Scan(&lockedOut)
	})
	return lockedOut, err
}

// Unlock makes the first administrator, and gives that user the password, unless an administrator has one by now.
func (s *Store) Unlock(ctx context.Context, passwordHash string) (unlocked bool, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if err := Lock(ctx, tx); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, selectIsLockedOut).Scan(&unlocked); err != nil || !unlocked {
			return err
		}
		return makeFirstAdministrator(ctx, tx, passwordHash)
	})
	return unlocked, err
}

// makeFirstAdministrator may find an ordinary user of that name, whose tokens must not gain an administrator's rights.
func makeFirstAdministrator(ctx context.Context, tx pgx.Tx, passwordHash string) error {
	const name = model.FirstAdministrator
	for _, sql := range []string{
		`INSERT INTO warren.users (name) VALUES ($1) ON CONFLICT DO NOTHING`,
		`DELETE FROM warren.tokens WHERE user_id = (SELECT id FROM warren.users WHERE name = $1 AND NOT ` + isAdministrator + `)`,
		`UPDATE warren.users SET tags = tags || '` + model.TagAdministrator + `'::text WHERE name = $1 AND NOT ` + isAdministrator,
	} {
		if _, err := tx.Exec(ctx, sql, name); err != nil {
			return err
		}
	}
	return setPassword(ctx, tx, name, passwordHash)
}
