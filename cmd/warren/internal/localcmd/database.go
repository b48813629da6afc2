// Package localcmd holds the commands that work on the database itself: serve, migrate and reset-password.
package localcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/storage/localpg"
)

// Commands returns the commands, for a binary of the given version.
func Commands(version string) []*cobra.Command {
	return []*cobra.Command{serveCommand(version), migrateCommand(), resetPasswordCommand()}
}

// database is where Warren's data lives: at a URL, or else in a private PostgreSQL's folder.
type database struct {
	url, directURL, dir string
}

func (d *database) addFlags(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVar(&d.url, "database-url", "", "the `URL` of PostgreSQL 15 or newer; without it, a private PostgreSQL is used")
	set.StringVar(&d.directURL, "direct-database-url", "", "PostgreSQL's own `URL`, where --database-url is a transaction pooler")
	set.StringVar(&d.dir, "data-dir", "", "the private PostgreSQL's `folder` (default: warren in the user's data folder)")
}

// settle decides between a URL and a folder. A flag beats a variable, and a URL beats a folder that
// is only a variable, as a container image may set one.
func (d *database) settle(set *pflag.FlagSet) error {
	variable := flags.Variable("database-url")
	_, isSet := os.LookupEnv(variable)
	if !isSet {
		variable += flags.FileSuffix
		_, isSet = os.LookupEnv(variable)
	}
	switch {
	case set.Changed("database-url") && d.url == "":
		return exit.Usagef("--database-url is empty: give a URL, or leave the flag out for a private PostgreSQL")
	case set.Changed("data-dir") && d.dir == "":
		return exit.Usagef("--data-dir is empty: name a folder, or leave the flag out for the default")
	case set.Changed("data-dir") && (set.Changed("database-url") || set.Changed("direct-database-url")):
		return exit.Usagef("--data-dir is for the private PostgreSQL, and cannot be combined with a database URL")
	case set.Changed("data-dir"):
		d.url, d.directURL = "", ""
	case isSet && strings.TrimSpace(d.url) == "":
		// Most likely a secret is missing, and a private database would vanish with its container.
		return exit.Usagef("%s is set but empty: give it a value, or unset it for a private PostgreSQL", variable)
	}
	return nil
}

// visit runs a short task on the database. A private PostgreSQL must exist already; it is joined if
// a node runs it, and otherwise runs for as long as the task.
func (d *database) visit(ctx context.Context, progress io.Writer, task func(url string) error) error {
	if url := cmp.Or(d.directURL, d.url); url != "" {
		return task(url)
	}
	url, err := localpg.RunningURL(d.dir)
	if err == nil {
		return task(url)
	}
	if !errors.Is(err, localpg.ErrNotRunning) {
		return err
	}
	if err := localpg.CheckExists(d.dir); err != nil {
		return fmt.Errorf("%w: give the --database-url or --data-dir that warren serve uses", err)
	}
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: d.dir, Progress: progress})
	if err != nil {
		return err
	}
	return errors.Join(task(postgres.URL()), postgres.Stop())
}
