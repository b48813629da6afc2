package remotecmd

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func (r *Remote) messages() *cobra.Command {
	return group("message", "Delete, move, reschedule or replay messages", r.deleteMessages(), r.moveMessages(), r.rescheduleMessages(), r.replayMessages())
}

func (r *Remote) deleteMessages() *cobra.Command {
	return r.actionCommand(&cobra.Command{
		Use:     "delete QUEUE",
		Aliases: []string{"rm"},
		Short:   "Delete the messages that meet a filter",
		Long: `Delete the messages that meet a filter, without dead-lettering them. This is how
a delayed message is cancelled. Deleting a done one erases it from the history.

On a terminal, it asks first. It exits with 1 if some stayed because they are unacked.`,
		Example: `  warren message delete reminders --message-id order-4711
  warren message delete jobs --state dead --published-before 7d --dry-run`,
	}, action{
		verb: "Delete", doing: "Deleting", did: "Deleted", states: allStates, usualStates: "all but done", needsFilter: true, asks: true,
		whySkipped: "being unacked",
		run: func(s *session, args []string, c choice) (tally, error) {
			result, err := s.client.DeleteMessages(s.ctx, args[0], api.DeleteMessagesRequest{Filter: c.filter, MaxMessages: c.most, DryRun: c.dryRun})
			return tally{result, result.Deleted, result.Skipped}, err
		},
	})
}

func (r *Remote) moveMessages() *cobra.Command {
	return r.actionCommand(&cobra.Command{
		Use:     "move QUEUE DESTINATION",
		Aliases: []string{"mv"},
		Short:   "Move the messages that meet a filter to another queue",
		Long: `Move the messages that meet a filter to another queue, in order. A delayed one
stays due at the same time.

On a terminal, it asks first. It exits with 1 if some stayed because they are
unacked, or the destination is full.`,
		Example: "  warren message move jobs slow-jobs --header tenant=acme",
	}, action{
		verb: "Move", doing: "Moving", did: "Moved", states: allStates, usualStates: "all but done", needsFilter: true, asks: true,
		whySkipped: "being unacked, or for want of room in the destination",
		run: func(s *session, args []string, c choice) (tally, error) {
			result, err := s.client.MoveMessages(s.ctx, args[0], api.MoveMessagesRequest{Destination: args[1], Filter: c.filter, MaxMessages: c.most, DryRun: c.dryRun})
			return tally{result, result.Moved, result.Skipped}, err
		},
	})
}

func (r *Remote) rescheduleMessages() *cobra.Command {
	var (
		delay     time.Duration
		deliverAt time.Time
	)
	cmd := &cobra.Command{
		Use:   "reschedule QUEUE",
		Short: "Change when delayed messages are due",
		Long: `Change when delayed messages are due, including those that wait for a retry.
Without a filter it takes them all. On a terminal, it asks first.`,
		Example: `  warren message reschedule reminders --message-id order-4711 --delay 2d
  warren message reschedule jobs --error-contains timeout --delay 0s`,
	}
	cmd.Flags().Var(flags.Duration(&delay), "delay", "how long from now until they are ready")
	cmd.Flags().Var(flags.Time(&deliverAt), "deliver-at", "when they are ready, such as 2027-01-31T14:00:00+02:00")
	return r.actionCommand(cmd, action{
		verb: "Reschedule", doing: "Rescheduling", did: "Rescheduled", states: []api.MessageState{api.MessageStateDelayed}, usualStates: "delayed", asks: true,
		whySkipped: "having been delivered meanwhile",
		check: func(s *session) error {
			if s.flags.Changed("delay") == s.flags.Changed("deliver-at") {
				return exit.Usagef("give either --delay or --deliver-at")
			}
			return nil
		},
		run: func(s *session, args []string, c choice) (tally, error) {
			result, err := s.client.RescheduleMessages(s.ctx, args[0], api.RescheduleMessagesRequest{
				DelayMs: given(s, "delay", delay.Milliseconds()), DeliverAt: given(s, "deliver-at", deliverAt),
				Filter: &c.filter, MaxMessages: c.most, DryRun: c.dryRun,
			})
			return tally{result, result.Rescheduled, result.Skipped}, err
		},
	})
}

func (r *Remote) replayMessages() *cobra.Command {
	return r.actionCommand(&cobra.Command{
		Use:   "replay QUEUE [DESTINATION]",
		Short: "Deliver done messages again",
		Long: `Make a ready copy of each done message that meets the filter, in the same queue or
in DESTINATION. It takes the outcomes acked, rejected and delivery_limit, unless
--outcome names another. Only a queue with --retain has done messages.

On a terminal, it asks first. It exits with 1 if some found no room.`,
		Example: `  warren message replay invoices --finished-after 1h
  warren message replay invoices review --outcome expired`,
	}, action{
		verb: "Replay", doing: "Replaying", did: "Replayed", states: []api.MessageState{api.MessageStateDone}, usualStates: "done", asks: true,
		whySkipped: "for want of room in the destination",
		run: func(s *session, args []string, c choice) (tally, error) {
			request := api.ReplayMessagesRequest{Filter: &c.filter, MaxMessages: c.most, DryRun: c.dryRun}
			if len(args) > 1 {
				request.Destination = &args[1]
			}
			result, err := s.client.ReplayMessages(s.ctx, args[0], request)
			return tally{result, result.Replayed, result.Skipped}, err
		},
	})
}

func (r *Remote) redrive() *cobra.Command {
	var ids []string
	cmd := r.actionCommand(&cobra.Command{
		Use:   "redrive QUEUE",
		Short: "Give dead messages another try",
		Long: `Make the messages parked in a queue ready again. With --state ready, on a
dead-letter queue, return each message to the queue where it last died.

It exits with 1 if some stayed because their queue is full or gone.`,
		Example: `  warren redrive jobs --error-contains timeout
  warren redrive jobs.dead --state ready --max 100`,
	}, action{
		verb: "Move", doing: "Redriving", did: "Moved", states: []api.MessageState{api.MessageStateDead, api.MessageStateReady}, usualStates: "dead",
		whySkipped: "for want of a queue that exists and has room",
		run: func(s *session, args []string, c choice) (tally, error) {
			if slices.Contains(c.filter.States, api.MessageStateReady) { // a dead letter may wait behind another with its ordering key
				c.filter.States = append(c.filter.States, api.MessageStateBlocked)
			}
			result, err := s.client.Redrive(s.ctx, args[0], api.RedriveRequest{MessageIds: ids, Filter: &c.filter, MaxMessages: c.most, DryRun: c.dryRun})
			return tally{result, result.Moved, result.Skipped}, err
		},
	})
	cmd.Flags().Func("id", "only those with this `id`; repeat it for more", appendTo(&ids))
	cmd.Flags().Var(cmd.Flags().Lookup("max").Value, "count", "the same as --max")
	return cmd
}
