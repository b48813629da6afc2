package remotecmd

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func (r *Remote) ack() *cobra.Command {
	return r.command(&cobra.Command{
		Use:   "ack QUEUE DELIVERY_TAG...",
		Short: "Finish messages taken with get --no-ack",
		Example: `  TAG=$(warren get jobs --no-ack --json | jq -r .delivery_tag)
  warren ack jobs -- "$TAG"`,
	}, func(s *session, args []string) error {
		result, err := decode[api.AckResult](s.api.Ack(s.ctx, s.vhost, args[0], nil, api.AckRequest{DeliveryTags: args[1:]}))
		if err != nil {
			return err
		}
		return s.report(result, "Acked %s.", plural(result.value.Acked, "message"))
	})
}

func (r *Remote) reject() *cobra.Command {
	var (
		requeue, park bool
		delay         time.Duration
		reason        string
	)
	cmd := r.command(&cobra.Command{
		Use:     "reject QUEUE DELIVERY_TAG...",
		Short:   "Return, park or dead-letter messages taken with get --no-ack",
		Example: `  warren reject jobs --delay 1m --reason 'the image service is down' -- "$TAG"`,
	}, func(s *session, args []string) error {
		result, err := decode[api.RejectResult](s.api.Reject(s.ctx, s.vhost, args[0], nil, api.RejectRequest{
			DeliveryTags: args[1:], Requeue: given(s, "requeue", requeue), Park: given(s, "park", park),
			DelayMs: given(s, "delay", delay.Milliseconds()), Reason: given(s, "reason", reason),
		}))
		if err != nil {
			return err
		}
		return s.report(result, "Rejected %s.", plural(result.value.Rejected, "message"))
	})
	cmd.Flags().BoolVar(&requeue, "requeue", true, "with =false, dead-letter them, or discard them if the queue has no dead-letter exchange")
	cmd.Flags().BoolVar(&park, "park", false, "dead-letter them, or park them if the queue has no dead-letter exchange")
	cmd.Flags().Var(flags.Duration(&delay), "delay", "how long until they are ready again (default: the queue's retry backoff)")
	cmd.Flags().StringVar(&reason, "reason", "", "`text` that the next delivery shows as last_error")
	return cmd
}

func (r *Remote) release() *cobra.Command {
	var delay time.Duration
	cmd := r.command(&cobra.Command{
		Use:     "release QUEUE DELIVERY_TAG...",
		Short:   "Hand back messages taken with get --no-ack, with no delivery spent",
		Example: `  warren release jobs --delay 10m -- "$TAG"`,
	}, func(s *session, args []string) error {
		result, err := decode[api.ReleaseResult](s.api.Release(s.ctx, s.vhost, args[0], nil,
			api.ReleaseRequest{DeliveryTags: args[1:], DelayMs: given(s, "delay", delay.Milliseconds())}))
		if err != nil {
			return err
		}
		return s.report(result, "Released %s.", plural(result.value.Released, "message"))
	})
	cmd.Flags().Var(flags.Duration(&delay), "delay", "how long until they are ready again")
	return cmd
}
