package pg

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/wire"
	"github.com/warrenmq/warren/storage/schema"
	"github.com/warrenmq/warren/storage/storagetest"
)

// throughRelay returns a URL that leads through a proxy like Neon's, which keeps one session but announces another process id.
func throughRelay(t *testing.T, database string) string {
	target, relay := storagetest.Connect(t, database).Config(), new(wire.Wire)
	relay.Tamper(wire.Rule{Reply: func(_ *wire.Session, reply []byte) []byte {
		const backendKeyData = "K\x00\x00\x00\x0c"
		if at := bytes.Index(reply, []byte(backendKeyData)); at >= 0 {
			reply[at+len(backendKeyData)] = 0x7f
		}
		return reply
	}})
	server := fmt.Sprintf("%s:%d", target.Host, target.Port)
	if filepath.IsAbs(target.Host) {
		server = fmt.Sprintf("%s/.s.PGSQL.%d", target.Host, target.Port)
	}
	relayed := url.URL{
		Scheme: "postgres", User: url.UserPassword(target.User, target.Password), Host: relay.To(t, server), Path: target.Database, RawQuery: "sslmode=disable",
	}
	return relayed.String()
}

func TestAProxyThatOnlyRelaysIsNoPooler(t *testing.T) {
	t.Parallel()
	relayed := throughRelay(t, storagetest.EmptyURL(t))
	conn := storagetest.Connect(t, relayed)
	if pid, err := sessionOf(t.Context(), conn); err != nil || pid == conn.PgConn().PID() {
		t.Fatalf("the proxy announced the real process id (%v)", err)
	}
	_, err := schema.Migrate(t.Context(), relayed)
	check(t, err)
	db := open(t, relayed)
	if !db.CanListen() {
		t.Fatal("the proxy was taken for a pooler")
	}
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	var heard string
	err = db.Listen(ctx, func() { check(t, db.Notify(ctx, []string{"hello"})) }, func(payload string) { heard = payload; stop() })
	if heard != "hello" {
		t.Fatalf("heard %q (%v)", heard, err)
	}
}

func TestFsyncIsNotMissedWhereNeonKeepsTheLog(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t, storagetest.WithSetting("fsync", "off")).URL()
	_, err := schema.Migrate(t.Context(), database)
	check(t, err)
	db, conn := open(t, database), storagetest.Connect(t, database)
	warnings := func() string {
		all, err := db.Warnings(t.Context())
		check(t, err)
		return strings.Join(all, "\n")
	}
	if got := warnings(); !strings.Contains(got, "fsync=off") {
		t.Fatalf("an ordinary server gets the warnings %q", got)
	}
	for _, sql := range []string{`ALTER SYSTEM SET synchronous_standby_names = 'walproposer'`, `SELECT pg_reload_conf()`} {
		_, err = conn.Exec(t.Context(), sql)
		check(t, err)
	}
	eventually(t, "the warning has gone", func() bool { return warnings() == "" })
}
