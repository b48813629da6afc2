package localpg

import (
	"os"
	"strings"
	"testing"
)

// The test runs itself again, as PostgreSQL would be run.
func TestAnAdministratorsProgramRunsWithoutThoseRights(t *testing.T) {
	const asChild = "LOCALPG_TEST_CHILD"
	groups, err := refusedGroups()
	must(t, err)
	if os.Getenv(asChild) != "" {
		if len(groups) > 0 {
			t.Fatalf("the program is in the group %s", groups[0].Sid)
		}
		return
	}
	if len(groups) == 0 {
		t.Skip("this needs an elevated shell")
	}
	as, err := accountFor(nil)
	must(t, err)
	cmd := as.command(t.Context(), os.Args[0], "-test.run", t.Name())
	cmd.Env = append(cmd.Env, asChild+"=1")
	if output, err := cmd.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "PASS") {
		t.Fatalf("%v: %s", err, output)
	}
}
