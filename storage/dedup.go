package storage

import (
	"bytes"
	"hash/fnv"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
)

// Dedup makes an entry a duplicate of any earlier one of the same user, exchange, routing key and Key.
type Dedup struct {
	Key string
	// QuotedKey is the header that Key was unquoted from, or "". Schema version 6 stored keys with their quotes.
	QuotedKey string
	WindowMs  int64
	// Fingerprint, if both have one, must be that of the earlier entry.
	Fingerprint []byte
	// ReplyQueue is remembered for a call.
	ReplyQueue string
	// digests are those of Key and of any QuotedKey. The first is the one to store.
	digests [][32]byte
}

// firstUse is what is remembered of a key.
type firstUse struct {
	receipt     model.Receipt
	fingerprint []byte
}

func (d *Dedup) scope(vhostID int32, user string, m *model.Message) {
	d.digests = append(d.digests[:0], model.DedupDigest(vhostID, user, m, d.Key))
	if d.QuotedKey != "" {
		d.digests = append(d.digests, model.DedupDigest(vhostID, user, m, d.QuotedKey))
	}
}

// repeats tells whether the key has been used, and if so returns the answer to a repeat.
func (d *Dedup) repeats(seen map[[32]byte]firstUse) (model.Receipt, bool, *model.Error) {
	for _, digest := range d.digests {
		first, used := seen[digest]
		if !used {
			continue
		}
		if d.Fingerprint != nil && first.fingerprint != nil && !bytes.Equal(d.Fingerprint, first.fingerprint) {
			return model.Receipt{}, true, model.Errorf(model.KeyReused,
				"This Idempotency-Key was used for another payload, in the message %q. Give each message a key of its own.", first.receipt.MessageID)
		}
		return first.receipt, true, nil
	}
	return model.Receipt{}, false, nil
}

// dedupLock is shared by all keys of an exchange and routing key, so that a batch takes few locks.
// Nodes must agree on it, so it must never change.
func dedupLock(vhostID int32, m *model.Message) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(m.Exchange + "\x00" + m.RoutingKey))
	return int64(hash.Sum32()) + int64(vhostID)
}

// lockDedupKeys notes those of the keys that are in force.
func lockDedupKeys(p *pipeline, locks []int64, digests [][]byte, seen map[[32]byte]firstUse) {
	p.add(`SELECT warren.lock(2, $1)`, locks)
	// The row lock writes WAL, so a duplicate's answer too waits until the first copy is on disk and replicated.
	p.add(`
		SELECT digest, message_id, queue_count, coalesce(reply_queue, ''), fingerprint
		FROM (SELECT * FROM warren.dedup_keys WHERE digest = ANY ($1) OFFSET 0 FOR UPDATE) seen
		WHERE expires_at > now() AND (queue_ids IS NULL
			OR EXISTS (SELECT FROM warren.queues WHERE id = ANY (queue_ids))
			OR EXISTS (SELECT FROM warren.dedup_holds WHERE queue_id = ANY (queue_ids)))`, digests,
	).each(func(rows pgx.Rows) error {
		var digest []byte
		first := firstUse{receipt: model.Receipt{Duplicate: true}}
		if err := rows.Scan(&digest, &first.receipt.MessageID, &first.receipt.QueueCount, &first.receipt.ReplyQueue, &first.fingerprint); err != nil {
			return err
		}
		seen[[32]byte(digest)] = first
		return nil
	})
}

// holdDedupKeys lets the keys of a queue's messages outlive it. None that exists lasts longer than the latest of all.
func holdDedupKeys(p *pipeline, queueID int64) {
	p.add(`
		INSERT INTO warren.dedup_holds SELECT $1, expires_at FROM warren.dedup_keys ORDER BY expires_at DESC LIMIT 1
		ON CONFLICT (queue_id) DO UPDATE SET expires_at = excluded.expires_at`, queueID)
}

// newDedupKeys are the keys that a commit records, by column.
type newDedupKeys struct {
	digests, fingerprints [][]byte
	windows               []int64
	ids, replyQueues      []string
	queueCounts           []int32
	// queueIDs are arrays as text, or "" for a key that outlives its queues.
	queueIDs []string
}

func (k *newDedupKeys) add(entry *Entry, targets []*target) {
	dedup := entry.Dedup
	k.digests, k.fingerprints = append(k.digests, dedup.digests[0][:]), append(k.fingerprints, dedup.Fingerprint)
	k.ids, k.replyQueues = append(k.ids, entry.Message.ID), append(k.replyQueues, dedup.ReplyQueue)
	k.windows, k.queueCounts = append(k.windows, dedup.WindowMs), append(k.queueCounts, int32(len(targets)))
	k.queueIDs = append(k.queueIDs, lapsesWith(targets))
}

// lapsesWith lists the queues with which a key ends, unless the message may leave one through a dead-letter exchange.
func lapsesWith(targets []*target) string {
	list := []byte{'{'}
	for _, queue := range targets {
		if queue.settings.DeadLetterExchange != nil {
			return ""
		}
		list = append(strconv.AppendInt(list, queue.id, 10), ',')
	}
	list[len(list)-1] = '}'
	return string(list)
}

func (k *newDedupKeys) store(p *pipeline) {
	if len(k.digests) == 0 {
		return
	}
	p.add(`
		INSERT INTO warren.dedup_keys
		SELECT unnest($1::bytea[]), now() + warren.ms(unnest($2::bigint[])), unnest($3::text[]), unnest($4::integer[]), nullif(unnest($5::text[]), ''),
		       nullif(unnest($6::text[]), '')::bigint[], unnest($7::bytea[])
		ON CONFLICT (digest) DO UPDATE SET (expires_at, message_id, queue_count, reply_queue, queue_ids, fingerprint) =
			(excluded.expires_at, excluded.message_id, excluded.queue_count, excluded.reply_queue, excluded.queue_ids, excluded.fingerprint)`,
		k.digests, k.windows, k.ids, k.queueCounts, k.replyQueues, k.queueIDs, k.fingerprints)
}
