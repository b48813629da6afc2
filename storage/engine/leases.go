package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

func (e *Engine) findLeases(ctx context.Context, sql string, args ...any) (leases []model.Lease, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(sql, args...), &leases, func(row pgx.Row) (model.Lease, error) {
			var lease []byte
			if err := row.Scan(&lease); err != nil {
				return model.Lease{}, err
			}
			return model.Lease(lease), nil
		})
		return nil
	})
	return leases, err
}

const selectHeld = `SELECT lease FROM warren.leased WHERE holder_id = ANY ($1)`

// Abandon requeues a part of what these channels and consumers hold, and frees the slots of their lapsed leases.
// It counts the messages, and tells whether there may be more.
func (e *Engine) Abandon(ctx context.Context, vhost model.VhostRef, holders []int64) (requeued int, more bool, err error) {
	leases, err := e.findLeases(ctx, selectHeld+` UNION ALL SELECT lease FROM warren.lapsed WHERE holder_id = ANY ($1) LIMIT $2`, holders, partRows)
	if err != nil || leases == nil {
		return 0, false, err
	}
	outcome, err := e.Do(vhost, rules.Return(model.Return{Cause: model.Abandon}.For(leases)))
	return outcome.Done, len(leases) == partRows, err
}

// Pass gives a consumer's leases to its channel, or to nobody for 0. Its prefetch bounds their number.
func (e *Engine) Pass(ctx context.Context, vhost model.VhostRef, consumerID, channelID int64) error {
	leases, err := e.findLeases(ctx, selectHeld, []int64{consumerID})
	if err == nil && leases != nil {
		_, err = e.Do(vhost, rules.Pass{Leases: leases, To: channelID})
	}
	return err
}

// doubts are leases that nobody was sent, and that may be stored all the same.
type doubts struct {
	mu     sync.Mutex
	leases map[model.VhostRef][]model.Lease
}

// ReleaseLater notes such leases, which would otherwise be waited out and spend a delivery.
func (e *Engine) ReleaseLater(vhost model.VhostRef, leases []model.Lease) {
	e.doubts.mu.Lock()
	defer e.doubts.mu.Unlock()
	if e.doubts.leases == nil {
		e.doubts.leases = map[model.VhostRef][]model.Lease{}
	}
	e.doubts.leases[vhost] = append(e.doubts.leases[vhost], leases...)
}

// ReleaseDoubtful releases the leases that were noted. What it fails to release is left for the next call.
// A step that is still committing has its queue's lock as a rule, so the release comes after it.
func (e *Engine) ReleaseDoubtful() (failures error) {
	e.doubts.mu.Lock()
	open := e.doubts.leases
	e.doubts.leases = nil
	e.doubts.mu.Unlock()
	for vhost, all := range open {
		for leases := range slices.Chunk(all, partRows) {
			if _, err := e.Do(vhost, rules.Return(model.Return{Cause: model.Release}.For(leases))); err != nil {
				e.ReleaseLater(vhost, leases)
				failures = errors.Join(failures, err)
			}
		}
	}
	return failures
}

// Poll returns those of the queues whose waiters should look again, in case a wake-up was lost.
func (e *Engine) Poll(ctx context.Context, queueIDs []int64) (worthALook []int64, err error) {
	err = e.db.Query(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT warren.poll($1)`, queueIDs).Scan(&worthALook)
	})
	return worthALook, err
}
