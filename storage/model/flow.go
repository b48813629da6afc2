package model

import (
	"cmp"
	"math"
	"time"
)

// RateLimit spreads deliveries evenly: Messages in each PerMs. An idle queue saves up at most Burst.
type RateLimit struct {
	Messages int64  `json:"messages"`
	PerMs    int64  `json:"per_ms"`
	Burst    *int64 `json:"burst,omitzero"`
}

// mostPerRate keeps a bucket's arithmetic exact to well within one message.
const mostPerRate = 1_000_000_000

func (r *RateLimit) burst() int64 { return Or(r.Burst, max(1, r.Messages/10)) }

// InForce fills in the burst. It gives nil for nil.
func (r *RateLimit) InForce() *RateLimit {
	if r == nil {
		return nil
	}
	return &RateLimit{r.Messages, r.PerMs, new(r.burst())}
}

func (r *RateLimit) check() error {
	if r == nil {
		return nil
	}
	if r.Messages == 0 || r.PerMs == 0 {
		field := "rate_limit.messages"
		if r.Messages != 0 {
			field = "rate_limit.per_ms"
		}
		return Invalid(field, `rate_limit needs messages and per_ms of at least 1, such as {"messages": 100, "per_ms": 60000}. To deliver nothing, set paused.`)
	}
	return cmp.Or(
		CheckRange("rate_limit.messages", &r.Messages, 1, mostPerRate),
		CheckRange("rate_limit.per_ms", &r.PerMs, 1, MaxDelayMs),
		CheckRange("rate_limit.burst", r.Burst, 1, mostPerRate),
	)
}

// Bucket is how many deliveries a rate limit had saved up at a moment. The zero value is full.
type Bucket struct {
	Tokens float64
	At     time.Time
}

const wakeLateness = 10 * time.Millisecond

// Refilled is the bucket as it is now.
func (r *RateLimit) Refilled(b Bucket, now time.Time) Bucket {
	full := float64(r.burst())
	if b.At.IsZero() {
		return Bucket{full, now}
	}
	earnedIn := func(d time.Duration) float64 {
		return float64(d.Microseconds()) * float64(r.Messages) / float64(1000*r.PerMs)
	}
	tokens := b.Tokens + earnedIn(max(now.Sub(b.At), 0))
	// A waiter comes a moment after its turn. With a burst of 1 that would be lost each time, so a bucket that has only
	// just filled keeps the fraction.
	if tokens >= full+min(1, earnedIn(wakeLateness)) {
		tokens = full
	}
	return Bucket{tokens, now}
}

// Hold is why a queue delivers nothing for now.
type Hold string

// The holds.
const (
	HeldByPause      Hold = "paused"
	HeldByRetry      Hold = "retry"
	HeldByMaxUnacked Hold = "max_unacked"
	HeldByRateLimit  Hold = "rate_limit"
)

// Holds lists them all.
var Holds = []Hold{HeldByPause, HeldByRetry, HeldByMaxUnacked, HeldByRateLimit}

// Gate says how many messages a queue may deliver now.
type Gate struct {
	Room int64
	// HeldBy is set when there is no room. OpensIn is set if time alone will make some.
	HeldBy  Hold
	OpensIn time.Duration
}

// IsGated tells whether the queue's gate can close. Its claims then need its lock, so that they count exactly.
// The engine asks the same in SQL.
func (s QueueSettings) IsGated() bool {
	return *s.Paused || *s.SingleActiveConsumer || s.MaxUnacked != nil || s.RateLimit != nil
}

// Gate is that of a queue with these settings.
func (s QueueSettings) Gate(totals Totals, bucket Bucket, now time.Time) Gate {
	room := Or(s.MaxUnacked, math.MaxInt32) - totals.Unacked
	switch {
	case *s.Paused:
		return Gate{HeldBy: HeldByPause}
	case *s.SingleActiveConsumer && totals.Retrying > 0:
		return Gate{HeldBy: HeldByRetry}
	case room <= 0:
		return Gate{HeldBy: HeldByMaxUnacked}
	case s.RateLimit == nil:
		return Gate{Room: room}
	}
	tokens := s.RateLimit.Refilled(bucket, now).Tokens
	if tokens >= 1 {
		return Gate{Room: min(room, int64(tokens))}
	}
	micros := (1 - tokens) * float64(1000*s.RateLimit.PerMs) / float64(s.RateLimit.Messages)
	return Gate{HeldBy: HeldByRateLimit, OpensIn: time.Duration(math.Ceil(micros)) * time.Microsecond}
}

// HeldBy is why the queue is holding back, or "". Apart from a pause, a hold counts only while a ready message waits for it.
func (q Queue) HeldBy() Hold {
	settings := q.Settings.WithDefaults()
	if q.Totals.Ready == 0 && !*settings.Paused {
		return ""
	}
	return settings.Gate(q.Totals, q.Bucket, q.ReadAt).HeldBy
}
