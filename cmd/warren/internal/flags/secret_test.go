package flags

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASecretsFileLosesOnlyItsBlankEndAndItsMark(t *testing.T) {
	t.Setenv(WebhookSecret, "")
	longest := strings.Repeat("x", longestSecret)
	for content, want := range map[string]string{
		"a": "a", "a\n": "a", "a\r\n": "a", "a b  \n": "a b  ", "a\nb\n": "a\nb", "a\n  \n": "a", "\uFEFFa\r\n": "a", "\xff\xfea\x00\r\x00\n\x00": "a", longest: longest,
	} {
		t.Setenv(WebhookSecret+FileSuffix, fileWith(t, content))
		if got, err := Secret(WebhookSecret); got != want || err != nil {
			t.Errorf("%.20q gives %.20q (%v), want %.20q", content, got, err, want)
		}
	}
}

func TestABadSecretsFileIsRefusedWithoutShowingIt(t *testing.T) {
	for _, tc := range []struct{ value, path, phrase string }{
		{"hunter2", fileWith(t, "hunter2"), "WARREN_WEBHOOK_SECRET and WARREN_WEBHOOK_SECRET_FILE are both set"},
		{"", filepath.Join(t.TempDir(), "hunter2"), "WARREN_WEBHOOK_SECRET_FILE names a file that cannot be read"},
		{"", t.TempDir(), "cannot be read"},
		{"", fileWith(t, ""), "empty"},
		{"", fileWith(t, " \n"), "empty"},
		{"", fileWith(t, "a\x00b\x00"), "save it as UTF-8"},
		{"", fileWith(t, strings.Repeat("hunter2", longestSecret)), "more than 64 KiB"},
	} {
		t.Setenv(WebhookSecret, tc.value)
		t.Setenv(WebhookSecret+FileSuffix, tc.path)
		if got, err := Secret(WebhookSecret); got != "" || err == nil || !strings.Contains(err.Error(), tc.phrase) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %.20q and %v, want an error that says %q", got, err, tc.phrase)
		}
	}
}
