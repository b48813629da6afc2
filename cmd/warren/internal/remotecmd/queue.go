package remotecmd

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

const jsonType = "application/json"

var (
	fixedQueueSettings = []setting{
		{"durable", "durable", boolSetting, "with =false, remove it when PostgreSQL restarts (default true)"},
		{"auto-delete", "auto_delete", boolSetting, "delete it when its last subscribed consumer leaves"},
		{"single-active-consumer", "single_active_consumer", boolSetting, "feed one subscribed consumer at a time"},
		{"max-priority", "max_priority", numberSetting, "the highest priority that it tells apart, up to 32"},
	}
	editableQueueSettings = []setting{
		{"lease", "lease_ms", durationSetting, "how long a delivery may stay unacked (default 30s)"},
		{"expires", "expires_ms", durationSetting, "delete it after this long unused"},
		{"message-ttl", "message_ttl_ms", durationSetting, "how long a ready message may wait"},
		{"max-length", "max_length", numberSetting, "the most ready, blocked and delayed messages"},
		{"max-bytes", "max_bytes", sizeSetting, "the most payload bytes in them"},
		{"overflow", "overflow", textSetting, "the `policy` when it is full: reject-publish (default) or drop-head (default for a temporary queue)"},
		{"max-deliveries", "max_deliveries", numberSetting, "dead-letter or park a message after this many deliveries"},
		{"retry-backoff", "retry_backoff.initial_ms", durationSetting, "the wait before a second delivery"},
		{"retry-multiplier", "retry_backoff.multiplier", factorSetting, "how much longer each further wait is (default 2)"},
		{"retry-max", "retry_backoff.max_ms", durationSetting, "the longest wait"},
		{"dead-letter-exchange", "dead_letter_exchange", textSetting, "the `exchange` that gets its dead letters"},
		{"dead-letter-routing-key", "dead_letter_routing_key", textSetting, "the routing `key` that they get"},
		{"retain", "retain_ms", durationSetting, "how long a message that has left is kept as history, to be found and replayed"},
		{"max-unacked-per-key", "max_unacked_per_key", numberSetting, "how many messages with one ordering key may be out at once (default 1)"},
		{"paused", "paused", boolSetting, "deliver nothing"},
		{"max-unacked", "max_unacked", numberSetting, "the most messages that may be leased at once"},
		{"rate-limit", "rate_limit.messages", numberSetting, "deliver at most this many messages in each --rate-per"},
		{"rate-per", "rate_limit.per_ms", durationSetting, "the period of --rate-limit"},
		{"rate-burst", "rate_limit.burst", numberSetting, "the most deliveries that it saves up while idle (default a tenth of --rate-limit)"},
	}
)

func getQueue(s *session, name string) (*http.Response, error) {
	return s.api.GetQueue(s.ctx, s.vhost, name, nil)
}

func (r *Remote) queues() *cobra.Command {
	table := columns[api.Queue]{
		[]string{"NAME", "READY", "UNACKED", "DELAYED", "DEAD", "CONSUMERS", "OLDEST", "BLOCKED", "HELD BY", "DONE"},
		func(q api.Queue) []string {
			return []string{q.Name, number(q.Counts.Ready), number(q.Counts.Unacked), number(q.Counts.Delayed),
				number(q.Counts.Dead), number(q.Consumers), ifSet(q.OldestReadyAgeMs, age), number(q.Counts.Blocked), ifSet(q.HeldBy, verbatim),
				number(q.Counts.Done)}
		},
	}
	list := listVerb(r, "queue", table, func(s *session, prefix *string) pager {
		return func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListQueues(s.ctx, s.vhost, &api.ListQueuesParams{Limit: limit, Cursor: cursor, Prefix: prefix})
		}
	})
	return group("queue", "Manage queues", r.addQueue(), list, r.showVerb("queue", "jobs", getQueue), r.updateQueue(),
		r.pauseQueue(), r.resumeQueue(), r.queueKeys(), r.deleteQueue())
}

func (r *Remote) addQueue() *cobra.Command {
	settings := stated{}
	cmd := r.command(&cobra.Command{
		Use:     "add QUEUE",
		Aliases: declareAliases,
		Short:   "Create a queue, unless it exists",
		Example: `  warren queue add jobs
  warren queue add emails --max-deliveries 5 --retry-backoff 1s --retry-max 5m`,
	}, func(s *session, args []string) error {
		if s.flags.Changed("rate-limit") != s.flags.Changed("rate-per") {
			return exit.Usagef("--rate-limit and --rate-per go together, as in --rate-limit 100 --rate-per 1m")
		}
		queue, err := decode[api.Queue](s.api.DeclareQueueWithBody(s.ctx, s.vhost, args[0], nil, jsonType, settings.body()))
		if err != nil {
			return err
		}
		if ignored := queue.value.Ignored; len(ignored) > 0 {
			s.remark("Warning: it keeps its own %s. To change that, use warren queue update.", strings.Join(ignored, ", "))
		}
		return s.report(queue, queue.verb("Created the queue %q.", "The queue %q already exists."), args[0])
	})
	settings.addFlags(cmd.Flags(), fixedQueueSettings)
	settings.addFlags(cmd.Flags(), editableQueueSettings)
	return cmd
}

func (r *Remote) updateQueue() *cobra.Command {
	var (
		cleared []string
		force   bool
	)
	settings := stated{}
	cmd := r.command(&cobra.Command{
		Use:   "update QUEUE",
		Short: "Change a live queue's settings",
		Example: `  warren queue update jobs --max-length 100000
  warren queue update jobs --rate-limit 100 --rate-per 1m
  warren queue update jobs --clear max-length,overflow`,
	}, func(s *session, args []string) error {
		if err := settings.clear(editableQueueSettings, cleared, "max-length"); err != nil {
			return err
		}
		if len(settings) == 0 {
			return exit.Usagef("there is nothing to change; see warren queue update --help")
		}
		queue, err := decode[api.Queue](s.api.UpdateQueueWithBody(s.ctx, s.vhost, args[0],
			&api.UpdateQueueParams{Force: given(s, "force", force)}, jsonType, settings.body()))
		if refused, ok := errors.AsType[*client.Error](err); ok && refused.WouldDiscard != nil {
			return refusedLoss(refused)
		}
		if err != nil {
			return err
		}
		return s.report(queue, "Updated the queue %q.", args[0])
	})
	settings.addFlags(cmd.Flags(), editableQueueSettings)
	cmd.Flags().StringSliceVar(&cleared, "clear", nil, "restore the default of these `settings`, named as their flags are")
	cmd.Flags().BoolVar(&force, "force", false, "go ahead even if a drop-head queue then discards messages, or history is cut short")
	return cmd
}

// refusedLoss explains a refused update in the terms of the command's flags.
func refusedLoss(refused *client.Error) error {
	messages := plural(*refused.WouldDiscard, "message")
	switch {
	case refused.WouldErase == nil:
		return fmt.Errorf("nothing was changed, because that would discard %s; to keep them add --overflow reject-publish, or to discard them --force", messages)
	case *refused.WouldErase == *refused.WouldDiscard:
		return fmt.Errorf("nothing was changed, because that would cut short the history of %s; to go ahead add --force", messages)
	}
	return fmt.Errorf("nothing was changed, because that would discard %s, or cut short their history; to go ahead add --force", messages)
}

func (r *Remote) deleteQueue() *cobra.Command {
	var ifEmpty, ifUnused bool
	cmd := r.destroyVerb(&cobra.Command{
		Use:     "delete QUEUE",
		Short:   "Delete a queue with its messages and bindings",
		Long:    "Delete a queue with its messages, history and bindings. On a terminal, it asks first if there are messages.",
		Example: "  warren queue delete jobs --if-empty",
	}, "queue", getQueue, func(s *session, name string) (string, error) {
		queue, err := decode[api.Queue](getQueue(s, name))
		if ifEmpty || queue.value.Counts == (api.Counts{}) {
			return "", err
		}
		return fmt.Sprintf("Delete the queue %q and its %s?", name, contents(queue.value.Counts)), err
	}, func(s *session, name string) (*http.Response, error) {
		return s.api.DeleteQueue(s.ctx, s.vhost, name, &api.DeleteQueueParams{IfEmpty: &ifEmpty, IfUnused: &ifUnused})
	})
	cmd.Flags().BoolVar(&ifEmpty, "if-empty", false, "fail if it holds a message in any state but done")
	cmd.Flags().BoolVar(&ifUnused, "if-unused", false, "fail if it has a consumer")
	return cmd
}
