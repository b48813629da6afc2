package remotecmd

import (
	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

type publishOptions struct {
	draft
	lines bool
}

func (r *Remote) publish() *cobra.Command {
	options := publishOptions{}
	cmd := r.command(&cobra.Command{
		Use:   "publish ROUTING_KEY [PAYLOAD]",
		Short: "Publish a message, or one for each line of input",
		Long: `Publish a message, and return once it is committed.

Without --exchange, the routing key is the name of a queue. The payload is the
argument, the --file, or else standard input. A JSON object or array, or a file
named as JSON, is sent as JSON, other UTF-8 as text, and the rest as bytes,
unless --format says otherwise.`,
		Example: `  warren publish jobs '{"resize": 42}'
  warren publish --exchange orders order.paid --file order.json --header region=eu
  tail -f events.jsonl | warren publish events --lines`,
	}, options.run)
	set, m := cmd.Flags(), &options.message
	set.BoolVarP(&options.lines, "lines", "l", false, "publish each line that is not blank as a message, in order")
	options.addFlags(r, cmd)
	set.Var(flags.Time(&m.DeliverAt), "deliver-at", "when it is ready, such as 2027-01-31T14:00:00+02:00")
	set.StringVar(&m.DedupKey, "dedup-key", "", "ignore a repeat of this `key`")
	set.Var(flags.PositiveDuration(&m.DedupWindow), "dedup-window", "for how long (default 24h)")
	return cmd
}

func (o *publishOptions) check(s *session, args []string) error {
	switch {
	case len(args) > 1 && o.lines:
		return exit.Usagef("a PAYLOAD cannot be combined with --lines; name a file with --file")
	case o.lines && (o.message.DedupKey != "" || o.message.MessageID != ""):
		return exit.Usagef("--dedup-key and --message-id name one message, and cannot be combined with --lines")
	case o.message.DedupKey == "" && (s.flags.Changed("dedup-key") || o.message.DedupWindow != 0):
		return exit.Usagef("--dedup-key is missing or empty")
	case s.flags.Changed("delay") && s.flags.Changed("deliver-at"):
		return exit.Usagef("--delay and --deliver-at cannot be combined")
	}
	if err := o.complete(s, args); err != nil {
		return err
	}
	return s.checkReachable()
}

func (o *publishOptions) run(s *session, args []string) error {
	if err := o.check(s, args); err != nil {
		return err
	}
	if o.lines {
		return (&linePublisher{session: s, exchange: o.exchange, template: o.message}).publishFile(o.file, o.format)
	}
	if err := o.readPayload(s, args); err != nil {
		return err
	}
	stop := s.progress("Publishing")
	result, err := s.client.Publish(s.ctx, o.exchange, o.message)
	stop()
	switch {
	case err != nil:
		return err
	case result.Duplicate && o.message.DedupKey != "":
		return s.report(result, "Already published as %s; nothing was added.", result.MessageID)
	}
	return s.reportPublish(result)
}

func (p printer) reportPublish(result api.PublishResult) error {
	switch {
	case result.Duplicate: // of this command's own first try
		return p.report(result, "Published %s.", result.MessageID)
	case result.QueueCount == 0:
		return p.report(result, "Discarded %s: it reached no queue.", result.MessageID)
	}
	return p.report(result, "Published %s to %s.", result.MessageID, plural(result.QueueCount, "queue"))
}
