package workcmd

import (
	"fmt"
	"strings"
	"sync"
)

// maxExcerptBytes leaves room for the cause in the 1,024 bytes of a reason that the client sends.
const maxExcerptBytes = 900

// withExcerpt follows the cause of a failure with what the target said, if anything.
func withExcerpt(cause error, excerpt string) error {
	if excerpt == "" {
		return cause
	}
	return fmt.Errorf("%w: %s", cause, excerpt)
}

// startOf returns the first of the output, as text.
func startOf(output string) string {
	text := asText(output)
	return strings.ToValidUTF8(text[:min(len(text), maxExcerptBytes)], "")
}

// endOf returns the last of the output, as text.
func endOf(output string) string {
	text := asText(output)
	return strings.ToValidUTF8(text[max(len(text)-maxExcerptBytes, 0):], "")
}

func asText(output string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(output, "\uFFFD"), "\x00", "\uFFFD"))
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 * maxExcerptBytes // white space at the end does not count
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(len(p)-keep, 0):]...)
	t.kept = t.kept[max(len(t.kept)-keep, 0):]
	return len(p), nil
}

func (t *tail) excerpt() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return endOf(string(t.kept))
}
