package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

const bindingColumns = `source, destination, to_exchange, routing_key, arguments`

func scanBinding(row pgx.Row) (b model.Binding, err error) {
	err = row.Scan(&b.Source, &b.Destination, &b.ToExchange, &b.RoutingKey, &b.Arguments)
	return b, err
}

// Ends are what a binding joins.
type Ends struct {
	SourceType string
	// Queue is nil where the destination is an exchange.
	Queue *model.Queue
	Reach Reach
}

func findEnds(p *pg.Pipeline, vhostID int32, b model.Binding) (ends Ends, err error) {
	var (
		queues   []model.Queue
		exchange string
	)
	ends.Reach = Reach{p, vhostID}
	const typeOf = `SELECT type FROM warren.exchanges WHERE vhost_id = $1 AND name = $2`
	p.Add(typeOf, vhostID, b.Source).Into(&ends.SourceType)
	if b.ToExchange {
		p.Add(typeOf, vhostID, b.Destination).Into(&exchange)
	} else {
		pg.Collect(p.Add(selectQueues+`WHERE q.vhost_id = $1 AND q.name = $2`, vhostID, b.Destination), &queues, scanQueue)
	}
	switch err := p.Send(); {
	case err != nil:
		return ends, err
	case ends.SourceType == "":
		return ends, model.Missing("exchange", b.Source)
	case b.ToExchange && exchange == "":
		return ends, model.Missing("exchange", b.Destination)
	case b.ToExchange:
		return ends, nil
	}
	queue, err := only(queues, nil, "queue", b.Destination)
	ends.Queue = &queue
	return ends, err
}

// Bind creates a binding unless it exists, if its ends exist and pass the check.
func (s *Store) Bind(ctx context.Context, vhost string, b model.Binding, check func(Ends) error) (created bool, err error) {
	err = s.changeTopology(ctx, vhost, func(p *pg.Pipeline, vhostID int32) error {
		ends, err := findEnds(p, vhostID, b)
		if err == nil {
			err = check(ends)
		}
		if err != nil {
			return err
		}
		created = false
		p.Add(`INSERT INTO warren.bindings (vhost_id, id, `+bindingColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT DO NOTHING RETURNING true`,
			vhostID, b.ID(), b.Source, b.Destination, b.ToExchange, b.RoutingKey, b.Arguments).Into(&created)
		return nil
	})
	return created, err
}

// Binding finds a binding by id.
func (s *Store) Binding(ctx context.Context, vhost, id string) (binding model.Binding, found bool, err error) {
	var bindings []model.Binding
	err = s.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		pg.Collect(p.Add(`SELECT `+bindingColumns+` FROM warren.bindings WHERE id = $2 AND vhost_id = `+pg.VhostID("$1"), vhost, id), &bindings, scanBinding)
	})
	if err != nil || len(bindings) == 0 {
		return binding, false, err
	}
	return bindings[0], true, nil
}

// Unbind deletes a binding, if it exists.
func (s *Store) Unbind(ctx context.Context, vhost, id string) error {
	return s.changeTopology(ctx, vhost, func(p *pg.Pipeline, vhostID int32) error {
		p.Add(`DELETE FROM warren.bindings WHERE id = $2 AND vhost_id = $1`, vhostID, id)
		return nil
	})
}

// Bindings lists a vhost's bindings by source and id. The page's After is the id and the source, joined.
func (s *Store) Bindings(ctx context.Context, vhost string, filter model.BindingFilter, page model.Page) (bindings []model.Binding, err error) {
	owner, err := s.Vhost(ctx, vhost)
	if err != nil {
		return nil, err
	}
	split := min(len(page.After), len(model.Binding{}.ID()))
	err = s.db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		// Planned each time, since the best index depends on the filter.
		rows, _ := conn.Query(ctx, `
			SELECT `+bindingColumns+` FROM warren.bindings
			WHERE vhost_id = $1 AND (source, vhost_id, id) > ($2, $1, $3) AND starts_with(source, $4)
			  AND ($5::text IS NULL OR source = $5) AND ($6::text IS NULL OR destination = $6) AND ($7::boolean IS NULL OR to_exchange = $7)
			ORDER BY source, id LIMIT $8`, pgx.QueryExecModeCacheDescribe,
			owner.ID, page.After[split:], page.After[:split], page.Prefix, filter.Source, filter.Destination, filter.ToExchange, page.Limit)
		bindings, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (model.Binding, error) { return scanBinding(row) })
		return err
	})
	return bindings, err
}
