package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

const selectPermissions = `
	SELECT v.name, u.name, p.configure, p.write, p.read, p.send
	FROM warren.permissions p JOIN warren.vhosts v ON v.id = p.vhost_id JOIN warren.users u ON u.id = p.user_id `

// Permissions lists the rights granted in a vhost, by user.
func (s *Store) Permissions(ctx context.Context, vhost string, page model.Page) (permissions []model.Permission, err error) {
	err = s.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		pg.Collect(p.Add(selectPermissions+`WHERE v.name = $4 AND `+pg.OnPage("u.name")+`ORDER BY u.name LIMIT $3`,
			page.After, page.Prefix, page.Limit, vhost), &permissions, scanPermission)
	})
	return permissions, err
}

// UserPermissions lists the rights granted to a user, by vhost.
func (s *Store) UserPermissions(ctx context.Context, user string, page model.Page) (permissions []model.Permission, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		if _, err := findUser(ctx, tx, user); err != nil {
			return err
		}
		permissions, err = selectAll[model.Permission](ctx, tx, selectPermissions+`WHERE u.name = $4 AND `+pg.OnPage("v.name")+`ORDER BY v.name LIMIT $3`,
			page.After, page.Prefix, page.Limit, user)
		return err
	})
	return permissions, err
}

func scanPermission(row pgx.Row) (p model.Permission, err error) {
	err = row.Scan(&p.Vhost, &p.User, &p.Configure, &p.Write, &p.Read, &p.Send)
	return p, err
}

// Permission finds a user's rights in a vhost.
func (s *Store) Permission(ctx context.Context, vhost, user string) (model.Permission, error) {
	// A name sorts first among those that begin with it.
	found, err := s.Permissions(ctx, vhost, model.Page{Prefix: user, Limit: 1})
	if err != nil {
		return model.Permission{}, err
	}
	if len(found) == 0 || found[0].User != user {
		return model.Permission{}, model.Errorf(model.NotFound, "The user %q has no permission in the vhost %q.", user, vhost)
	}
	return found[0], nil
}

// SetPermission grants a user rights in a vhost, or changes the stated ones.
func (s *Store) SetPermission(ctx context.Context, vhost, user string, change model.PermissionChange) (permission model.Permission, created bool, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		held, err := tx.Exec(ctx, `SELECT FROM warren.vhosts WHERE name = $1 FOR KEY SHARE`, vhost)
		if err != nil {
			return err
		}
		if held.RowsAffected() == 0 {
			return model.Missing("vhost", vhost)
		}
		if err := Lock(ctx, tx); err != nil {
			return err
		}
		if _, err := findUser(ctx, tx, user); err != nil {
			return err
		}
		p := &permission
		return tx.QueryRow(ctx, `
			INSERT INTO warren.permissions AS p (vhost_id, user_id, configure, write, read, send)
			VALUES (`+pg.VhostID("$1")+`, `+userID("$2")+`, coalesce($3, ''), coalesce($4, ''), coalesce($5, ''), coalesce($6, ''))
			ON CONFLICT (vhost_id, user_id) DO UPDATE
			SET configure = coalesce($3, p.configure), write = coalesce($4, p.write), read = coalesce($5, p.read), send = coalesce($6, p.send)
			RETURNING $1, $2, configure, write, read, send,
			          NOT EXISTS (SELECT FROM warren.permissions WHERE vhost_id = p.vhost_id AND user_id = p.user_id)`,
			vhost, user, change.Configure, change.Write, change.Read, change.Send,
		).Scan(&p.Vhost, &p.User, &p.Configure, &p.Write, &p.Read, &p.Send, &created)
	})
	return permission, created, err
}

// DeletePermission withdraws a user's rights in a vhost, if there are any.
func (s *Store) DeletePermission(ctx context.Context, vhost, user string) error {
	return s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM warren.permissions WHERE vhost_id = `+pg.VhostID("$1")+` AND user_id = `+userID("$2"), vhost, user)
		return err
	})
}
