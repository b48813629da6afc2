//go:build compat

package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/warrenmq/warren/server/e2e/fault/cluster"
)

var (
	release = flag.String("release", "", "a folder with the release's openapi.yaml, and its builds of warren and of ./program")
	oasdiff = flag.String("oasdiff", "", "the oasdiff program")
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// released is the path of one of the release's files.
func released(t *testing.T, name string) string {
	t.Helper()
	if *release == "" {
		t.Fatal("run these tests with .ci/suites/25-upgrade, which builds the release")
	}
	return filepath.Join(*release, name)
}
