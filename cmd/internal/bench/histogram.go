package bench

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Latency summarises durations, in milliseconds. Each is rounded up, by less than 1%.
type Latency struct {
	P50  float64 `json:"p50_ms"`
	P90  float64 `json:"p90_ms"`
	P99  float64 `json:"p99_ms"`
	P999 float64 `json:"p999_ms"`
	Max  float64 `json:"max_ms"`
}

// Histogram counts durations in constant memory. It is safe for concurrent use.
type Histogram struct {
	mu     sync.Mutex
	counts *hdrhistogram.Histogram
}

const longestRecorded = 24 * time.Hour

// NewHistogram returns an empty one.
func NewHistogram() *Histogram {
	return &Histogram{counts: hdrhistogram.New(1, int64(longestRecorded), 2)}
}

// Record adds a duration.
func (h *Histogram) Record(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.counts.RecordValue(int64(min(max(d, 0), longestRecorded))) // it fails only out of range
}

// Latency summarises what has been recorded. It is all zeros if nothing has.
func (h *Histogram) Latency() Latency {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := func(percent float64) float64 {
		return float64(h.counts.ValueAtPercentile(percent)) / float64(time.Millisecond)
	}
	return Latency{at(50), at(90), at(99), at(99.9), at(100)}
}
