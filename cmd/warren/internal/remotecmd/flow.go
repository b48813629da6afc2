package remotecmd

import (
	"net/http"

	"github.com/oapi-codegen/nullable"
	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
)

func (r *Remote) pauseQueue() *cobra.Command {
	return r.setPaused(&cobra.Command{
		Use:     "pause QUEUE",
		Short:   "Stop a queue's deliveries",
		Long:    "Stop a queue's deliveries, on every node. It still takes messages, and those that are out can still be settled.",
		Example: "  warren queue pause jobs",
	}, true, "Paused the queue %q.")
}

func (r *Remote) resumeQueue() *cobra.Command {
	return r.setPaused(&cobra.Command{
		Use:     "resume QUEUE",
		Short:   "Let a paused queue deliver again",
		Example: "  warren queue resume jobs",
	}, false, "Resumed the queue %q.")
}

func (r *Remote) setPaused(cmd *cobra.Command, paused bool, done string) *cobra.Command {
	return r.command(cmd, func(s *session, args []string) error {
		queue, err := decode[api.Queue](s.api.UpdateQueue(s.ctx, s.vhost, args[0], nil, api.UpdateQueueRequest{Paused: nullable.NewNullableWithValue(paused)}))
		if err != nil {
			return err
		}
		return s.report(queue, done, args[0])
	})
}

func (r *Remote) queueKeys() *cobra.Command {
	table := columns[api.KeyLine]{
		[]string{"ORDERING KEY", "LENGTH", "BLOCKED"},
		func(l api.KeyLine) []string { return []string{l.OrderingKey, number(l.Length), number(l.Blocked)} },
	}
	return r.command(&cobra.Command{
		Use:     "keys QUEUE",
		Short:   "List the 100 ordering keys with the most messages",
		Example: "  warren queue keys jobs",
	}, func(s *session, args []string) error {
		return table.list(s, func(*int, *string) (*http.Response, error) { return s.api.ListKeys(s.ctx, s.vhost, args[0], nil) })
	})
}
