package remotecmd

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

var (
	fixedExchangeSettings = []setting{
		{"type", "type", textSetting, "its `type`: direct (default), fanout, topic or headers"},
		{"durable", "durable", boolSetting, "with =false, remove it when PostgreSQL restarts (default true)"},
		{"auto-delete", "auto_delete", boolSetting, "delete it when the last binding from it is removed"},
		{"internal", "internal", boolSetting, "take messages only from other exchanges and from dead-lettering"},
	}
	editableExchangeSettings = []setting{
		{"alternate-exchange", "alternate_exchange", textSetting, "the `exchange` that gets what matches no binding"},
	}
)

func getExchange(s *session, name string) (*http.Response, error) {
	return s.api.GetExchange(s.ctx, s.vhost, name, nil)
}

func (r *Remote) exchanges() *cobra.Command {
	table := columns[api.Exchange]{
		[]string{"NAME", "TYPE", "DURABLE", "AUTO_DELETE", "INTERNAL", "ALTERNATE"},
		func(e api.Exchange) []string {
			return []string{e.Name, string(e.Type), yesNo(e.Durable), yesNo(e.AutoDelete), yesNo(e.Internal), ifSet(e.AlternateExchange, verbatim)}
		},
	}
	list := listVerb(r, "exchange", table, func(s *session, prefix *string) pager {
		return func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListExchanges(s.ctx, s.vhost, &api.ListExchangesParams{Limit: limit, Cursor: cursor, Prefix: prefix})
		}
	})
	return group("exchange", "Manage exchanges",
		r.addExchange(), list, r.showVerb("exchange", "orders", getExchange), r.updateExchange(), r.route(), r.deleteExchange())
}

func (r *Remote) addExchange() *cobra.Command {
	settings := stated{}
	cmd := r.command(&cobra.Command{
		Use:     "add EXCHANGE",
		Aliases: declareAliases,
		Short:   "Create an exchange, unless it exists",
		Example: "  warren exchange add orders --type topic",
	}, func(s *session, args []string) error {
		exchange, err := decode[api.Exchange](s.api.DeclareExchangeWithBody(s.ctx, s.vhost, args[0], nil, jsonType, settings.body()))
		if err != nil {
			return err
		}
		return s.report(exchange, exchange.verb("Created the exchange %q.", "The exchange %q already exists."), args[0])
	})
	settings.addFlags(cmd.Flags(), fixedExchangeSettings)
	settings.addFlags(cmd.Flags(), editableExchangeSettings)
	return cmd
}

func (r *Remote) updateExchange() *cobra.Command {
	var cleared []string
	settings := stated{}
	cmd := r.command(&cobra.Command{
		Use:   "update EXCHANGE",
		Short: "Change a live exchange's alternate exchange",
		Long:  "Change a live exchange's alternate exchange. Its other settings are fixed for its life.",
		Example: `  warren exchange update orders --alternate-exchange unrouted
  warren exchange update orders --clear alternate-exchange`,
	}, func(s *session, args []string) error {
		if err := settings.clear(editableExchangeSettings, cleared, "alternate-exchange"); err != nil {
			return err
		}
		if len(settings) == 0 {
			return exit.Usagef("there is nothing to change; see warren exchange update --help")
		}
		exchange, err := decode[api.Exchange](s.api.UpdateExchangeWithBody(s.ctx, s.vhost, args[0], nil, jsonType, settings.body()))
		if err != nil {
			return err
		}
		return s.report(exchange, "Updated the exchange %q.", args[0])
	})
	settings.addFlags(cmd.Flags(), editableExchangeSettings)
	cmd.Flags().StringSliceVar(&cleared, "clear", nil, "remove these `settings`, named as their flags are")
	return cmd
}

func (r *Remote) route() *cobra.Command {
	headers := object{}
	cmd := r.command(&cobra.Command{
		Use:     "route EXCHANGE [KEY]",
		Short:   "List the queues that a message would reach, without publishing it",
		Example: "  warren exchange route orders order.paid",
	}, func(s *session, args []string) error {
		request := api.RouteRequest{RoutingKey: new(optionalArg(args, 1)), Headers: headers.json()}
		route, err := decode[api.RouteResult](s.api.Route(s.ctx, s.vhost, args[0], nil, request))
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(route)
		}
		if route.value.QueueCount == 0 {
			s.remark("It would reach no queue.")
		} else if unnamed := route.value.QueueCount - int64(len(route.value.Queues)); unnamed > 0 {
			s.remark("It would reach %s that you have no right to see.", plural(unnamed, "queue"))
		}
		return s.printLines(route.value.Queues)
	})
	headers.addFlags(cmd.Flags(), "header", "H")
	return cmd
}

func (r *Remote) deleteExchange() *cobra.Command {
	var ifUnused bool
	cmd := r.deleteVerb(&cobra.Command{
		Use:     "delete EXCHANGE",
		Short:   "Delete an exchange and its bindings",
		Example: "  warren exchange delete orders --if-unused",
	}, "exchange", getExchange, func(s *session, name string) (*http.Response, error) {
		return s.api.DeleteExchange(s.ctx, s.vhost, name, &api.DeleteExchangeParams{IfUnused: &ifUnused})
	})
	cmd.Flags().BoolVar(&ifUnused, "if-unused", false, "fail if it is the source of a binding")
	return cmd
}
