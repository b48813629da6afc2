package bench

import (
	"testing"
	"time"
)

func TestHistogramRoundsUpByUnderOnePercent(t *testing.T) {
	for d := time.Duration(1); d <= longestRecorded; d += d/2 + 1 {
		h := NewHistogram()
		h.Record(d)
		exact := float64(d) / float64(time.Millisecond)
		if got := h.Latency().P50; got < exact || got > exact*1.01 {
			t.Errorf("%d ns came back as %g ms", d, got)
		}
	}
}

func TestHistogramQuantiles(t *testing.T) {
	h := NewHistogram()
	if got := h.Latency(); got != (Latency{}) {
		t.Errorf("an empty histogram has %+v", got)
	}
	for ms, count := range map[time.Duration]int{1: 500, 10: 400, 100: 90, 1000: 9, 10_000: 1} {
		for range count {
			h.Record(ms * time.Millisecond)
		}
	}
	got := h.Latency()
	near(t, "p50", got.P50, 1)
	near(t, "p90", got.P90, 10)
	near(t, "p99", got.P99, 100)
	near(t, "p99.9", got.P999, 1000)
	near(t, "the maximum", got.Max, 10_000)
}
