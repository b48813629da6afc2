package localcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/storage/localpg"
)

// shutdownPatience is how long requests in flight get, after the drain delay. Together they fit in
// the 30 seconds that Kubernetes allows by default.
const shutdownPatience = 20 * time.Second

func serveCommand(version string) *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node",
		Long: `Run a node. Any number of them can share one database.

Every flag is also a variable: --database-url is WARREN_DATABASE_URL.
A secret can come from a file instead, as with WARREN_DATABASE_URL_FILE.

While no administrator has a password, a start gives the user "admin" the one in
WARREN_ADMIN_PASSWORD. Without that, on a terminal, it prints a random one.

SIGTERM or Ctrl-C drains the node and stops it. A second one stops it at once.`,
		Example: `  warren serve --no-auth
  warren serve --listen :8672 --database-url postgres://warren@db.example.com/app`,
		// In place of the root's, so that its warnings go to the log.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := flags.ReadEnvironment(cmd.LocalFlags())
			log := options.logger(cmd.ErrOrStderr())
			outliveHangUps(log)
			for _, warning := range flags.UnknownVariables(cmd.Root(), os.Environ()) {
				log.Warn(warning)
			}
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.settle(cmd.Flags(), cmd.ErrOrStderr()); err != nil {
				return err
			}
			options.config.Version = version
			options.config.MakeUpAdminPassword = terminal.Is(cmd.OutOrStdout()) // anywhere else it would end up in a log
			return options.serve(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	options.addFlags(cmd.Flags())
	return cmd
}

func (o *serveOptions) serve(ctx context.Context, out, progress io.Writer) (err error) {
	config := o.config
	if err := probe(ctx, config.Listen); err != nil {
		return err
	}
	tuneMemory(config)

	var postgresDied <-chan error
	if config.DatabaseURL == "" {
		if o.logFormat == "json" {
			progress = slog.NewLogLogger(config.Logger.Handler(), slog.LevelInfo).Writer()
		}
		postgres, startErr := localpg.Start(ctx, localpg.Options{Dir: o.db.dir, Progress: progress})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, postgres.Stop()) }()
		config.DatabaseURL, o.db.dir, postgresDied = postgres.URL(), postgres.Dir(), postgres.Done()
	}

	node, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	o.announce(out, node)

	select {
	case <-ctx.Done():
		config.Logger.Info("stopping; a second signal stops at once", "drain_delay", config.DrainDelay.String())
	case err = <-node.Done():
	case err = <-postgresDied:
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.DrainDelay+shutdownPatience)
	defer cancel()
	return errors.Join(err, node.Shutdown(ctx))
}

// probe finds a taken port now, and not after a database has been made or migrated.
func probe(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		return listener.Close()
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	} else if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	return fmt.Errorf("cannot listen on %s (%w): choose another address with --listen", address, err)
}
