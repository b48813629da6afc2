package workcmd

import (
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"0":                             time.Second,
		"86400":                         time.Hour,
		"99999999999999999999999":       time.Hour,
		"Sun, 01 Mar 2026 12:05:00 GMT": 5 * time.Minute,
		"Sun, 01 Mar 2026 11:00:00 GMT": time.Second,
		"Fri, 31 Dec 9999 23:59:59 GMT": time.Hour,
		"":                              0,
		"-1":                            0,
		"soon":                          0,
	} {
		if got, ok := retryAfter(header, now); got != want || ok != (want != 0) {
			t.Errorf("%q gave %v, %v, want %v", header, got, ok, want)
		}
	}
}
