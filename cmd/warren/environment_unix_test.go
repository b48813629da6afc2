//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/storage/storagetest"
)

func secretFile(t *testing.T, secret string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachSecretComesFromAFile(t *testing.T) {
	t.Parallel()
	database, password := secretFile(t, storagetest.URL(t)), secretFile(t, "hunter2hunter2")
	lostToken := "WARREN_TOKEN_FILE=" + filepath.Join(t.TempDir(), "missing")
	start(t, lostToken, "WARREN_DATABASE_URL=not used", "WARREN_DIRECT_DATABASE_URL_FILE="+database, "migrate").exits(0)
	node := start(t, lostToken, "WARREN_DATABASE_URL_FILE="+database, "WARREN_ADMIN_PASSWORD_FILE="+password, "serve", anyPort)
	url := "WARREN_URL=" + node.url()
	token := strings.TrimSpace(start(t, url, "WARREN_USER=admin", "WARREN_PASSWORD_FILE="+password, "token", "add", "admin").exits(0))
	start(t, url, "WARREN_TOKEN_FILE="+secretFile(t, token), "queue", "list").exits(0)

	start(t, url, lostToken, "whoami").failsWith(2, "WARREN_TOKEN_FILE names a file that cannot be read: no such file")
	start(t, url, lostToken, "whoami", "--token", token).exits(0)
	start(t, url, lostToken, "WARREN_TOKEN="+token, "whoami").failsWith(2, "WARREN_TOKEN and WARREN_TOKEN_FILE are both set")
	start(t, "WARREN_ADMIN_PASSWORD_FILE="+secretFile(t, ""), "serve", anyPort).failsWith(2, "WARREN_ADMIN_PASSWORD_FILE names a file that is empty")
	start(t, "WARREN_DATABASE_URL_FILE=", "serve", anyPort).failsWith(2, "WARREN_DATABASE_URL_FILE is set but empty")
	if said := node.all(); strings.Contains(said, "hunter2") || strings.Contains(said, "nothing reads") {
		t.Errorf("the node said:\n%s", said)
	}
}

func TestAMisspeltVariableIsWarnedOfOnStandardError(t *testing.T) {
	t.Parallel()
	const misspelt, warning = "WARREN_TLS_KY=hunter2", "nothing reads the variable WARREN_TLS_KY; did you mean WARREN_TLS_KEY?"
	version := start(t, misspelt, "version")
	if out := version.exits(0); strings.Contains(out, "WARREN") || version.errOut.String() != "Warning: "+warning+"\n" {
		t.Errorf("it said %q", version.all())
	}
	refused := start(t, misspelt, "WARREN_LOG_FORMAT=json", "serve", anyPort, "--tls-cert=cert.pem")
	if refused.exits(2); !strings.Contains(refused.errOut.String(), `"level":"WARN","msg":"`+warning+`"}`) {
		t.Errorf("it said %q", refused.all())
	}
	completion := start(t, misspelt, "__complete", "ver")
	if completion.exits(0); strings.Contains(completion.all(), "WARREN") {
		t.Errorf("a completion said %q", completion.all())
	}
}
