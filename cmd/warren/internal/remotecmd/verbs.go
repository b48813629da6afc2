package remotecmd

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
)

// byName is a call about the one thing that a command's argument names.
type byName func(s *session, name string) (*http.Response, error)

// listVerb is "NOUN list", for things that have names.
func listVerb[T any](r *Remote, noun string, table columns[T], fetch func(s *session, prefix *string) pager) *cobra.Command {
	var prefix string
	cmd := r.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List " + noun + "s",
		Example: fmt.Sprintf("  warren %[1]s list\n  warren %[1]s list --json", noun),
	}, func(s *session, _ []string) error {
		return table.list(s, fetch(s, given(s, "prefix", prefix)))
	})
	cmd.Flags().StringVar(&prefix, "prefix", "", "only those whose first column begins with this `text`")
	return cmd
}

// showVerb is "NOUN show NAME".
func (r *Remote) showVerb(noun, example string, get byName) *cobra.Command {
	return r.command(&cobra.Command{
		Use:     "show " + strings.ToUpper(noun),
		Short:   "Show every field of one " + noun,
		Example: fmt.Sprintf("  warren %s show %s", noun, example),
	}, func(s *session, args []string) error {
		return s.show(decode[fields](get(s, args[0])))
	})
}

// deleteVerb is "NOUN delete NAME". Like the API, it succeeds for what is missing; unlike it, it says so.
func (r *Remote) deleteVerb(cmd *cobra.Command, noun string, get, remove byName) *cobra.Command {
	return r.destroyVerb(cmd, noun, get, nil, remove)
}

// destroyVerb is deleteVerb for what holds messages, about which it has a question for a person.
func (r *Remote) destroyVerb(cmd *cobra.Command, noun string, get byName, ask question, remove byName) *cobra.Command {
	cmd.Aliases = []string{"rm"}
	confirm := confirmation(cmd, ask)
	return r.command(cmd, func(s *session, args []string) error {
		existed, err := exists(get(s, args[0]))
		if existed {
			if err := confirm(s, args[0]); err != nil {
				return err
			}
			stop := s.progress("Deleting")
			err = succeeded(remove(s, args[0]))
			stop()
		}
		if err != nil {
			return err
		}
		return s.reportDeletion(existed, fmt.Sprintf("%s %q", noun, args[0]))
	})
}

// deleteListed deletes something that can only be found in a list.
func deleteListed[T any](s *session, what string, fetch pager, matches func(T) bool, remove func(T) (*http.Response, error)) error {
	items, _, err := collect[T](s, everything, fetch)
	if err != nil {
		return err
	}
	for _, item := range items {
		if matches(item.value) {
			if err := succeeded(remove(item.value)); err != nil {
				return err
			}
			return s.reportDeletion(true, what)
		}
	}
	return s.reportDeletion(false, what)
}

// declareAliases are AMQP's word, and most other tools', for "add".
var declareAliases = []string{"declare", "create"}
