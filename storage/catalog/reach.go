package catalog

import (
	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// Reach follows bindings and alternate exchanges, inside a change to a vhost's topology.
type Reach struct {
	p       *pg.Pipeline
	vhostID int32
}

// Upstream names the exchanges whose messages can reach a queue or an exchange.
func (r Reach) Upstream(destination string, isExchange bool) (exchanges []string, err error) {
	r.p.Add(`
		WITH RECURSIVE reached (name, is_exchange) AS (
			SELECT $2::text COLLATE "C", $3::boolean
			UNION
			SELECT earlier.name, true FROM reached, LATERAL (
				SELECT source FROM warren.bindings WHERE destination = reached.name AND vhost_id = $1 AND to_exchange = is_exchange
				UNION ALL
				SELECT name FROM warren.exchanges WHERE is_exchange AND alternate_exchange = reached.name COLLATE "default" AND vhost_id = $1
			) earlier (name))
		SELECT ARRAY(SELECT name FROM reached WHERE is_exchange)`, r.vhostID, destination, isExchange).Into(&exchanges)
	err = r.p.Send()
	return exchanges, err
}

// Downstream gives the distinct settings of the queues that an exchange's messages can reach. The default exchange,
// which can be an alternate, reaches them all.
func (r Reach) Downstream(exchange string) (settings []model.QueueSettings, err error) {
	pg.Collect(r.p.Add(`
		WITH RECURSIVE reached (name, is_exchange) AS (
			SELECT $2::text COLLATE "C", true
			UNION
			SELECT later.* FROM reached, LATERAL (
				SELECT destination, to_exchange FROM warren.bindings WHERE source = reached.name AND vhost_id = $1
				UNION ALL
				SELECT alternate_exchange COLLATE "C", true FROM warren.exchanges WHERE vhost_id = $1 AND name = reached.name
				UNION ALL
				SELECT name, false FROM warren.queues WHERE vhost_id = $1 AND reached.name = $3
			) later WHERE is_exchange)
		SELECT DISTINCT to_jsonb(q) FROM reached,
		LATERAL (SELECT `+settingColumns+` FROM warren.queues WHERE vhost_id = $1 AND name = reached.name LIMIT 1) q
		WHERE NOT is_exchange`, r.vhostID, exchange, model.DefaultExchange),
		&settings, func(row pgx.Row) (s model.QueueSettings, err error) {
			err = row.Scan(&s)
			return s, err
		})
	err = r.p.Send()
	return settings, err
}
