package pg

import (
	"context"

	"github.com/warrenmq/warren/storage/model"
)

// OnPage is the condition that a column is on a model.Page whose After and Prefix are $1 and $2.
// The range lets an index serve the prefix.
func OnPage(column string) string {
	return column + ` > $1 AND ` + column + ` >= $2 AND ` + column + ` <= $2 || repeat(chr(1114111), 64) `
}

// VhostID is the id of the vhost whose name is the given parameter.
func VhostID(parameter string) string {
	return `(SELECT id FROM warren.vhosts WHERE name = ` + parameter + `)`
}

// InVhost adds the lookup of a vhost to the statements that need it, so that a missing vhost is told
// from a missing thing in it.
func (db *DB) InVhost(ctx context.Context, vhost string, read func(*Pipeline)) error {
	var id int32
	err := db.Look(ctx, func(p *Pipeline) error {
		p.Add(`SELECT id FROM warren.vhosts WHERE name = $1`, vhost).Into(&id)
		read(p)
		return nil
	})
	if err == nil && id == 0 {
		return model.Missing("vhost", vhost)
	}
	return err
}

// RetryAt is when to try again what has been refused since a time: after a tenth of its age, but from 1 to 30 seconds.
func RetryAt(since string) string {
	return `now() + least(greatest((now() - ` + since + `) / 10, '1 second'), '30 seconds')`
}
