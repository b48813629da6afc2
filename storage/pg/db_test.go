package pg

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/storage/storagetest"
)

func TestNodesThatStartTogetherAgreeOnTheEpochAtAnyDefaultIsolation(t *testing.T) {
	for _, isolation := range []string{"repeatable read", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			database := storagetest.URL(t)
			gate := storagetest.Connect(t, database)
			_, err := gate.Exec(t.Context(), `ALTER DATABASE `+gate.Config().Database+` SET default_transaction_isolation = '`+isolation+`'`)
			check(t, err)
			_, err = gate.Exec(t.Context(), `BEGIN; SELECT pg_advisory_xact_lock(warren.lock_class(6), 0)`)
			check(t, err)

			var (
				starts errgroup.Group
				epochs [2]int64
			)
			for i := range epochs {
				starts.Go(func() error {
					store, err := Open(t.Context(), Options{URL: database})
					if err == nil {
						epochs[i] = store.Epoch()
						store.Close()
					}
					return err
				})
			}
			eventually(t, "both nodes wait for the lock", func() bool {
				var waiting int
				const sql = `SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`
				check(t, gate.QueryRow(t.Context(), sql).Scan(&waiting))
				return waiting == len(epochs)
			})
			_, err = gate.Exec(t.Context(), `COMMIT`)
			check(t, err)
			check(t, starts.Wait())
			if epochs[0] != epochs[1] {
				t.Fatalf("the nodes are in the epochs %v", epochs)
			}
		})
	}
}
