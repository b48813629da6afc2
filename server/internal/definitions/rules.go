package definitions

import (
	"cmp"
	"math"

	"github.com/warrenmq/warren/storage/model"
)

const rejectPublishDLX = "reject-publish-dlx"

// rules are the queue settings that RabbitMQ takes both from arguments and from policies.
type rules struct {
	messageTTL, expires, maxLength, maxBytes, deliveryLimit, consumerTimeout *int64
	overflow, deadLetterExchange, deadLetterRoutingKey                       *string
}

// readRules reads the keys that begin with prefix: "x-" in arguments, and nothing in policies.
func readRules(o object, prefix string) rules {
	r := rules{
		messageTTL:           o.integer(prefix+"message-ttl", 0, model.MaxDurationMs),
		expires:              o.integer(prefix+"expires", 1, model.MaxDurationMs),
		maxLength:            o.integer(prefix+"max-length", 0, math.MaxInt64),
		maxBytes:             o.integer(prefix+"max-length-bytes", 0, math.MaxInt64),
		deliveryLimit:        o.integer(prefix+"delivery-limit", math.MinInt64, math.MaxInt64),
		consumerTimeout:      o.integer(prefix+"consumer-timeout", 0, math.MaxInt64),
		overflow:             o.choice(prefix+"overflow", model.DropHead, model.RejectPublish, rejectPublishDLX),
		deadLetterExchange:   o.optionalText(prefix + "dead-letter-exchange"),
		deadLetterRoutingKey: o.optionalText(prefix + "dead-letter-routing-key"),
	}
	if model.Or(r.deliveryLimit, 0) < 0 {
		r.deliveryLimit = new(unlimited)
	}
	return r
}

// unlimited stands for RabbitMQ's delivery limit of -1, which loses to any other.
const unlimited int64 = math.MaxInt64

// over merges key by key: of two numbers the lower wins, and of two strings r's.
func (r rules) over(other rules) rules {
	return rules{
		messageTTL:           lower(r.messageTTL, other.messageTTL),
		expires:              lower(r.expires, other.expires),
		maxLength:            lower(r.maxLength, other.maxLength),
		maxBytes:             lower(r.maxBytes, other.maxBytes),
		deliveryLimit:        lower(r.deliveryLimit, other.deliveryLimit),
		consumerTimeout:      lower(r.consumerTimeout, other.consumerTimeout),
		overflow:             cmp.Or(r.overflow, other.overflow),
		deadLetterExchange:   cmp.Or(r.deadLetterExchange, other.deadLetterExchange),
		deadLetterRoutingKey: cmp.Or(r.deadLetterRoutingKey, other.deadLetterRoutingKey),
	}
}

func lower(a, b *int64) *int64 {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

// settings gives rules their nearest match in Warren.
func (f *file) settings(r rules, queue subject) model.QueueSettings {
	s := model.QueueSettings{
		MessageTTLMs: r.messageTTL, ExpiresMs: r.expires, MaxLength: r.maxLength, MaxBytes: r.maxBytes,
		Overflow: r.overflow, DeadLetterExchange: r.deadLetterExchange, DeadLetterRoutingKey: r.deadLetterRoutingKey,
	}
	// RabbitMQ counts returns, and Warren deliveries.
	if limit := model.Or(r.deliveryLimit, unlimited); limit < math.MaxInt32 {
		s.MaxDeliveries = new(int(limit) + 1)
	}
	if r.consumerTimeout != nil {
		s.LeaseMs = new(min(max(*r.consumerTimeout, model.MinLeaseMs), model.MaxLeaseMs))
		if *s.LeaseMs != *r.consumerTimeout {
			f.warnings.add(queue, "the consumer timeout is outside the range of lease_ms, and becomes %d", *s.LeaseMs)
		}
	}
	if s.Overflow == nil && s.Limited() {
		s.Overflow = new(model.DropHead) // RabbitMQ's default
	}
	if model.Or(r.overflow, "") == rejectPublishDLX {
		s.Overflow = new(model.RejectPublish)
		f.warnings.add(queue, "reject-publish-dlx becomes reject-publish, so a refused message is not dead-lettered")
	}
	if s.DeadLetterRoutingKey != nil && s.DeadLetterExchange == nil {
		s.DeadLetterRoutingKey = nil
		f.warnings.add(queue, "a dead-letter routing key without a dead-letter exchange is ignored")
	}
	return s
}
