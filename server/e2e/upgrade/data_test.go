//go:build compat

package upgrade

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestADatabaseOfTheReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t).URL()
	upgrade(t, cluster.NewNode(t, database), func() string { return database })
}

func TestADatabaseOfTheReleaseOpensBesideAPublication(t *testing.T) {
	t.Parallel()
	database := storagetest.Private(t, storagetest.WithSetting("wal_level", "logical")).URL()
	node := cluster.NewNode(t, database)
	today := node.Program
	node.Program = released(t, "warren")
	node.Start()
	old := cluster.Admin(t, node.URL()).Unchecked()
	old.DeclareQueue("jobs", nil)
	old.Send("jobs", "kept")
	node.Terminate()

	cluster.Exec(t, database, "CREATE PUBLICATION everything FOR ALL TABLES")
	node.Program = today
	node.Start()
	admin := cluster.Admin(t, node.URL())
	admin.Ack("jobs", admin.Take("jobs"))
}

func TestAPrivateFolderOfTheReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "data")
	upgrade(t, cluster.NewPrivateNode(t, folder), func() string {
		address, err := os.ReadFile(filepath.Join(folder, "url"))
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(address))
	})
}

// upgrade fills a node's database through the release, and then goes on with today's code.
func upgrade(t *testing.T, node *cluster.Node, databaseURL func() string) {
	today := node.Program
	node.Program = released(t, "warren")
	node.Start()
	old := cluster.Admin(t, node.URL()).Unchecked()
	var checks []func(apitest.Client)
	for _, fill := range fills {
		checks = append(checks, fill(t, old, databaseURL()))
	}
	before := listings(t, old)
	node.Terminate()

	node.Program = today
	node.Start()
	admin := cluster.Admin(t, node.URL())
	for path, listed := range before {
		admin.Get(path).Has(listed)
	}
	for _, check := range checks {
		check(admin)
	}
	node.Terminate()
}

// listings are all that the broker shows of what it stores, by path, as patterns.
func listings(t *testing.T, c apitest.Client) map[string]any {
	paths := []string{"/v1/vhosts", "/v1/users/admin/tokens", "queues", "exchanges", "bindings", "permissions", "channels"}
	for _, queue := range c.Get("queues").Each("items", "name") {
		for _, state := range []string{"ready", "unacked", "delayed", "dead"} {
			paths = append(paths, apitest.Queue(queue)+"/messages?state="+state)
		}
	}
	listed := map[string]any{}
	for _, path := range paths {
		var page struct {
			Items []apitest.JSON `json:"items"`
		}
		decoder := json.NewDecoder(bytes.NewReader(c.Get(path).Want(200).Body))
		decoder.UseNumber()
		if err := decoder.Decode(&page); err != nil {
			t.Fatal(err)
		}
		for _, item := range page.Items {
			delete(item, "oldest_ready_age_ms")
			delete(item, "overflow") // fillLimits says what becomes of it
			if path == "channels" {
				delete(item, "expires_at") // a restart of PostgreSQL renews it
			}
		}
		listed[path] = page
	}
	return listed
}
