package access

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

const (
	selectUsers     = `SELECT name, password_hash, tags, created_at FROM warren.users `
	isAdministrator = `'` + model.TagAdministrator + `' = ANY (tags)`
)

// User finds a user by name.
func (s *Store) User(ctx context.Context, name string) (user model.User, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		user, err = findUser(ctx, tx, name)
		return err
	})
	return user, err
}

// Users lists users by name.
func (s *Store) Users(ctx context.Context, page model.Page) (users []model.User, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		users, err = selectAll[model.User](ctx, tx, selectUsers+`WHERE `+pg.OnPage("name")+`ORDER BY name LIMIT $3`,
			page.After, page.Prefix, page.Limit)
		return err
	})
	return users, err
}

// SetUser creates a user, or changes the stated fields.
func (s *Store) SetUser(ctx context.Context, name string, change model.UserChange) (user model.User, created bool, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		return keepAnAdministrator(ctx, tx, func() error {
			if change.PasswordHash != nil && *change.PasswordHash == "" {
				if err := keepLastPassword(ctx, tx, name); err != nil {
					return err
				}
			}
			if change.PasswordHash != nil {
				if err := endSessions(ctx, tx, model.UserDefinition{Name: name, PasswordHash: *change.PasswordHash}); err != nil {
					return err
				}
			}
			return tx.QueryRow(ctx, `
				INSERT INTO warren.users AS u (name, password_hash, tags) VALUES ($1, coalesce($2, ''), coalesce($3, '{}'::text[]))
				ON CONFLICT (name) DO UPDATE SET password_hash = coalesce($2, u.password_hash), tags = coalesce($3, u.tags)
				RETURNING name, password_hash, tags, created_at, `+userID("$1")+` IS NULL`, name, change.PasswordHash, change.Tags,
			).Scan(&user.Name, &user.PasswordHash, &user.Tags, &user.CreatedAt, &created)
		})
	})
	return user, created, err
}

// DeleteUser deletes a user with their tokens and rights, if the user exists. Their channels time out at once,
// or a later user of that name would own them.
func (s *Store) DeleteUser(ctx context.Context, name string) error {
	return s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `
			UPDATE warren.channels SET ended = true, expires_at = now()
			WHERE user_name = $1 AND NOT ended AND `+userID("$1")+` IS NOT NULL`, name); err != nil {
			return err
		}
		return keepAnAdministrator(ctx, tx, func() error {
			_, err := tx.Exec(ctx, `DELETE FROM warren.users WHERE name = $1`, name)
			return err
		})
	})
}

// keepAnAdministrator makes a change to the users, and refuses it if it takes away the last administrator.
func keepAnAdministrator(ctx context.Context, tx pgx.Tx, change func() error) error {
	const administered = `SELECT EXISTS (SELECT FROM warren.users WHERE ` + isAdministrator + `)`
	if err := Lock(ctx, tx); err != nil {
		return err
	}
	var before, after bool
	if err := tx.QueryRow(ctx, administered).Scan(&before); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	if err := tx.QueryRow(ctx, administered).Scan(&after); err != nil {
		return err
	}
	if before && !after {
		return model.Errorf(model.Conflict, "That would leave no administrator. Give another user the tag %q first.", model.TagAdministrator)
	}
	return nil
}

func findUser(ctx context.Context, tx pgx.Tx, name string) (user model.User, err error) {
	err = tx.QueryRow(ctx, selectUsers+`WHERE name = $1`, name).Scan(&user.Name, &user.PasswordHash, &user.Tags, &user.CreatedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return user, model.Errorf(model.NotFound, "There is no user %q.", name)
	}
	return user, err
}

// userID is the id of the user whose name is the given parameter.
func userID(parameter string) string {
	return `(SELECT id FROM warren.users WHERE name = ` + parameter + `)`
}
