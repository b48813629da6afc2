package remotecmd

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
)

func (r *Remote) vhosts() *cobra.Command {
	add := r.command(&cobra.Command{
		Use:     "add VHOST",
		Aliases: declareAliases,
		Short:   "Create a vhost, unless it exists",
		Example: "  warren vhost add staging\n  warren --vhost staging queue add jobs",
	}, func(s *session, args []string) error {
		vhost, err := decode[api.Vhost](s.api.DeclareVhost(s.ctx, args[0], api.DeclareVhostRequest{}))
		if err != nil {
			return err
		}
		return s.report(vhost, vhost.verb("Created the vhost %q.", "The vhost %q already exists."), args[0])
	})

	table := columns[api.Vhost]{[]string{"NAME", "CREATED"}, func(v api.Vhost) []string {
		return []string{v.Name, moment(v.CreatedAt)}
	}}
	list := listVerb(r, "vhost", table, func(s *session, prefix *string) pager {
		return func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListVhosts(s.ctx, &api.ListVhostsParams{Limit: limit, Cursor: cursor, Prefix: prefix})
		}
	})

	show := r.showVerb("vhost", "default", func(s *session, name string) (*http.Response, error) {
		return s.api.GetOverview(s.ctx, name)
	})
	show.Short = "Show a vhost's totals"

	remove := r.destroyVerb(&cobra.Command{
		Use:     "delete VHOST",
		Short:   "Delete a vhost and everything in it, messages included",
		Long:    "Delete a vhost and everything in it, messages included. On a terminal, it asks first.",
		Example: "  warren vhost delete staging",
	}, "vhost",
		func(s *session, name string) (*http.Response, error) { return s.api.GetVhost(s.ctx, name) },
		func(s *session, name string) (string, error) {
			overview, err := decode[api.Overview](s.api.GetOverview(s.ctx, name))
			return fmt.Sprintf("Delete the vhost %q, with %s and %s?",
				name, plural(overview.value.Queues, "queue"), contents(overview.value.Counts)), err
		},
		func(s *session, name string) (*http.Response, error) { return s.api.DeleteVhost(s.ctx, name) })

	return group("vhost", "Manage vhosts, each a broker of its own", add, list, show, remove)
}
