package remotecmd

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func tokenPager(s *session, user string) pager {
	return func(limit *int, cursor *string) (*http.Response, error) {
		return s.api.ListTokens(s.ctx, user, &api.ListTokensParams{Limit: limit, Cursor: cursor})
	}
}

func (r *Remote) tokens() *cobra.Command {
	table := columns[api.Token]{[]string{"ID", "CREATED", "EXPIRES", "LAST USED", "DESCRIPTION"}, func(t api.Token) []string {
		return []string{t.ID, moment(t.CreatedAt), ifSet(t.ExpiresAt, moment), ifSet(t.LastUsedAt, moment), t.Description}
	}}
	list := r.command(&cobra.Command{
		Use:     "list USER",
		Aliases: []string{"ls"},
		Short:   "List a user's tokens, without their secrets",
		Example: "  warren token list billing",
	}, func(s *session, args []string) error {
		return table.list(s, tokenPager(s, args[0]))
	})
	remove := r.command(&cobra.Command{
		Use:     "delete USER ID",
		Aliases: []string{"rm", "revoke"},
		Short:   "Revoke a token",
		Example: `  warren token delete billing "$ID"`,
	}, func(s *session, args []string) error {
		user, id := args[0], args[1]
		return deleteListed(s, fmt.Sprintf("token of %q with that id", user), tokenPager(s, user),
			func(t api.Token) bool { return t.ID == id },
			func(api.Token) (*http.Response, error) { return s.api.DeleteToken(s.ctx, user, id) })
	})
	return group("token", "Manage bearer tokens", r.addToken(), list, remove)
}

func (r *Remote) addToken() *cobra.Command {
	var (
		description string
		lifetime    time.Duration
	)
	cmd := r.command(&cobra.Command{
		Use:     "add USER",
		Aliases: []string{"create"},
		Short:   "Create a token with a user's rights, and print it",
		Example: `  TOKEN=$(warren token add billing --description 'invoice worker' --expires-in 90d)`,
	}, func(s *session, args []string) error {
		token, err := decode[api.Token](s.api.CreateToken(s.ctx, args[0], api.CreateTokenRequest{
			Description: given(s, "description", description),
			ExpiresAt:   given(s, "expires-in", time.Now().Add(lifetime).UTC()),
		}))
		if err != nil {
			return err
		}
		if !s.json {
			s.remark("Created a token with the id %s. It is shown only this once.", token.value.ID)
		}
		return s.report(token, "%s", ifSet(token.value.Token, verbatim))
	})
	cmd.Flags().StringVar(&description, "description", "", "`text` that says what it is for")
	cmd.Flags().Var(flags.PositiveDuration(&lifetime), "expires-in", "how long it works (default: for ever)")
	return cmd
}
