package workcmd

import (
	"os"
	"slices"
	"strings"

	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

var variables = carrier{
	name: func(field string) string { return flags.Variable("message-" + field) },
	encode: func(value string) (string, bool) {
		return value, len(value) <= maxVariableBytes && !strings.Contains(value, "\x00")
	},
}

// environment is the worker's own, without any of Warren's variables, so that no list of secrets can
// fall behind. The way to the node is put back, for a command that calls warren with a login of its own.
func environment(source Source, message []field) []string {
	entries := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "WARREN_") // Windows ignores the case of names
	})
	entries = append(entries, "WARREN_URL="+source.URL, "WARREN_VHOST="+source.Vhost)
	if source.CACert != "" {
		entries = append(entries, "WARREN_CA_CERT="+source.CACert)
	}
	for _, f := range message {
		entries = append(entries, f.name+"="+f.value)
	}
	return entries
}
