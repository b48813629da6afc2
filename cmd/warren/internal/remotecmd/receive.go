package remotecmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

const (
	// getBatch bounds what a slow reader of our output keeps from other consumers.
	getBatch = 100
	longPoll = 20 * time.Second
	forever  = 100 * 365 * 24 * time.Hour
)

// taker prints messages from a queue.
type taker struct {
	count       int
	wait, lease time.Duration
	noAck, raw  bool
}

func (r *Remote) get() *cobra.Command {
	t, all := taker{count: 1}, false
	cmd := r.command(&cobra.Command{
		Use:   "get QUEUE",
		Short: "Take messages from a queue and print them",
		Long: `Take messages from a queue, print each payload on a line, and ack what was printed.
In a pipe, a message is acked and the next printed only once it has been read.

It exits with 3 if there was no message. To look without taking, use warren peek.`,
		Example: `  warren get jobs --wait 30s
  warren get jobs --all --json > jobs.jsonl
  warren get images --raw > photo.jpg`,
	}, func(s *session, args []string) error {
		switch {
		case all && s.flags.Changed("count"):
			return exit.Usagef("give --count or --all, not both")
		case t.raw && (s.json || all || t.count > 1):
			return exit.Usagef("--raw prints one payload and nothing else, so it cannot be combined with --json, --count or --all")
		case t.noAck && (!s.json || all):
			return exit.Usagef("--no-ack needs --json, which shows the delivery_tag, and cannot be combined with --all")
		case all:
			t.count = everything
		}
		return t.take(s, args[0])
	})
	set := cmd.Flags()
	set.VarP(flags.Count(&t.count), "count", "n", "the most messages to take")
	set.BoolVar(&all, "all", false, "take messages until the queue is empty")
	set.VarP(flags.Duration(&t.wait), "wait", "w", "how long to wait for the first message")
	set.BoolVar(&t.raw, "raw", false, "print exactly the payload's bytes, with no line feed")
	set.BoolVar(&t.noAck, "no-ack", false, "leave the messages leased, for warren ack or warren reject")
	set.Var(flags.PositiveDuration(&t.lease), "lease", "how long they may stay unacked (default: the queue's lease)")
	return cmd
}

// take stops at the count or, once it has a message, at an empty queue. One that waits for ever goes on.
func (t taker) take(s *session, queue string) error {
	if err := s.checkReachable(); err != nil {
		return err
	}
	deadline := time.Now().Add(t.wait)
	for taken := 0; taken < t.count; {
		wait := min(max(time.Until(deadline), 0), longPoll)
		deliveries, err := s.client.Get(s.ctx, queue, client.GetOptions{MaxMessages: min(t.count-taken, getBatch), Wait: wait, Lease: t.lease})
		if err == nil {
			err = t.printAndSettle(s, queue, deliveries)
		}
		taken += len(deliveries)
		switch {
		case err != nil:
			return err
		case len(deliveries) > 0 && t.wait != forever:
			deadline = time.Now()
		case len(deliveries) > 0:
		case time.Now().Before(deadline):
			time.Sleep(50 * time.Millisecond) // a draining node answers at once
		case taken == 0:
			return &exit.Error{Code: exit.NoMessage, Err: fmt.Errorf("no message is ready in %q", queue)}
		default:
			return nil
		}
	}
	return nil
}

// printAndSettle acks only what has been read, and hands back the rest.
func (t taker) printAndSettle(s *session, queue string, deliveries []*client.Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	batch := holdBatch(s, queue, deliveries, t.lease)
	for _, delivery := range deliveries {
		err := s.printDelivery(delivery, t.raw)
		if err == nil && !t.noAck {
			err = terminal.AwaitRead(s.ctx, s.out)
		}
		if err != nil {
			return errors.Join(err, batch.settle())
		}
		batch.finishNext(!t.noAck)
	}
	return batch.settle()
}

func (p printer) printDelivery(delivery *client.Delivery, raw bool) error {
	if p.json {
		return p.printJSON(delivery)
	}
	body := delivery.Body()
	if !raw {
		if delivery.PayloadBase64 == nil && !bytes.HasPrefix(delivery.Payload, []byte(`"`)) && bytes.ContainsAny(body, "\r\n") {
			body = []byte(compact(body)) // JSON can always be one line
		}
		if !bytes.HasSuffix(body, []byte("\n")) {
			body = append(body, '\n')
		}
	}
	if p.onTerminal {
		body = []byte(terminal.Text(string(body)))
	}
	_, err := p.out.Write(body)
	return err
}

func (r *Remote) consume() *cobra.Command {
	count, options := 0, client.WorkOptions{Prefetch: 10}
	cmd := r.command(&cobra.Command{
		Use:   "consume QUEUE",
		Short: "Print a queue's messages as they come",
		Long: `Subscribe to a queue, print each payload on a line as it comes, and ack what was printed.
In a pipe, a message is acked and the next printed only once it has been read.

It runs until it is interrupted, and reconnects if its node goes away.`,
		Example: `  warren consume events
  warren consume events --json --count 100 | jq .routing_key`,
	}, func(s *session, args []string) error {
		if count == 0 {
			return s.subscribe(args[0], options)
		}
		if options.Exclusive {
			return exit.Usagef("--count polls instead of subscribing, and cannot be combined with --exclusive")
		}
		// A stream would be sent more than were asked for.
		return taker{count: count, wait: forever}.take(s, args[0])
	})
	cmd.Flags().VarP(flags.Count(&count), "count", "n", "stop after this many messages")
	cmd.Flags().Var(flags.Count(&options.Prefetch), "prefetch", "the most messages to hold unacked")
	cmd.Flags().BoolVar(&options.Exclusive, "exclusive", false, "be the queue's only consumer, or fail")
	return cmd
}

func (s *session) subscribe(queue string, options client.WorkOptions) error {
	if err := s.checkReachable(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	var failure error
	err := s.client.Subscribe(ctx, queue, func(_ context.Context, delivery *client.Delivery) error {
		if failure = s.printDelivery(delivery, false); failure == nil {
			failure = terminal.AwaitRead(ctx, s.out)
		}
		if failure == nil {
			return nil
		}
		stop()
		return client.ErrNotStarted
	}, options)
	if errors.Is(failure, context.Canceled) {
		failure = nil // a signal is the normal end
	}
	return errors.Join(failure, err)
}
