package storage

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

var errDryRun = errors.New("a dry run is rolled back")

// ImportDefinitions creates those of the vhosts that are missing, shows plan what they hold and the users,
// and writes what it returns: new topology, and new or changed users and permissions. Nobody else changes
// any of it meanwhile. A dry run does the same and rolls back, so that it fails where the import would.
// plan may be called more than once.
func (s *Store) ImportDefinitions(ctx context.Context, vhosts []string, dryRun bool, plan func(current model.Definitions) (model.Definitions, error)) error {
	err := s.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		current, ids, err := lockDefinitions(ctx, tx, vhosts)
		if err != nil {
			return err
		}
		changes, err := plan(current)
		if err != nil {
			return err
		}
		if err := insertTopology(ctx, tx, changes.Vhosts, ids); err != nil {
			return err
		}
		if err := keepAnAdministrator(ctx, tx, func() error { return writeAccess(ctx, tx, changes, ids) }); err != nil {
			return err
		}
		if dryRun {
			return errDryRun
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// lockDefinitions also returns the vhosts' ids by name.
func lockDefinitions(ctx context.Context, tx pgx.Tx, names []string) (current model.Definitions, ids map[string]int32, err error) {
	rows, _ := tx.Query(ctx, `
		INSERT INTO warren.vhosts (name) SELECT unnest($1::text[]) EXCEPT SELECT name FROM warren.vhosts ORDER BY 1
		ON CONFLICT DO NOTHING RETURNING id`, names)
	created, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	if err != nil {
		return current, nil, err
	}
	vhosts, err := queryVhosts(ctx, tx, `WHERE name = ANY($1) ORDER BY id FOR NO KEY UPDATE`, names)
	if err != nil {
		return current, nil, err
	}
	if len(vhosts) < len(names) {
		return current, nil, model.Errorf(model.Unavailable, "A vhost was being deleted, and nothing was imported. Try again.")
	}
	if err := lockAccess(ctx, tx); err != nil {
		return current, nil, err
	}
	if current.Vhosts, err = readVhostDefinitions(ctx, tx, vhosts); err != nil {
		return current, nil, err
	}
	ids = make(map[string]int32, len(vhosts))
	for i, vhost := range vhosts {
		ids[vhost.Name], current.Vhosts[i].IsNew = vhost.ID, slices.Contains(created, vhost.ID)
	}
	current.Users, err = readUserDefinitions(ctx, tx)
	return current, ids, err
}

// rowSet is a statement that takes all of its rows as one JSON array.
type rowSet struct {
	sql  string
	rows []any
}

func (r *rowSet) add(row any) { r.rows = append(r.rows, row) }

func writeAll(ctx context.Context, tx pgx.Tx, sets ...rowSet) error {
	for _, set := range sets {
		// Even a statement that writes nothing would make every node reload its users.
		if len(set.rows) == 0 {
			continue
		}
		if _, err := tx.Exec(ctx, set.sql, set.rows); err != nil {
			return err
		}
	}
	return nil
}

func insertInto(table, columns string) rowSet {
	return rowSet{sql: `INSERT INTO ` + table + ` (` + columns + `) SELECT ` + columns + ` FROM json_populate_recordset(NULL::` + table + `, $1) `}
}

func insertTopology(ctx context.Context, tx pgx.Tx, vhosts []model.VhostDefinition, ids map[string]int32) error {
	type exchangeRow struct {
		VhostID    int32  `json:"vhost_id"`
		Name       string `json:"name"`
		Type       string `json:"type"`
		Durable    bool   `json:"durable"`
		AutoDelete bool   `json:"auto_delete"`
		Internal   bool   `json:"internal"`
		Alternate  string `json:"alternate_exchange,omitempty"`
	}
	type queueRow struct {
		VhostID int32 `json:"vhost_id"`
		model.QueueDefinition
	}
	type bindingRow struct {
		VhostID     int32  `json:"vhost_id"`
		ID          string `json:"id"`
		Source      string `json:"source"`
		Destination string `json:"destination"`
		ToExchange  bool   `json:"to_exchange"`
		RoutingKey  string `json:"routing_key"`
		Arguments   string `json:"arguments"`
	}
	exchanges := insertInto("warren.exchanges", `vhost_id, name, type, durable, auto_delete, internal, alternate_exchange`)
	queues := insertInto("warren.queues", `vhost_id, name, `+settingColumns)
	bindings := insertInto("warren.bindings", `vhost_id, id, `+bindingColumns)
	for _, v := range vhosts {
		id := ids[v.Name]
		for _, e := range v.Exchanges {
			exchanges.add(exchangeRow{id, e.Name, e.Type, e.Durable, e.AutoDelete, e.Internal, e.Alternate})
		}
		for _, q := range v.Queues {
			queues.add(queueRow{id, q})
		}
		for _, b := range v.Bindings {
			bindings.add(bindingRow{id, b.ID(), b.Source, b.Destination, b.ToExchange, b.RoutingKey, b.Arguments})
		}
	}
	return writeAll(ctx, tx, exchanges, queues, bindings)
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
	}
	users := insertInto("warren.users", `name, password_hash, tags`)
	users.sql += `ON CONFLICT (name) DO UPDATE SET password_hash = excluded.password_hash, tags = excluded.tags`
	const permissionRows = `json_to_recordset($1) AS r (vhost_id integer, user_name text, configure text, write text, read text)
		JOIN warren.users u ON u.name = r.user_name COLLATE "C"`
	granted := rowSet{sql: `
		INSERT INTO warren.permissions (vhost_id, user_id, configure, write, read)
		SELECT r.vhost_id, u.id, r.configure, r.write, r.read FROM ` + permissionRows + `
		ON CONFLICT (vhost_id, user_id) DO UPDATE SET configure = excluded.configure, write = excluded.write, read = excluded.read`}
	revoked := rowSet{sql: `DELETE FROM warren.permissions p USING ` + permissionRows + ` WHERE p.vhost_id = r.vhost_id AND p.user_id = u.id`}
	for _, u := range changes.Users {
		users.add(userRow{u.Name, u.PasswordHash, append([]string{}, u.Tags...)})
	}
	for _, v := range changes.Vhosts {
		for _, p := range v.Permissions {
			granted.add(permissionRow{ids[v.Name], p.User, p.Configure, p.Write, p.Read})
		}
		for _, name := range v.Barred {
			revoked.add(permissionRow{VhostID: ids[v.Name], User: name})
		}
	}
	if err := endSessions(ctx, tx, changes.Users...); err != nil {
		return err
	}
	return writeAll(ctx, tx, users, granted, revoked)
}
