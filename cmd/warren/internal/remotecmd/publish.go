package remotecmd

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

var jsonExtension = regexp.MustCompile(`(?i)\.(json|jsonl|ndjson)$`)

type publishOptions struct {
	exchange, file string
	lines          bool
	format         payloadFormat
	headers        object
	message        client.Message
}

func (r *Remote) publish() *cobra.Command {
	options := publishOptions{format: formatAuto, headers: object{}}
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
	options.addFlags(cmd.Flags())
	_ = cmd.RegisterFlagCompletionFunc("exchange", r.CompleteNames("EXCHANGE")) // fails only for an unknown flag
	return cmd
}

func (o *publishOptions) addFlags(set *pflag.FlagSet) {
	m := &o.message
	set.StringVarP(&o.exchange, "exchange", "e", client.DefaultExchange, "the `exchange` to publish to")
	set.StringVarP(&o.file, "file", "f", standardStream, "read the payload from this `file`; - is standard input")
	set.BoolVarP(&o.lines, "lines", "l", false, "publish each line that is not blank as a message, in order")
	set.Var(flags.Choice(&o.format, formatAuto, formatJSON, formatText, formatBytes), "format", "what the payload is: auto, json, text or bytes")
	o.headers.addFlags(set, "header", "H")
	set.BoolVar(&m.Mandatory, "mandatory", true, "fail if no queue takes the message, unless it is a reply; with =false it is discarded")
	set.Var(flags.Duration(&m.Delay), "delay", "how long until it is ready")
	set.Var(flags.Time(&m.DeliverAt), "deliver-at", "when it is ready, such as 2027-01-31T14:00:00+02:00")
	set.StringVar(&m.OrderingKey, "ordering-key", "", "deliver the messages with this `key` one at a time, in order")
	set.Var(flags.PositiveDuration(&m.TTL), "ttl", "how long it may wait once it is ready")
	set.IntVar(&m.Priority, "priority", 0, "higher goes first, up to the queue's max-priority")
	set.BoolVar(&m.Transient, "transient", false, "do not wait for the disk")
	set.StringVar(&m.DedupKey, "dedup-key", "", "ignore a repeat of this `key`")
	set.Var(flags.PositiveDuration(&m.DedupWindow), "dedup-window", "for how long (default 24h)")
	set.StringVar(&m.MessageID, "message-id", "", "its `id` (default: generated)")
	set.StringVar(&m.ContentType, "content-type", "", "the payload's media `type`")
	set.StringVar(&m.ContentEncoding, "content-encoding", "", "the payload's `encoding`, such as gzip")
	set.StringVar(&m.CorrelationID, "correlation-id", "", "the `id` that ties a reply to its request")
	set.StringVar(&m.ReplyTo, "reply-to", "", "the `queue` for a reply")
	set.StringVar(&m.Type, "type", "", "the application's `name` for this kind of message")
	set.StringVar(&m.AppID, "app-id", "", "the publishing application's `name`")
}

func (o *publishOptions) check(s *session, args []string) error {
	switch {
	case len(args) > 1 && (o.lines || s.flags.Changed("file")):
		return exit.Usagef("a PAYLOAD cannot be combined with --file or --lines; name a file with --file")
	case o.lines && (o.message.DedupKey != "" || o.message.MessageID != ""):
		return exit.Usagef("--dedup-key and --message-id name one message, and cannot be combined with --lines")
	case o.message.DedupKey == "" && (s.flags.Changed("dedup-key") || o.message.DedupWindow != 0):
		return exit.Usagef("--dedup-key is missing or empty")
	case s.flags.Changed("delay") && s.flags.Changed("deliver-at"):
		return exit.Usagef("--delay and --deliver-at cannot be combined")
	case o.message.OrderingKey == "" && s.flags.Changed("ordering-key"):
		return exit.Usagef("--ordering-key is empty")
	case client.CheckName(o.exchange) != nil:
		return exit.Usagef("--exchange cannot be %q; the default exchange is %s", o.exchange, client.DefaultExchange)
	}
	return s.checkReachable()
}

func (o *publishOptions) run(s *session, args []string) error {
	if err := o.check(s, args); err != nil {
		return err
	}
	if !s.flags.Changed("format") && jsonExtension.MatchString(o.file) {
		o.format = formatJSON
	}
	message := o.message
	message.RoutingKey, message.Headers, message.AllowUnroutable = args[0], map[string]any{}, !message.Mandatory
	if !s.flags.Changed("mandatory") && o.exchange == client.DefaultExchange {
		message.Mandatory = false // the node's default is the same, except that it lets a late reply go
	}
	for name, value := range o.headers {
		message.Headers[name] = value
	}
	if o.lines {
		return (&linePublisher{session: s, exchange: o.exchange, template: message}).publishFile(o.file, o.format)
	}

	input, err := o.input(s, args)
	if err != nil {
		return err
	}
	if message.Payload, err = o.format.parse(input); err != nil {
		return fmt.Errorf("cannot publish the payload: %w", err)
	}
	stop := s.progress("Publishing")
	result, err := s.client.Publish(s.ctx, o.exchange, message)
	stop()
	switch {
	case err != nil:
		return err
	case result.Duplicate && message.DedupKey != "":
		return s.report(result, "Already published as %s; nothing was added.", result.MessageID)
	case result.Duplicate: // of this command's own first try
		return s.report(result, "Published %s.", result.MessageID)
	case result.QueueCount == 0:
		return s.report(result, "Discarded %s: it reached no queue.", result.MessageID)
	}
	return s.report(result, "Published %s to %s.", result.MessageID, plural(result.QueueCount, "queue"))
}

func (o *publishOptions) input(s *session, args []string) ([]byte, error) {
	if len(args) > 1 && args[1] != standardStream {
		return []byte(args[1]), nil
	}
	input, err := s.readFile(o.file)
	// Most likely the command before the pipe failed, or the payload was forgotten.
	if err == nil && len(input) == 0 && o.file == standardStream {
		return nil, exit.Usagef("standard input is empty: give a PAYLOAD, or '' for an empty message")
	}
	return input, err
}
