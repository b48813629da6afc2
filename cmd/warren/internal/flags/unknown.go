package flags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
	"github.com/warrenmq/warren/storage/localpg"
)

var (
	// forOthers are the variables that warren work gives its command, and those of Warren's own tests.
	forOthers = regexp.MustCompile(`^WARREN_(MESSAGE|TEST|CI)_`)
	// fromKubernetes are those that it adds for a service called warren, or warren-anything. The value tells its
	// WARREN_PORT from a try to choose the port.
	fromKubernetes = regexp.MustCompile(`^\w+_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)`)
)

// UnknownVariables returns a warning for each WARREN_ variable in the environment that no command under root reads.
func UnknownVariables(root *cobra.Command, environment []string) (warnings []string) {
	known := append(variablesOf(root), localpg.BinVariable)
	for _, secret := range secrets {
		known = append(known, secret, secret+FileSuffix)
	}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, prefix) || value == "" || slices.Contains(known, name) || forOthers.MatchString(name) || fromKubernetes.MatchString(entry) {
			continue
		}
		warnings = append(warnings, fmt.Sprintf("nothing reads the variable %s; did you mean %s?", terminal.Line(name), nearest(name, known)))
	}
	slices.Sort(warnings)
	return warnings
}

func variablesOf(cmd *cobra.Command) (names []string) {
	for _, set := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		set.VisitAll(func(flag *pflag.Flag) {
			if hasEnvironment(flag) {
				names = append(names, Variable(flag.Name))
			}
		})
	}
	for _, child := range cmd.Commands() {
		names = append(names, variablesOf(child)...)
	}
	return names
}

// nearest weighs the edits by the length of the names, or a short name would be near to everything.
func nearest(name string, known []string) string {
	name = strings.ToUpper(name)
	distance := func(other string) float64 {
		return float64(levenshtein.ComputeDistance(name, other)) / float64(max(len(name), len(other))-len(prefix))
	}
	return slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
