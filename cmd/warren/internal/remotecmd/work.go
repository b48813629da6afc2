package remotecmd

import (
	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/internal/workcmd"
)

// Work runs a program, or calls an endpoint, for each message.
func (r *Remote) Work() *cobra.Command {
	cmd, work := workcmd.Command()
	return r.command(cmd, func(s *session, args []string) error {
		config, err := r.config()
		if err != nil {
			return err
		}
		if err := s.checkReachable(); err != nil {
			return err
		}
		return work(workcmd.Source{Client: s.client, URL: config.URL, CACert: r.caCert, Vhost: s.vhost, Queue: args[0]})
	})
}
