package rules

import (
	"bytes"
	"slices"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// Digest stands for a dedup key within its scope.
type Digest = [32]byte

// Dedup makes a message, or a whole request, a repeat of any earlier one that had the same key.
type Dedup struct {
	// Digests are the forms in which the key may have been stored. The first is the one to store.
	Digests  []Digest
	WindowMs int64
	// Fingerprint, if both have one, must be that of the earlier use.
	Fingerprint []byte
	// ReplyQueue is remembered for a call.
	ReplyQueue string
}

// Key is what is remembered of a dedup key's first use.
type Key struct {
	Digest      Digest
	ExpiresAt   time.Time
	Fingerprint []byte
	Receipts    []model.Receipt
	// QueueIDs are the queues with which the key ends, or nil if it outlives them. Orphaned says that all are gone.
	QueueIDs []int64
	Orphaned bool
}

func (s *Step) newKey(dedup *Dedup, receipts []model.Receipt) *Key {
	return &Key{Digest: dedup.Digests[0], ExpiresAt: s.after(dedup.WindowMs), Fingerprint: dedup.Fingerprint, Receipts: receipts}
}

func (s *Step) remember(key *Key) {
	s.Keys[key.Digest], s.changes.Keys = key, append(s.changes.Keys, key)
}

// lapsesWith lists the queues with which a key ends, unless the message may leave one through a dead-letter exchange.
func lapsesWith(targets []*queue) (ids []int64) {
	for _, q := range targets {
		if q.Settings.DeadLetterExchange != nil {
			return nil
		}
		ids = append(ids, q.ID)
	}
	return ids
}

// firstUse returns the key that makes this use a repeat, or nil. It may be one that the same request is about to store.
func (s *Step) firstUse(dedup *Dedup, pending map[Digest]*Key) *Key {
	if dedup == nil {
		return nil
	}
	for _, digest := range dedup.Digests {
		if key := pending[digest]; key != nil {
			return key
		}
		if key := s.Keys[digest]; key != nil && key.ExpiresAt.After(s.Now) && !key.Orphaned {
			return key
		}
	}
	return nil
}

// repeated is the answer to a repeat.
func (k *Key) repeated() []model.Receipt {
	receipts := slices.Clone(k.Receipts)
	for i := range receipts {
		receipts[i].Duplicate = true
	}
	return receipts
}

// checkSame refuses a repeat that carries something else. The format says what the key was used for.
func (d *Dedup) checkSame(first *Key, format string, args ...any) *model.Error {
	if d.Fingerprint == nil || first.Fingerprint == nil || bytes.Equal(d.Fingerprint, first.Fingerprint) {
		return nil
	}
	return model.Errorf(model.KeyReused, "This Idempotency-Key was used for "+format, args...)
}

// Recall looks for the first use of a request's key, and changes nothing.
type Recall struct{ Key *Dedup }

// Needs implements Command.
func (r Recall) Needs() Needs { return Needs{Keys: r.Key.Digests, Flushes: true} }

func (r Recall) apply(s *Step) Outcome { return s.recall(r.Key, true) }

// recall answers a repeat. With flush, the answer waits until the first request is on disk.
func (s *Step) recall(key *Dedup, flush bool) Outcome {
	first := s.firstUse(key, nil)
	if first == nil {
		return Outcome{}
	}
	if refusal := key.checkSame(first, "a request with other messages or tags. Give each request a key of its own."); refusal != nil {
		return Outcome{Err: refusal}
	}
	s.changes.Flush = s.changes.Flush || flush
	return Outcome{Receipts: first.repeated(), Repeat: true}
}
