package remotecmd

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

var messageTable = columns[api.Message]{
	[]string{"ID", "PUBLISHED", "KEY", "DELIVERIES", "PAYLOAD", "PROBLEM"},
	func(m api.Message) []string {
		return []string{m.MessageID, moment(m.PublishedAt), m.RoutingKey, number(m.DeliveryCount), preview(m), shorten(problem(m))}
	},
}

func preview(m api.Message) string {
	if m.PayloadBase64 != nil {
		return "(" + plural(len(*m.PayloadBase64), "byte") + ")"
	}
	if strings.HasPrefix(string(m.Payload), `"`) {
		delivery := client.Delivery{Delivery: api.Delivery{Payload: m.Payload}}
		return shorten(string(delivery.Body()))
	}
	return shorten(compact(m.Payload))
}

// problem says why a message died or last failed.
func problem(m api.Message) string {
	var parts []string
	if m.DeadReason != nil {
		parts = append(parts, string(*m.DeadReason))
	} else if len(m.Deaths) > 0 {
		parts = append(parts, fmt.Sprintf("%s in %s", m.Deaths[0].Reason, m.Deaths[0].Queue))
	}
	if m.LastError != nil {
		parts = append(parts, *m.LastError)
	}
	return strings.Join(parts, ": ")
}

func shorten(text string) string {
	if start := fmt.Sprintf("%.60s", text); start != text {
		return start + "…"
	}
	return text
}

func (r *Remote) peek() *cobra.Command {
	state, count := api.MessageStateReady, 20
	cmd := r.command(&cobra.Command{
		Use:   "peek QUEUE",
		Short: "Look at messages without taking them",
		Long:  "Look at messages without taking or changing them. The table shortens payloads, and --json does not.",
		Example: `  warren peek jobs
  warren peek jobs --state dead --count 100 --json`,
	}, func(s *session, args []string) error {
		messages, more, err := collect[api.Message](s, count, func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.PeekMessages(s.ctx, s.vhost, args[0], &api.PeekMessagesParams{State: &state, Limit: limit, Cursor: cursor})
		})
		if err == nil {
			err = messageTable.print(s.printer, messages)
		}
		if err == nil && more {
			s.remark("There are more; raise --count to see them.")
		}
		return err
	})
	cmd.Flags().Var(flags.Choice(&state, api.MessageStateReady, api.MessageStateBlocked, api.MessageStateUnacked, api.MessageStateDelayed, api.MessageStateDead),
		"state", "which messages: ready, blocked, unacked, delayed or dead")
	cmd.Flags().VarP(flags.Count(&count), "count", "n", "the most messages to show")
	return cmd
}

func (r *Remote) redrive() *cobra.Command {
	var (
		state = api.RedriveStateDead
		count int
		ids   []string
	)
	cmd := r.command(&cobra.Command{
		Use:   "redrive QUEUE",
		Short: "Give dead messages another try",
		Long: `Make the messages parked in a queue ready again. With --state ready, on a
dead-letter queue, return each message to the queue where it last died.

It exits with 1 if some stayed because their queue is full or gone.`,
		Example: `  warren redrive jobs
  warren redrive jobs.dead --state ready --count 100`,
	}, func(s *session, args []string) error {
		stop := s.progress("Redriving")
		result, err := decode[api.RedriveResult](s.api.Redrive(s.ctx, s.vhost, args[0], nil,
			api.RedriveRequest{State: &state, MaxMessages: given(s, "count", count), MessageIds: ids}))
		stop()
		if err == nil {
			err = s.report(result, "Moved %s.", plural(result.value.Moved, "message"))
		}
		if err == nil && result.value.Skipped > 0 {
			err = fmt.Errorf("%s stayed, for want of a queue that exists and has room", plural(result.value.Skipped, "message"))
		}
		return err
	})
	cmd.Flags().Var(flags.Choice(&state, api.RedriveStateDead, api.RedriveStateReady), "state", "which messages: dead or ready")
	cmd.Flags().VarP(flags.Count(&count), "count", "n", "the most messages to move (default: all)")
	cmd.Flags().StringArrayVar(&ids, "id", nil, "only the message with this `id`; repeat it for more")
	return cmd
}
