package catalog

import (
	"context"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// QueueEdit returns a queue's new settings. It runs under the locks of the queue and of its vhost's topology.
type QueueEdit func(queue model.Queue, reach Reach) (model.QueueSettings, error)

// UpdateQueue replaces a queue's editable settings.
func (s *Store) UpdateQueue(ctx context.Context, vhost, name string, edit QueueEdit) error {
	return s.changeTopology(ctx, vhost, func(p *pg.Pipeline, vhostID int32) error {
		queue, err := lockQueue(p, vhostID, name)
		if err != nil {
			return err
		}
		settings, err := edit(queue, Reach{p, vhostID})
		if err == nil {
			saveSettings(p, queue.Changed(vhost, settings))
		}
		return err
	})
}

func saveSettings(p *pg.Pipeline, change model.QueueChange) {
	id, settings := change.Queue.ID, change.Queue.Settings
	p.Add(`UPDATE warren.queues SET (`+editableColumns+`) = (
		SELECT `+editableColumns+` FROM jsonb_populate_record(NULL::warren.queues, $2)) WHERE id = $1`, id, settings)
	if *change.Before.Paused && !*settings.Paused { // its consumers get the whole of expires_ms to come back
		p.Add(`UPDATE warren.queues SET expires_at = greatest(expires_at, now() + warren.ms(expires_ms)) WHERE id = $1`, id)
	}
	if settings.DeadLetterExchange != nil && change.Before.DeadLetterExchange == nil {
		holdDedupKeys(p, id)
	}
}

// holdDedupKeys lets the keys of a queue's messages outlive it. None that exists lasts longer than the latest of all.
func holdDedupKeys(p *pg.Pipeline, queueID int64) {
	p.Add(`
		INSERT INTO warren.dedup_holds SELECT $1, expires_at FROM warren.dedup_keys ORDER BY expires_at DESC LIMIT 1
		ON CONFLICT (queue_id) DO UPDATE SET expires_at = excluded.expires_at`, queueID)
}
