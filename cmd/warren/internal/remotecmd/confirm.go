package remotecmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

var errDeclined = errors.New("nothing was changed")

// question says how many messages a command would destroy in the named thing, or is "" if there is nothing to ask.
type question func(s *session, name string) (string, error)

// confirmation gives a command --yes, and returns the check to make before it destroys anything. Scripts are never asked.
func confirmation(cmd *cobra.Command, ask question) func(s *session, name string) error {
	yes := ask == nil
	if ask != nil {
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, even on a terminal")
	}
	return func(s *session, name string) error {
		if _, typed := terminal.Keyboard(s.in); yes || !typed {
			return nil
		}
		text, err := ask(s, name)
		if err != nil || text == "" {
			return err
		}
		agreed, err := terminal.Confirm(s.ctx, s.in, s.errOut, text)
		if err == nil && !agreed {
			return errDeclined
		}
		return err
	}
}

// contents says what goes with a queue or a vhost.
func contents(c api.Counts) string {
	held := plural(c.Ready+c.Blocked+c.Unacked+c.Delayed+c.Dead, "message")
	if c.Done > 0 {
		return held + ", and a history of " + plural(c.Done, "done message")
	}
	return held
}
