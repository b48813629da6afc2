package remotecmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

// action is something that a command does to those messages of a queue that meet a filter.
type action struct {
	// verb, doing and did are such as "Delete", "Deleting" and "Deleted".
	verb, doing, did string
	// states are those that it can work on, and usualStates describes those that it takes if none is named.
	states      []api.MessageState
	usualStates string
	needsFilter bool
	// asks has it confirmed on a terminal.
	asks bool
	// whySkipped is the reason that a message may stay as it was.
	whySkipped string
	// check, if there is one, refuses a mistake before anything is sent.
	check func(s *session) error
	run   func(s *session, args []string, c choice) (tally, error)
}

// choice is what the requests of all actions have.
type choice struct {
	filter api.MessageFilter
	most   *int
	dryRun *bool
}

// tally is what an action did. Its result is for --json.
type tally struct {
	result        any
	done, skipped int64
}

// actionCommand completes a command whose first argument is the queue.
func (r *Remote) actionCommand(cmd *cobra.Command, a action) *cobra.Command {
	var (
		filter    api.MessageFilter
		most      int
		dryRun    bool
		arguments []string
		ask       question
	)
	run := func(s *session, dryRun bool) (tally, error) {
		label, c := a.doing, choice{filter: filter, dryRun: &dryRun}
		if dryRun {
			label = "Counting"
		}
		if most > 0 {
			c.most = &most
		}
		defer s.progress(label)()
		return a.run(s, arguments, c)
	}
	if a.asks {
		ask = func(s *session, queue string) (string, error) {
			foreseen, err := run(s, true)
			if foreseen.done == 0 {
				return "", err
			}
			return fmt.Sprintf("%s %s of the queue %q?", a.verb, plural(foreseen.done, "message"), queue), err
		}
	}
	cmd.Long += "\n\n" + filterHelp
	cmd.Flags().VarP(flags.Count(&most), "max", "n", "the most messages to "+strings.ToLower(a.verb)+", oldest first (default: all)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count them, and change nothing")
	confirm := confirmation(cmd, ask)
	addFilterFlags(cmd.Flags(), &filter, a.usualStates, a.states...)

	return r.command(cmd, func(s *session, args []string) (err error) {
		arguments = args
		if a.needsFilter && isUnfiltered(filter) {
			return exit.Usagef("say which messages, with a filter such as --handle, --message-id or --state; see %s --help", cmd.CommandPath())
		}
		if a.check != nil {
			err = a.check(s)
		}
		if err == nil {
			err = s.checkReachable()
		}
		if err == nil && !dryRun {
			err = confirm(s, args[0])
		}
		if err != nil {
			return err
		}
		t, err := run(s, dryRun)
		if dryRun {
			return a.reportDryRun(s, t, err)
		}
		return a.report(s, t, err)
	})
}

func (a action) reportDryRun(s *session, t tally, err error) error {
	if err == nil {
		err = s.report(t.result, "Would %s %s. Nothing was changed.", strings.ToLower(a.verb), plural(t.done, "message"))
	}
	if err == nil && t.skipped > 0 {
		s.remark("%s would be skipped, %s.", plural(t.skipped, "message"), a.whySkipped)
	}
	return err
}

// report prints the counts even after a failure, if something was done before it.
func (a action) report(s *session, t tally, err error) error {
	if err == nil || t.done > 0 {
		err = errors.Join(err, s.report(t.result, "%s %s.", a.did, plural(t.done, "message")))
	}
	switch {
	case errors.Is(err, client.ErrOutcomeUnknown):
		return fmt.Errorf("some messages may have been %s without being counted, so look before you repeat this: %w", strings.ToLower(a.did), err)
	case err == nil && t.skipped > 0:
		return fmt.Errorf("%s stayed, %s", plural(t.skipped, "message"), a.whySkipped)
	}
	return err
}
