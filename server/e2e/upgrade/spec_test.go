//go:build compat

package upgrade

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// intendedBreaks are parts of what oasdiff says. Each has its upgrade step in docs/CHANGELOG.md, which also lists
// the changes of behaviour that no schema shows.
var intendedBreaks = []string{
	"added the new `idempotency_key_reused` enum value",
	"added the new `blocked` enum value",
	"added the new `done` enum value",
	"#/components/schemas/CancelEvent` to the response body `anyOf` list",
}

func TestTheSpecBreaksOnlyWhatIsIntended(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(t.Context(), *oasdiff, "breaking", "--format", "json", released(t, "openapi.yaml"), "../../../openapi.yaml")
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var breaks []struct{ Operation, Path, Text string }
	if err := json.Unmarshal(output, &breaks); err != nil {
		t.Fatal(err)
	}
	unseen := slices.Clone(intendedBreaks)
	for _, found := range breaks {
		covers := func(intended string) bool { return strings.Contains(found.Text, intended) }
		if !slices.ContainsFunc(intendedBreaks, covers) {
			t.Errorf("%s %s: %s", found.Operation, found.Path, found.Text)
		}
		unseen = slices.DeleteFunc(unseen, covers)
	}
	if len(unseen) > 0 {
		t.Errorf("these are listed, but oasdiff does not find them: %q", unseen)
	}
}
