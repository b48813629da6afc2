package broker

import (
	"regexp"

	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

const defaultDedupWindowMs = 24 * 60 * 60 * 1000

// quotedString is a header's string in the form of RFC 9651, where a backslash escapes a quote or another backslash.
var (
	quotedString = regexp.MustCompile(`^"(?:[^"\\]|\\["\\])*"$`)
	escape       = regexp.MustCompile(`\\(.)`)
)

// dedup returns what makes a repeat of the draft a duplicate, or nil if it has no key.
func (d *Draft) dedup(message *model.Message) (*storage.Dedup, error) {
	if d.DedupKey == nil && d.IdempotencyKey == nil {
		return nil, nil
	}
	dedup := &storage.Dedup{Key: model.Or(d.DedupKey, ""), WindowMs: model.Or(d.DedupWindowMs, defaultDedupWindowMs)}
	if header := d.IdempotencyKey; header != nil {
		dedup.Key, dedup.Fingerprint = *header, message.Fingerprint()
		if quotedString.MatchString(*header) {
			dedup.Key, dedup.QuotedKey = escape.ReplaceAllString((*header)[1:len(*header)-1], "$1"), *header
		}
		if d.DedupKey != nil && *d.DedupKey != dedup.Key && *d.DedupKey != *header {
			return nil, model.Invalid("dedup_key", "dedup_key and the Idempotency-Key header differ. Send one of them.")
		}
	}
	if dedup.Key == "" {
		return nil, model.Invalid("dedup_key", "dedup_key must not be empty.")
	}
	return dedup, model.CheckKey("dedup_key", dedup.Key)
}
