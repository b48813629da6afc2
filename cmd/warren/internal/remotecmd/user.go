package remotecmd

import (
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

func (r *Remote) users() *cobra.Command {
	table := columns[api.User]{[]string{"NAME", "TAGS", "PASSWORD", "CREATED"}, func(u api.User) []string {
		return []string{u.Name, strings.Join(u.Tags, ","), yesNo(u.HasPassword), moment(u.CreatedAt)}
	}}
	list := listVerb(r, "user", table, func(s *session, prefix *string) pager {
		return func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListUsers(s.ctx, &api.ListUsersParams{Limit: limit, Cursor: cursor, Prefix: prefix})
		}
	})
	remove := r.deleteVerb(&cobra.Command{
		Use:     "delete USER",
		Short:   "Delete a user, with their tokens and rights",
		Example: "  warren user delete billing",
	}, "user",
		func(s *session, name string) (*http.Response, error) { return s.api.GetUser(s.ctx, name) },
		func(s *session, name string) (*http.Response, error) { return s.api.DeleteUser(s.ctx, name) })
	return group("user", "Manage users", r.addUser(), r.changePassword(), r.userPermissions(), list, remove)
}

func (r *Remote) addUser() *cobra.Command {
	var (
		fromInput bool
		tags      []string
	)
	cmd := r.command(&cobra.Command{
		Use:     "add USER [PASSWORD]",
		Aliases: []string{"set", "create"},
		Short:   "Create a user, or change one's password or tags",
		Long: `Create a user, or change one's password or tags. What is left out is kept.

A user without a password logs in by token. A new user has no rights until
warren permission add grants some. The global --password is your own, not theirs.`,
		Example: `  warren user add billing
  warren user add alice --tags administrator --password-stdin
  warren user set alice --tags ''`,
	}, func(s *session, args []string) error {
		request := api.SetUserRequest{Tags: given(s, "tags", tidyTags(tags))}
		switch {
		case len(args) > 1 && (fromInput || args[1] == ""):
			return exit.Usagef("give a PASSWORD that is not empty, or else --password-stdin")
		case len(args) > 1:
			request.Password = &args[1]
		case fromInput:
			password, err := terminal.NewPassword(s.ctx, s.in, s.errOut)
			if err != nil {
				return err
			}
			request.Password = &password
		}
		user, err := decode[api.User](s.api.SetUser(s.ctx, args[0], request))
		if err != nil {
			return err
		}
		for _, tag := range tidyTags(tags) {
			if tag != "administrator" && tag != "monitoring" {
				s.remark("Warning: the tag %q grants nothing. Only administrator and monitoring do.", tag)
			}
		}
		if user.created && !user.value.HasPassword {
			return s.report(user, "Created the user %q, with no password: only a token can log in.", args[0])
		}
		return s.report(user, "%s the user %q.", user.verb("Created", "Updated"), args[0])
	})
	cmd.Flags().BoolVar(&fromInput, "password-stdin", false, "read their password from standard input, or ask for it on a terminal")
	cmd.Flags().StringSliceVar(&tags, "tags", nil, "replace their `tags`: administrator, monitoring, or '' for none")
	return cmd
}

func (r *Remote) changePassword() *cobra.Command {
	return r.command(&cobra.Command{
		Use:   "password",
		Short: "Change your own password",
		Long: `Change your own password. Log in with the old one. The new one is read from
standard input, or asked for on a terminal.`,
		Example: "  WARREN_PASSWORD=\"$OLD\" warren user password --user alice",
	}, func(s *session, _ []string) error {
		identity, err := decode[api.Identity](s.api.Whoami(s.ctx))
		if err != nil {
			return err
		}
		if identity.value.Auth != api.AuthMethodPassword {
			return exit.Usagef("this needs a login by your old password: give --user and --password, or set WARREN_USER and WARREN_PASSWORD")
		}
		password, err := terminal.NewPassword(s.ctx, s.in, s.errOut)
		if err != nil {
			return err
		}
		user, err := decode[api.User](s.api.SetUser(s.ctx, identity.value.Name, api.SetUserRequest{Password: &password}))
		if err != nil {
			return err
		}
		return s.report(user, "Changed the password of %q.", user.value.Name)
	})
}

// tidyTags never returns nil, which would mean "keep them".
func tidyTags(given []string) []string {
	tags := []string{}
	for _, tag := range given {
		if tag = strings.TrimSpace(tag); tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (r *Remote) whoami() *cobra.Command {
	return r.command(&cobra.Command{
		Use:     "whoami",
		Short:   "Show whom the credentials belong to, and the node's version",
		Example: `  warren whoami --token "$TOKEN"`,
	}, func(s *session, _ []string) error {
		return s.show(decode[fields](s.api.Whoami(s.ctx)))
	})
}
