package broker

import (
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

const defaultDedupWindowMs = 24 * 60 * 60 * 1000

// quotedString is a header's string in the form of RFC 9651, where a backslash escapes a quote or another backslash.
var (
	quotedString = regexp.MustCompile(`^"(?:[^"\\]|\\["\\])*"$`)
	escape       = regexp.MustCompile(`\\(.)`)
)

// statedKey is a dedup key whose digests have yet to be made, since they take the vhost's id.
type statedKey struct {
	*rules.Dedup
	exchange, routingKey string
	// forms are the key and, if its header had quotes, that too. Schema version 6 stored keys with their quotes.
	forms []string
}

func (k statedKey) scope(vhostID int32, user string) {
	k.Digests = k.Digests[:0]
	for _, form := range k.forms {
		k.Digests = append(k.Digests, model.DedupDigest(vhostID, user, k.exchange, k.routingKey, form))
	}
}

// formsOf reads an Idempotency-Key header.
func formsOf(header string) []string {
	if quotedString.MatchString(header) {
		return []string{escape.ReplaceAllString(header[1:len(header)-1], "$1"), header}
	}
	return []string{header}
}

func checkDedupKey(field, key string) error {
	if key == "" {
		return model.Invalid(field, "%s must not be empty.", field)
	}
	return model.CheckKey(field, key)
}

func checkWindow(windowMs *int64) error {
	return model.CheckRange("dedup_window_ms", windowMs, 1, model.MaxDurationMs)
}

// dedup returns what makes a repeat of the draft a duplicate. Its Dedup is nil if it has no key.
func (d *Draft) dedup(message *model.Message) (key statedKey, err error) {
	if d.DedupKey == nil && d.IdempotencyKey == nil {
		return key, nil
	}
	key = statedKey{&rules.Dedup{WindowMs: model.Or(d.DedupWindowMs, defaultDedupWindowMs)}, d.Exchange, d.RoutingKey, []string{model.Or(d.DedupKey, "")}}
	if d.IdempotencyKey != nil {
		key.forms, key.Fingerprint = formsOf(*d.IdempotencyKey), message.Fingerprint()
		if d.DedupKey != nil && !slices.Contains(key.forms, *d.DedupKey) {
			return key, model.Invalid("dedup_key", "dedup_key and the Idempotency-Key header differ. Send one of them.")
		}
	}
	return key, checkDedupKey("dedup_key", key.forms[0])
}

// RequestKey makes a whole batch or transaction safe to repeat. Nil means not stated.
type RequestKey struct {
	// Header is the Idempotency-Key.
	Header   *string
	WindowMs *int64
}

// stated gives the key of a batch to an exchange, or of a transaction for "". Its Dedup is nil if there is no header.
func (k RequestKey) stated(exchange string, t Transaction) (key statedKey, err error) {
	if err := checkWindow(k.WindowMs); err != nil || k.Header == nil {
		return key, err
	}
	// No exchange's name holds a control character, so these keys never meet those of single messages.
	key = statedKey{&rules.Dedup{WindowMs: model.Or(k.WindowMs, defaultDedupWindowMs), Fingerprint: t.fingerprint()}, "\x01" + exchange, "", formsOf(*k.Header)[:1]}
	return key, checkDedupKey("Idempotency-Key", key.forms[0])
}

// fingerprint tells requests apart by their payloads, where those go, and what they do with which tags.
// It is stored, so the recipe must never change.
func (t Transaction) fingerprint() []byte {
	hash := sha256.New()
	var head []byte
	add := func(kind int, body []byte, texts ...string) {
		head = binary.AppendUvarint(binary.AppendUvarint(append(head[:0], byte(kind)), uint64(len(body))), uint64(len(texts)))
		for _, text := range texts {
			head = append(binary.AppendUvarint(head, uint64(len(text))), text...)
		}
		hash.Write(head)
		hash.Write(body)
	}
	for i := range t.Publish {
		draft := &t.Publish[i]
		add(int(draft.Form), draft.Body, draft.Exchange, draft.RoutingKey)
	}
	for _, part := range t.Ack {
		add('a', []byte(part.Queue), part.Tags...)
	}
	for _, part := range t.Reject {
		add('r'+int(part.cause()), []byte(part.Queue), part.Tags...)
	}
	return hash.Sum(nil)[:16]
}

// once runs a request. If that is refused and its key has been used, it gives the first answer instead: a repeat that is
// told of a refusal would take it that nothing was published.
func (b *Broker) once(s auth.Scope, key statedKey, run func() ([]model.Receipt, error)) ([]model.Receipt, error) {
	receipts, refusal := run()
	// A step gives these, and has looked at the key first or has failed.
	fromStep := []model.Code{"", model.KeyReused, model.QueueFull, model.Unroutable, model.Unavailable, model.OutcomeUnknown}
	if key.Dedup == nil || slices.Contains(fromStep, model.CodeOf(refusal)) || s.NeedEntry() != nil {
		return receipts, refusal
	}
	t, err := b.Topology.Routes.Fresh(s.Vhost)
	if err != nil {
		return nil, err
	}
	key.scope(t.VhostID, s.User.Name())
	outcome, err := b.Engine.Do(s.Ref(t.VhostID), rules.Recall{Key: key.Dedup})
	if err == nil && !outcome.Repeat {
		err = refusal
	}
	b.countReceipts(outcome.Receipts, b.Metrics.Published)
	return outcome.Receipts, err
}
