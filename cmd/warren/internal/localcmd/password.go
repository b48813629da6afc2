package localcmd

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
	"github.com/warrenmq/warren/server"
)

func resetPasswordCommand() *cobra.Command {
	var (
		db        database
		fromInput bool
	)
	cmd := &cobra.Command{
		Use:   "reset-password USER",
		Short: "Replace a lost password, given the database",
		Long: `Replace a lost password by writing to the database, with no login.

It prints a random password, unless --password-stdin gives one. Nodes may be
running or not. While no administrator has a password, it also makes the user
admin, if that is the one named.`,
		Example: `  warren reset-password admin
  warren reset-password admin --database-url "$DATABASE_URL" --password-stdin < password.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, user, password := cmd.Context(), args[0], rand.Text()
			err := db.settle(cmd.Flags())
			if err == nil && fromInput {
				password, err = terminal.NewPassword(ctx, cmd.InOrStdin(), cmd.ErrOrStderr())
			}
			if err != nil {
				return err
			}
			return db.visit(ctx, cmd.ErrOrStderr(), func(url string) error {
				if err := server.ResetPassword(ctx, url, user, password); err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Changed the password of %q.\n", user)
				if fromInput {
					return nil
				}
				_, err := fmt.Fprintln(cmd.OutOrStdout(), password)
				return err
			})
		},
	}
	db.addFlags(cmd.Flags())
	flags.AllowEnvironment(cmd.Flags())
	cmd.Flags().BoolVar(&fromInput, "password-stdin", false, "read the new password from standard input, or ask for it on a terminal")
	return cmd
}
