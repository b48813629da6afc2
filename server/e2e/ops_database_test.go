package e2e

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/wire"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// nodeLog keeps what a node logs.
type nodeLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *nodeLog) attach(config *server.Config) {
	config.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *nodeLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// hasLine tells whether some line holds both of the words.
func (l *nodeLog) hasLine(one, other string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.text.String()) {
		if strings.Contains(line, one) && strings.Contains(line, other) {
			return true
		}
	}
	return false
}

func TestANodeWarnsOfFsyncOff(t *testing.T) {
	t.Parallel()
	for setting, database := range map[string]string{
		"off": storagetest.URL(t),
		"on":  storagetest.Private(t, storagetest.WithSetting("fsync", "on")).URL(),
	} {
		var log nodeLog
		servertest.StartOn(t, database, log.attach)
		if warned := log.hasLine("WARN", "fsync"); warned != (setting == "off") {
			t.Errorf("with fsync %s, warned: %t", setting, warned)
		}
	}
}

// watchCommits notes, as each publish and ack commits, how long that commit will wait.
const watchCommits = `
	CREATE TABLE public.commits (id serial, what text, setting text);
	CREATE FUNCTION public.note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO public.commits (what, setting) VALUES (TG_ARGV[0], current_setting('synchronous_commit'));
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER noted AFTER INSERT ON warren.ready INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION public.note_commit('publish');
	CREATE CONSTRAINT TRIGGER noted AFTER DELETE ON warren.leased INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION public.note_commit('ack');
	DO $$ BEGIN EXECUTE format('ALTER DATABASE %%I SET synchronous_commit = %s', current_database()); END $$`

func TestConfirmsWaitForTheDiskWhateverTheDefault(t *testing.T) {
	t.Parallel()
	for byDefault, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		database := storagetest.URL(t)
		openSQL(t, database).run(fmt.Sprintf(watchCommits, byDefault))
		_, client := ownNode(t, database)
		client.DeclareQueue("jobs", nil)

		client.Publish("amq.default", `{"routing_key":"jobs","payload":1,"persistent":false}`).Want(200)
		client.Post("queues/jobs/purge", nil).Want(200)
		client.Send("jobs", 2)
		client.Ack("jobs", client.Take("jobs"))
		client.Send("jobs", 3)
		client.Post("queues/jobs/get", apitest.JSON{"ack": apitest.Tags(client.Take("jobs"))}).Has(`{"acked":1}`)

		got := selectOne[string](openSQL(t, database), "SELECT string_agg(what || ' ' || setting, ', ' ORDER BY id) FROM public.commits")
		if want := fmt.Sprintf("publish off, publish %[1]s, ack %[1]s, publish %[1]s, ack %[1]s", want); got != want {
			t.Errorf("with the default %s, the commits were: %s\nwant: %s", byDefault, got, want)
		}
	}
}

func TestAnOlderNodeRunsOnANewerSchemaUntilThatDropsIt(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, running := ownNode(t, database)
	running.DeclareQueue("jobs", nil)

	openSQL(t, database).run(`UPDATE warren.schema_migrations SET version = version + 1; ALTER TABLE warren.queues ADD newer text`)
	running.Send("jobs", 1)
	_, restarted := ownNode(t, database)
	restarted.Ack("jobs", restarted.Take("jobs"))

	openSQL(t, database).run(`UPDATE warren.compatibility SET oldest_supported = (SELECT version FROM warren.schema_migrations)`)
	node, err := server.Start(t.Context(), server.Config{Listen: "127.0.0.1:0", DatabaseURL: database, NoAuth: true})
	if err == nil {
		t.Fatalf("a node started on a schema that no longer supports it (its shutdown: %v)", node.Shutdown(t.Context()))
	}
	if !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("the error %q does not say to upgrade", err)
	}
	running.Await("/readyz", `{"code":"unavailable"}`)
}

// The successor is a database of its own: the fault suite has a real standby.
func TestANodeLeavesASilentPrimaryForItsSuccessor(t *testing.T) {
	t.Parallel()
	first, link := throughWire(t, storagetest.Private(t).URL())
	second, _ := throughWire(t, storagetest.Private(t).URL())
	_, successor := ownNode(t, second.String())
	first.Host += "," + second.Host
	var log nodeLog
	_, c := ownNode(t, first.String(), log.attach)

	var silent atomic.Bool
	unlessSilent := func(_ *wire.Session, data []byte) []byte {
		if silent.Load() {
			return nil
		}
		return data
	}
	defer link.Tamper(wire.Rule{Reply: unlessSilent, Request: func(session *wire.Session, request wire.Request) []byte {
		if bytes.Contains(request.Bytes, []byte("fateful")) {
			silent.Store(true)
		}
		return unlessSilent(session, request.Bytes)
	}})()
	wantSuccessorTakesOver(t, c, successor, &log)
}

// wantSuccessorTakesOver sends the fateful request, at which the primary falls silent.
func wantSuccessorTakesOver(t *testing.T, c, successor apitest.Client, log *nodeLog) {
	t.Helper()
	const settings = `{"alternate_exchange":"fateful"}`
	id := c.Put("exchanges/x", settings).Problem(504, "outcome_unknown").Text("request_id")
	if !log.hasLine(id, "is no longer the primary") {
		t.Error("the request was left to time out")
	}
	c.Put("exchanges/x", settings).Want(201)
	successor.Get("exchanges/x").Has(settings)
}
