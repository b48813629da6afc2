package remotecmd

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func (r *Remote) audit() *cobra.Command {
	table := columns[api.AuditEntry]{[]string{"AT", "USER", "ADDRESS", "ACTION", "VHOST", "NAME"}, func(e api.AuditEntry) []string {
		return []string{moment(e.At), e.User, e.Address, e.Action, ifSet(e.Vhost, verbatim), e.Name}
	}}
	var by, action, name string
	most := 100
	cmd := r.command(&cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, newest first",
		Long: `Show who changed users, tokens, rights, vhosts or durable topology, and who acted
on stored messages, newest first. It covers all vhosts, unless --vhost is given.`,
		Example: `  warren audit
  warren audit --action queue.delete --name orders`,
	}, func(s *session, _ []string) error {
		filter := api.ListAuditParams{User: given(s, "by", by), Action: given(s, "action", action), Vhost: given(s, "vhost", s.vhost), Name: given(s, "name", name)}
		entries, more, err := collect[api.AuditEntry](s, most, func(limit *int, cursor *string) (*http.Response, error) {
			filter.Limit, filter.Cursor = limit, cursor
			return s.api.ListAudit(s.ctx, &filter)
		})
		if err != nil {
			return err
		}
		if more {
			defer s.remark("There may be older entries. Raise --count to see them.")
		}
		return table.print(s.printer, entries)
	})
	cmd.Flags().StringVar(&by, "by", "", "only this `user`'s changes")
	cmd.Flags().StringVar(&action, "action", "", "only this `action`, such as queue.delete, or this kind, such as queue")
	cmd.Flags().StringVar(&name, "name", "", "only changes to what has this `name`")
	cmd.Flags().VarP(flags.Count(&most), "count", "n", "the most entries to show")
	return cmd
}
