package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/access"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

var errDryRun = errors.New("a dry run is rolled back")

// ImportDefinitions creates those of the vhosts that are missing, shows plan what they hold and the users,
// and writes what it returns: new topology, and new or changed users and permissions. Nobody else changes
// any of it meanwhile. A dry run does the same and rolls back, so that it fails where the import would.
// plan may be called more than once.
func (s *Store) ImportDefinitions(ctx context.Context, vhosts []string, dryRun bool, plan func(current model.Definitions) (model.Definitions, error)) error {
	err := s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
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
		if err := access.WriteDefinitions(ctx, tx, changes, ids); err != nil {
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
	if err := access.Lock(ctx, tx); err != nil {
		return current, nil, err
	}
	// No tick may come between reading a schedule and writing it back.
	err = tx.QueryRow(ctx, `
		WITH locked AS (SELECT FROM warren.schedules WHERE vhost_id IN (SELECT id FROM warren.vhosts WHERE name = ANY($1)) FOR UPDATE)
		SELECT clock_timestamp(), count(*) FROM locked`, names).Scan(&current.ReadAt, nil)
	if err != nil {
		return current, nil, err
	}
	if current.Vhosts, err = readVhostDefinitions(ctx, tx, vhosts); err != nil {
		return current, nil, err
	}
	ids = make(map[string]int32, len(vhosts))
	for i, vhost := range vhosts {
		ids[vhost.Name], current.Vhosts[i].IsNew = vhost.ID, slices.Contains(created, vhost.ID)
	}
	current.Users, err = access.ReadDefinitions(ctx, tx)
	return current, ids, err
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
	exchanges := pg.InsertInto("warren.exchanges", `vhost_id, name, type, durable, auto_delete, internal, alternate_exchange`)
	queues := pg.InsertInto("warren.queues", `vhost_id, name, `+settingColumns)
	bindings := pg.InsertInto("warren.bindings", `vhost_id, id, `+bindingColumns)
	var schedules pgx.Batch
	for _, v := range vhosts {
		id := ids[v.Name]
		for _, s := range v.Schedules {
			schedules.Queue(saveSchedule, scheduleRow(id, s)...)
		}
		for _, e := range v.Exchanges {
			exchanges.Add(exchangeRow{id, e.Name, e.Type, e.Durable, e.AutoDelete, e.Internal, e.Alternate})
		}
		for _, q := range v.Queues {
			queues.Add(queueRow{id, q})
		}
		for _, b := range v.Bindings {
			bindings.Add(bindingRow{id, b.ID(), b.Source, b.Destination, b.ToExchange, b.RoutingKey, b.Arguments})
		}
	}
	if err := tx.SendBatch(ctx, &schedules).Close(); err != nil {
		return err
	}
	return pg.WriteAll(ctx, tx, exchanges, queues, bindings)
}
