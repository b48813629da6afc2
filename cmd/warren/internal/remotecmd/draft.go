package remotecmd

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

var jsonExtension = regexp.MustCompile(`(?i)\.(json|jsonl|ndjson)$`)

// draft is a message as flags and the arguments ROUTING_KEY [PAYLOAD] state it, for a publish or a schedule.
type draft struct {
	exchange, file string
	format         payloadFormat
	headers        object
	message        client.Message
}

func (d *draft) addFlags(r *Remote, cmd *cobra.Command) {
	d.format, d.headers = formatAuto, object{}
	set, m := cmd.Flags(), &d.message
	set.StringVarP(&d.exchange, "exchange", "e", client.DefaultExchange, "the `exchange` to publish to")
	set.StringVarP(&d.file, "file", "f", standardStream, "read the payload from this `file`; - is standard input")
	set.Var(flags.Choice(&d.format, formatAuto, formatJSON, formatText, formatBytes), "format", "what the payload is: auto, json, text or bytes")
	d.headers.addFlags(set, "header", "H")
	set.BoolVar(&m.Mandatory, "mandatory", true, "fail if no queue takes the message, unless it is a reply; with =false it is discarded")
	set.Var(flags.Duration(&m.Delay), "delay", "how long until it is ready")
	set.StringVar(&m.OrderingKey, "ordering-key", "", "deliver the messages with this `key` one at a time, in order")
	set.Var(flags.PositiveDuration(&m.TTL), "ttl", "how long it may wait once it is ready")
	set.IntVar(&m.Priority, "priority", 0, "higher goes first, up to the queue's max-priority")
	set.BoolVar(&m.Transient, "transient", false, "do not wait for the disk")
	set.StringVar(&m.MessageID, "message-id", "", "its `id` (default: generated)")
	set.StringVar(&m.ContentType, "content-type", "", "the payload's media `type`")
	set.StringVar(&m.ContentEncoding, "content-encoding", "", "the payload's `encoding`, such as gzip")
	set.StringVar(&m.CorrelationID, "correlation-id", "", "the `id` that ties a reply to its request")
	set.StringVar(&m.ReplyTo, "reply-to", "", "the `queue` for a reply")
	set.StringVar(&m.Type, "type", "", "the application's `name` for this kind of message")
	set.StringVar(&m.AppID, "app-id", "", "the publishing application's `name`")
	_ = cmd.RegisterFlagCompletionFunc("exchange", r.CompleteNames("EXCHANGE")) // fails only for an unknown flag
}

// complete checks the flags, and fills in all of the message but its payload.
func (d *draft) complete(s *session, args []string) error {
	m := &d.message
	switch {
	case len(args) > 1 && s.flags.Changed("file"):
		return exit.Usagef("a PAYLOAD cannot be combined with --file")
	case m.OrderingKey == "" && s.flags.Changed("ordering-key"):
		return exit.Usagef("--ordering-key is empty")
	case client.CheckName(d.exchange) != nil:
		return exit.Usagef("--exchange cannot be %q; the default exchange is %s", d.exchange, client.DefaultExchange)
	}
	if !s.flags.Changed("format") && jsonExtension.MatchString(d.file) {
		d.format = formatJSON
	}
	m.RoutingKey, m.Headers, m.AllowUnroutable = args[0], map[string]any{}, !m.Mandatory
	if !s.flags.Changed("mandatory") && d.exchange == client.DefaultExchange {
		m.Mandatory = false // the node's default is the same, except that it lets a late reply go
	}
	for name, value := range d.headers {
		m.Headers[name] = value
	}
	return nil
}

func (d *draft) readPayload(s *session, args []string) error {
	input, err := d.input(s, args)
	if err != nil {
		return err
	}
	if d.message.Payload, err = d.format.parse(input); err != nil {
		return fmt.Errorf("cannot publish the payload: %w", err)
	}
	return nil
}

func (d *draft) input(s *session, args []string) ([]byte, error) {
	if len(args) > 1 && args[1] != standardStream {
		return []byte(args[1]), nil
	}
	input, err := s.readFile(d.file)
	// Most likely the command before the pipe failed, or the payload was forgotten.
	if err == nil && len(input) == 0 && d.file == standardStream {
		return nil, exit.Usagef("standard input is empty: give a PAYLOAD, or '' for an empty message")
	}
	return input, err
}
