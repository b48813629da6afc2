package remotecmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func (r *Remote) purge() *cobra.Command {
	var (
		names  []string
		states []api.PurgeState
	)
	cmd := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Discard a queue's messages",
		Long: `Discard a queue's messages without dead-lettering them. Unacked messages stay.
--state done erases its history. On a terminal, it asks first if there are any.`,
		Example: `  warren purge jobs
  warren purge jobs --state dead --yes`,
	}
	cmd.Flags().StringSliceVar(&names, "state", []string{"ready", "blocked", "delayed"}, "the `states` to empty: ready, blocked, delayed, dead, done")
	confirm := confirmation(cmd, func(s *session, name string) (string, error) {
		queue, err := decode[api.Queue](getQueue(s, name))
		if count := countIn(states, queue.value.Counts); count > 0 {
			return fmt.Sprintf("Discard %s from the queue %q?", plural(count, "message"), name), err
		}
		return "", err
	})
	return r.command(cmd, func(s *session, args []string) (err error) {
		if states, err = purgeStates(names); err != nil {
			return err
		}
		if err := confirm(s, args[0]); err != nil {
			return err
		}
		stop := s.progress("Purging")
		result, err := decode[api.PurgeResult](s.api.PurgeQueue(s.ctx, s.vhost, args[0], nil, api.PurgeRequest{States: states}))
		stop()
		if err != nil {
			return err
		}
		return s.report(result, "Purged %s.", plural(result.value.Purged, "message"))
	})
}

func purgeStates(names []string) ([]api.PurgeState, error) {
	if len(names) == 0 {
		return nil, exit.Usagef("--state is empty: choose from ready, blocked, delayed, dead, done")
	}
	states := make([]api.PurgeState, len(names))
	for i, name := range names {
		if err := flags.Choice(&states[i], api.PurgeStateReady, api.PurgeStateBlocked, api.PurgeStateDelayed, api.PurgeStateDead, api.PurgeStateDone).Set(name); err != nil {
			return nil, exit.Usagef("--state cannot be %q: %w", name, err)
		}
	}
	return states, nil
}

func countIn(states []api.PurgeState, c api.Counts) (sum int64) {
	for state, count := range map[api.PurgeState]int64{
		api.PurgeStateReady: c.Ready, api.PurgeStateBlocked: c.Blocked, api.PurgeStateDelayed: c.Delayed,
		api.PurgeStateDead: c.Dead, api.PurgeStateDone: c.Done,
	} {
		if slices.Contains(states, state) {
			sum += count
		}
	}
	return sum
}
