//go:build unix && fault

package schema_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/wire"
	"github.com/warrenmq/warren/storage/localpg"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/schema"
	"github.com/warrenmq/warren/storage/storagetest"
)

// startPgBouncer returns a URL that reaches the database through a real PgBouncer.
func startPgBouncer(t *testing.T, database, mode string) string {
	t.Helper()
	return pooledURL(pgBouncerAddress(t, database, mode))
}

// startTwoPgBouncers puts them behind one address, as a Kubernetes service would.
func startTwoPgBouncers(t *testing.T, database string) string {
	t.Helper()
	return pooledURL(new(wire.Wire).To(t, pgBouncerAddress(t, database, "transaction"), pgBouncerAddress(t, database, "transaction")))
}

func pooledURL(address string) string { return "postgres://app@" + address + "/pooled?sslmode=disable" }

func pgBouncerAddress(t *testing.T, database, mode string) string {
	t.Helper()
	target := storagetest.Connect(t, database).Config()
	port, err := localpg.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	config := fmt.Sprintf("[databases]\npooled = host=%s port=%d dbname=%s user=%s password=%s\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = %s\n",
		target.Host, target.Port, target.Database, target.User, target.Password, port, mode)
	if os.Geteuid() == 0 {
		config += "user = nobody\n"
	}
	path := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "pgbouncer", path)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "process up") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return fmt.Sprintf("127.0.0.1:%d", port)
		}
	}
	t.Fatal("PgBouncer did not start")
	return ""
}

func TestPoolers(t *testing.T) {
	t.Parallel()
	direct := storagetest.Private(t, storagetest.WithTCP()).URL()
	for _, mode := range []string{"transaction", "transaction\nserver_round_robin = 1", "statement"} {
		_, err := schema.MigrateTo(t.Context(), startPgBouncer(t, direct, mode), history(1, ""))
		wantSentence(t, err, "--direct-database-url")
	}
	_, err := schema.MigrateTo(t.Context(), startTwoPgBouncers(t, direct), history(1, ""))
	wantSentence(t, err, "--direct-database-url")
	wantMigration(t, startPgBouncer(t, direct, "session"), history(2, ""), 0, 2)
	pooled := startPgBouncer(t, direct, "transaction")
	for range 2 {
		wantMigration(t, pooled, history(2, ""), 2, 2)
	}
}

func TestPoolersAreNeverListenedThrough(t *testing.T) {
	t.Parallel()
	direct := storagetest.Private(t, storagetest.WithTCP()).URL()
	if _, err := schema.Migrate(t.Context(), direct); err != nil {
		t.Fatal(err)
	}
	for name, pooled := range map[string]string{
		"one":                 startPgBouncer(t, direct, "transaction"),
		"sessions in turn":    startPgBouncer(t, direct, "transaction\nserver_round_robin = 1"),
		"sessions used once":  startPgBouncer(t, direct, "transaction\nserver_lifetime = 0"),
		"two at one address":  startTwoPgBouncers(t, direct),
		"one in session mode": startPgBouncer(t, direct, "session"),
	} {
		for _, pool := range []string{"empty", "warm"} {
			db, err := pg.Open(t.Context(), pg.Options{URL: pooled})
			if err != nil {
				t.Fatalf("%s, %s: %v", name, pool, err)
			}
			if db.CanListen() {
				t.Errorf("%s, %s: the node would listen", name, pool)
			}
			db.Close()
		}
	}
}
