package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// RoutingChanges bring a node's routing table from one version to the present one.
type RoutingChanges struct {
	VhostID int32
	Version model.RoutingVersion
	// Whole means that these are all the exchanges and bindings, and replace the table.
	Whole            bool
	Exchanges        []model.Exchange
	Bindings         map[string]model.Binding
	RemovedExchanges []string
	RemovedBindings  []string
}

// RoutingSince returns what has changed in a vhost since a version, of which the zero value knows nothing.
func (s *Store) RoutingSince(ctx context.Context, vhost string, since model.RoutingVersion) (changes RoutingChanges, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) error {
		changes = RoutingChanges{Version: model.RoutingVersion{Epoch: s.db.Epoch()}, Bindings: map[string]model.Binding{}}
		var (
			known                 bool
			exchanges, bindingIDs []string
		)
		p := pg.NewPipeline(ctx, tx.Conn())
		// Log ids are unique across vhosts, so one that was deleted and made again does not know the old version.
		p.Add(`
			SELECT v.id, (SELECT l.id FROM warren.routing_log l WHERE l.vhost_id = v.id ORDER BY l.id DESC LIMIT 1), known, exchanges, bindings
			FROM warren.vhosts v,
			LATERAL (SELECT $3 AND EXISTS (SELECT FROM warren.routing_log WHERE vhost_id = v.id AND id = $2) AS known) k,
			LATERAL (SELECT array_remove(array_agg(DISTINCT exchange), NULL) AS exchanges, array_remove(array_agg(DISTINCT binding_id), NULL) AS bindings
			         FROM warren.routing_log WHERE known AND vhost_id = v.id AND id > $2) changed
			WHERE v.name = $1`, vhost, since.LogID, since.Epoch == changes.Version.Epoch,
		).Into(&changes.VhostID, &changes.Version.LogID, &known, &exchanges, &bindingIDs)
		if err := p.Send(); err != nil {
			return err
		}
		if changes.VhostID == 0 {
			return model.Missing("vhost", vhost)
		}
		if changes.Version == since {
			return nil
		}

		const (
			allExchanges = `SELECT ` + exchangeColumns + ` FROM warren.exchanges WHERE vhost_id = $1`
			allBindings  = `SELECT id, ` + bindingColumns + ` FROM warren.bindings WHERE vhost_id = $1`
		)
		addBinding := func(rows pgx.Rows) error {
			var (
				id string
				b  model.Binding
			)
			err := rows.Scan(&id, &b.Source, &b.Destination, &b.ToExchange, &b.RoutingKey, &b.Arguments)
			changes.Bindings[id] = b
			return err
		}
		if changes.Whole = !known; changes.Whole {
			pg.Collect(p.Add(allExchanges, changes.VhostID), &changes.Exchanges, scanExchange)
			p.Add(allBindings, changes.VhostID).Each(addBinding)
			return p.Send()
		}
		p.Add(`SELECT warren.begin(true, current_setting('lock_timeout'))`)
		pg.Collect(p.Add(allExchanges+` AND name = ANY ($2)`, changes.VhostID, exchanges), &changes.Exchanges, scanExchange)
		p.Add(allBindings+` AND id = ANY ($2)`, changes.VhostID, bindingIDs).Each(addBinding)
		if err := p.Send(); err != nil {
			return err
		}
		changes.noteRemoved(exchanges, bindingIDs)
		return nil
	})
	return changes, err
}

// noteRemoved lists what the log names and the tables no longer hold.
func (c *RoutingChanges) noteRemoved(exchanges, bindingIDs []string) {
	present := make(map[string]bool, len(c.Exchanges))
	for _, exchange := range c.Exchanges {
		present[exchange.Name] = true
	}
	for _, name := range exchanges {
		if !present[name] {
			c.RemovedExchanges = append(c.RemovedExchanges, name)
		}
	}
	for _, id := range bindingIDs {
		if _, ok := c.Bindings[id]; !ok {
			c.RemovedBindings = append(c.RemovedBindings, id)
		}
	}
}

// TrimRoutingLog forgets changes that every running node has had ten minutes to see. One that has not reloads its table.
func (s *Store) TrimRoutingLog(ctx context.Context) error {
	return s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			DELETE FROM warren.routing_log l USING (
				SELECT vhost_id, max(id) AS kept, vhost_id NOT IN (SELECT id FROM warren.vhosts) AS gone
				FROM warren.routing_log WHERE logged_at < now() - interval '10 minutes' GROUP BY vhost_id) old
			WHERE l.vhost_id = old.vhost_id AND (l.id < old.kept OR old.gone)`)
		return err
	})
}
