package pg

import (
	"context"
	"errors"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/schema"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestAReplacedAddressIsDialledAgainWhenNoOtherServes(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t, storagetest.WithTCP()).URL()
	address, err := url.Parse(database)
	check(t, err)
	_, err = schema.Migrate(t.Context(), database)
	check(t, err)
	store := open(t, database)
	store.primary.replaced = address.Host
	store.pool.Reset()

	ping := func(ctx context.Context, conn *pgx.Conn) error { return conn.Ping(ctx) }
	if err := store.Query(t.Context(), ping); !errors.Is(err, errReplaced) {
		t.Fatalf("got %v, want the address passed over", err)
	}
	check(t, store.Query(t.Context(), ping))
}
