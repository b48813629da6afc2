package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// UserDefinitions reads every user, with its password hash.
func (s *Store) UserDefinitions(ctx context.Context) (users []model.UserDefinition, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) error {
		users, err = ReadDefinitions(ctx, tx)
		return err
	})
	return users, err
}

// ReadDefinitions is UserDefinitions within a transaction.
func ReadDefinitions(ctx context.Context, tx pgx.Tx) ([]model.UserDefinition, error) {
	rows, _ := tx.Query(ctx, `SELECT name, password_hash, tags FROM warren.users ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[model.UserDefinition])
}

// WriteDefinitions writes an import's users and permissions. The ids are those of its vhosts, by name.
func WriteDefinitions(ctx context.Context, tx pgx.Tx, changes model.Definitions, ids map[string]int32) error {
	return keepAnAdministrator(ctx, tx, func() error { return writeAccess(ctx, tx, changes, ids) })
}

func writeAccess(ctx context.Context, tx pgx.Tx, changes model.Definitions, ids map[string]int32) error {
	type userRow struct {
		Name         string   `json:"name"`
		PasswordHash string   `json:"password_hash"`
		Tags         []string `json:"tags"`
	}
	type permissionRow struct {
		VhostID   int32  `json:"vhost_id"`
		User      string `json:"user_name"`
		Configure string `json:"configure"`
		Write     string `json:"write"`
		Read      string `json:"read"`
		Send      string `json:"send"`
	}
	users := pg.InsertInto("warren.users", `name, password_hash, tags`)
	users.SQL += `ON CONFLICT (name) DO UPDATE SET password_hash = excluded.password_hash, tags = excluded.tags`
	const permissionRows = `json_to_recordset($1) AS r (vhost_id integer, user_name text, configure text, write text, read text, send text)
		JOIN warren.users u ON u.name = r.user_name COLLATE "C"`
	granted := pg.RowSet{SQL: `
		INSERT INTO warren.permissions (vhost_id, user_id, configure, write, read, send)
		SELECT r.vhost_id, u.id, r.configure, r.write, r.read, r.send FROM ` + permissionRows + `
		ON CONFLICT (vhost_id, user_id)
		DO UPDATE SET configure = excluded.configure, write = excluded.write, read = excluded.read, send = excluded.send`}
	revoked := pg.RowSet{SQL: `DELETE FROM warren.permissions p USING ` + permissionRows + ` WHERE p.vhost_id = r.vhost_id AND p.user_id = u.id`}
	for _, u := range changes.Users {
		users.Add(userRow{u.Name, u.PasswordHash, append([]string{}, u.Tags...)})
	}
	for _, v := range changes.Vhosts {
		for _, p := range v.Permissions {
			granted.Add(permissionRow{ids[v.Name], p.User, p.Configure, p.Write, p.Read, p.Send})
		}
		for _, name := range v.Barred {
			revoked.Add(permissionRow{VhostID: ids[v.Name], User: name})
		}
	}
	if err := endSessions(ctx, tx, changes.Users...); err != nil {
		return err
	}
	return pg.WriteAll(ctx, tx, users, granted, revoked)
}
