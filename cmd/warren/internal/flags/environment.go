// Package flags adds to pflag what Warren's commands share: environment variables, sizes and durations.
package flags

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

const (
	prefix      = "WARREN_"
	hasVariable = "environment"
)

// Variable is the environment variable of a flag: --database-url is WARREN_DATABASE_URL.
func Variable(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// AllowEnvironment lets each flag now in the set be given as a variable too.
func AllowEnvironment(set *pflag.FlagSet) {
	set.VisitAll(func(flag *pflag.Flag) {
		_ = set.SetAnnotation(flag.Name, hasVariable, nil) // fails only for a flag that is not in the set
	})
}

// ReadEnvironment fills the flags that the command line left out. An empty variable counts as unset.
// It runs after parsing, so that a secret never becomes a default that help would print.
func ReadEnvironment(set *pflag.FlagSet) error {
	var failures []error
	set.VisitAll(func(flag *pflag.Flag) {
		if !hasEnvironment(flag) || flag.Changed {
			return
		}
		value, err := valueOf(Variable(flag.Name))
		if value == "" {
			failures = append(failures, err)
			return
		}
		if flag.Value.Type() != "string" {
			value = strings.TrimSpace(value)
		}
		if err := flag.Value.Set(value); err != nil {
			failures = append(failures, exit.Usagef("%s cannot be %q: %s", Variable(flag.Name), value, Explain(flag, err)))
		}
	})
	return errors.Join(failures...)
}

func hasEnvironment(flag *pflag.Flag) bool {
	_, allowed := flag.Annotations[hasVariable]
	return allowed
}

func valueOf(variable string) (string, error) {
	if slices.Contains(secrets, variable) {
		return Secret(variable)
	}
	return os.Getenv(variable), nil
}

// Given reports whether the flag was set, on the command line or by its variable.
func Given(set *pflag.FlagSet, name string) bool {
	return set.Changed(name) || os.Getenv(Variable(name)) != ""
}

// Explain says what a flag wants, where pflag would quote strconv.
func Explain(flag *pflag.Flag, err error) string {
	switch flag.Value.Type() {
	case "bool":
		return "write true or false"
	case "int":
		return errWholeNumber.Error()
	}
	return err.Error()
}
