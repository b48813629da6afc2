package catalog

import (
	"os"
	"testing"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, url, sql string) {
	t.Helper()
	_, err := storagetest.Connect(t, url).Exec(t.Context(), sql)
	check(t, err)
}

func open(t *testing.T, url string) *Store {
	db, err := pg.Open(t.Context(), pg.Options{URL: url})
	check(t, err)
	t.Cleanup(db.Close)
	return New(db)
}

func declare(t *testing.T, s *Store, name string) model.Queue {
	queue, _, err := s.CreateQueue(t.Context(), "default", name, model.QueueSettings{}.WithDefaults(), 0)
	check(t, err)
	return queue
}

func TestANodeBehindATrimmedLogReloadsItsRouting(t *testing.T) {
	t.Parallel()
	url := storagetest.URL(t)
	r := open(t, url)
	since := func(version model.RoutingVersion) RoutingChanges {
		changes, err := r.RoutingSince(t.Context(), "default", version)
		check(t, err)
		return changes
	}
	old := since(model.RoutingVersion{}).Version
	_, _, err := r.CreateExchange(t.Context(), "default", model.Exchange{Name: "new", Type: "direct"})
	check(t, err)
	current := since(old)
	if current.Whole || len(current.Exchanges) != 1 {
		t.Errorf("one change came as %+v", current)
	}
	exec(t, url, `UPDATE warren.routing_log SET logged_at = now() - interval '1 hour'`)
	check(t, r.TrimRoutingLog(t.Context()))
	if behind := since(old); !behind.Whole || len(behind.Exchanges) != 7 || behind.Version != current.Version {
		t.Errorf("a node that was behind got %+v", behind)
	}
	if since(current.Version).Whole {
		t.Error("a node that was current had to reload")
	}
}

func TestIDsThatAFailoverMayHaveUndoneAreNotIssuedAgain(t *testing.T) {
	t.Parallel()
	url := storagetest.URL(t)
	r := open(t, url)
	declare(t, r, "kept")
	undone := declare(t, r, "undone")
	exec(t, url, `DELETE FROM warren.queues WHERE name = 'undone'; SELECT setval('warren.subject_ids', id) FROM warren.queues;
		DELETE FROM warren.boot`)
	if next := declare(t, open(t, url), "new"); next.ID <= undone.ID {
		t.Errorf("the id %d came after %d", next.ID, undone.ID)
	}
}
