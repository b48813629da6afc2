package access

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// auditPart is how many entries one statement looks at.
const auditPart = 100_000

// Audit lists up to "most" entries that are younger than the retention, newest first, from below an id. It returns the id to go on
// from, or 0 at the end.
func (s *Store) Audit(ctx context.Context, f model.AuditFilter, retention time.Duration, below int64, most int) (entries []model.AuditEntry, next int64, err error) {
	const part = `SELECT * FROM warren.audit WHERE id < $1 ORDER BY id DESC`
	err = s.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(`
			SELECT id, at, user_name, address, action, vhost, name FROM (`+part+` LIMIT $2) part
			WHERE at > now() - $3::interval AND user_name = coalesce($4, user_name) AND coalesce($5, action) IN (action, split_part(action, '.', 1))
			  AND vhost = coalesce($6, vhost) AND name = coalesce($7, name)
			ORDER BY id DESC LIMIT $8`, below, auditPart, retention, f.User, f.Action, f.Vhost, f.Name, most+1),
			&entries, func(row pgx.Row) (e model.AuditEntry, err error) {
				err = row.Scan(&e.ID, &e.At, &e.User, &e.Address, &e.Action, &e.Vhost, &e.Name)
				return e, err
			})
		if err := p.Send(); err != nil {
			return err
		}
		if next = 0; len(entries) > most {
			entries, next = entries[:most], entries[most-1].ID
		} else {
			p.Add(`SELECT id FROM (`+part+` OFFSET $2 - 1 LIMIT 1) last WHERE at > now() - $3::interval`, below, auditPart, retention).Into(&next)
		}
		return nil
	})
	return entries, next, err
}

// TrimAudit deletes the entries that are older than the retention.
func (s *Store) TrimAudit(ctx context.Context, retention time.Duration) (err error) {
	for more := true; more && err == nil; {
		err = s.db.Look(ctx, func(p *pg.Pipeline) error {
			p.SkipFlush()
			p.Add(`
				WITH trimmed AS (
					DELETE FROM warren.audit WHERE id = ANY (ARRAY(
						SELECT id FROM (SELECT id, at FROM warren.audit ORDER BY id LIMIT $2) oldest WHERE at <= now() - $1::interval)) RETURNING 1)
				SELECT count(*) = $2 FROM trimmed`, retention, model.MaxBatch).Into(&more)
			return nil
		})
	}
	return err
}
