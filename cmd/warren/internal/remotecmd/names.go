package remotecmd

import (
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

// placeholder returns the word for an argument in the command's usage line, such as QUEUE.
func placeholder(cmd *cobra.Command, position int) string {
	words := strings.Fields(cmd.Use)[1:]
	if position >= len(words) {
		return ""
	}
	return strings.Trim(words[position], "[].")
}

// checkNames refuses arguments that would silently become something else in a URL or in JSON.
func checkNames(cmd *cobra.Command, args []string) error {
	for i, arg := range args {
		word := placeholder(cmd, i)
		if word != "PAYLOAD" && word != "FILE" && !utf8.ValidString(arg) {
			return exit.Usagef("%s is not valid UTF-8", word)
		}
		switch word {
		case "VHOST", "EXCHANGE", "QUEUE", "SOURCE", "DESTINATION", "SCHEDULE", "USER", "ID", "CONSUMER_TAG":
			if client.CheckName(arg) != nil {
				return exit.Usagef("%s cannot be %q", word, arg)
			}
		}
	}
	return nil
}

// lister fetches the first page of the names that begin with a prefix.
type lister func(s *session, prefix string) (*http.Response, error)

var listers = map[string]lister{
	"VHOST": func(s *session, prefix string) (*http.Response, error) {
		return s.api.ListVhosts(s.ctx, &api.ListVhostsParams{Prefix: &prefix})
	},
	"USER": func(s *session, prefix string) (*http.Response, error) {
		return s.api.ListUsers(s.ctx, &api.ListUsersParams{Prefix: &prefix})
	},
	"SCHEDULE": func(s *session, prefix string) (*http.Response, error) {
		return s.api.ListSchedules(s.ctx, s.vhost, &api.ListSchedulesParams{Prefix: &prefix})
	},
	"QUEUE": listQueues, "DESTINATION": listQueues, "ROUTING_KEY": listQueues,
	"EXCHANGE": listExchanges, "SOURCE": listExchanges,
}

func listQueues(s *session, prefix string) (*http.Response, error) {
	return s.api.ListQueues(s.ctx, s.vhost, &api.ListQueuesParams{Prefix: &prefix})
}

func listExchanges(s *session, prefix string) (*http.Response, error) {
	return s.api.ListExchanges(s.ctx, s.vhost, &api.ListExchangesParams{Prefix: &prefix})
}

func (r *Remote) completeArgument(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	word := placeholder(cmd, len(args))
	if word == "FILE" {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return r.CompleteNames(word)(cmd, args, prefix)
}

// CompleteNames offers the shell the node's names for a placeholder, or nothing if the node does not answer soon.
func (r *Remote) CompleteNames(word string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return r.names(cmd, listers[word], prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

func (r *Remote) names(cmd *cobra.Command, list lister, prefix string) (names []string) {
	if list == nil {
		return nil
	}
	config, err := r.config()
	if err != nil {
		return nil
	}
	defer config.HTTPClient.CloseIdleConnections()
	s, err := r.open(cmd, config)
	if err != nil {
		return nil
	}
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(cmd.Root().Context(), 3*time.Second)
	defer cancel()
	first, _ := decode[page[struct{ Name string }]](list(s, prefix))
	for _, named := range first.value.Items {
		// Others choose these names, and bash's completion expands what it is given.
		if name := named.value.Name; name == terminal.Line(name) && !strings.ContainsAny(name, "$`\\\"'<>(){}") {
			names = append(names, name)
		}
	}
	return names
}

// optionalArg is empty for an argument that was left out.
func optionalArg(args []string, position int) string {
	if position < len(args) {
		return args[position]
	}
	return ""
}
