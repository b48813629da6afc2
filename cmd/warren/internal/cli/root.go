package cli

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/localcmd"
	"github.com/warrenmq/warren/cmd/warren/internal/remotecmd"
	"github.com/warrenmq/warren/storage/schema"
)

func init() { cobra.EnableCommandSorting = false }

func newRoot(version string, out io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "warren",
		Short: "RabbitMQ's messaging model over HTTP, on PostgreSQL",
		Long: `Warren is RabbitMQ's messaging model as an HTTP API, on PostgreSQL.

warren serve runs a node. Most other commands talk to one, and take their global
flags from variables too: --url is WARREN_URL, and --token is WARREN_TOKEN.`,
		Example: `  warren serve --no-auth
  warren queue add jobs
  warren publish jobs '{"resize": 42}'
  warren get jobs`,
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: readEnvironment,
	}
	root.SetOut(out) // before the completion commands are made, which keep it
	root.SetFlagErrorFunc(explainFlag)
	remote := remotecmd.New(root.PersistentFlags())

	_ = root.RegisterFlagCompletionFunc("vhost", remote.CompleteNames("VHOST")) // fails only for an unknown flag

	local := localcmd.Commands(version)
	for _, cmd := range local {
		withoutGlobalFlags(cmd)
	}
	addGroup(root, "Run a node:", append(local, remote.Health()))
	addGroup(root, "Messages:", append(remote.MessageCommands(), remote.Work()))
	addGroup(root, "Topology:", remote.TopologyCommands())
	addGroup(root, "Access:", remote.AccessCommands())
	root.AddCommand(versionCommand(version, remote))
	root.SetHelpCommand(helpCommand())
	root.InitDefaultCompletionCmd()
	checkArguments(root)
	return root
}

// readEnvironment leaves the global flags to the commands that reach a node, so that no other needs a token's file.
func readEnvironment(cmd *cobra.Command, _ []string) error {
	if cmd.Name() != cobra.ShellCompRequestCmd {
		for _, warning := range flags.UnknownVariables(cmd.Root(), os.Environ()) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", warning)
		}
	}
	return flags.ReadEnvironment(cmd.LocalNonPersistentFlags())
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// withoutGlobalFlags hides and refuses the flags for reaching a node, which a command that works on
// the database would silently ignore.
func withoutGlobalFlags(cmd *cobra.Command) {
	cmd.SetUsageTemplate(strings.ReplaceAll(cmd.UsageTemplate(), ".HasAvailableInheritedFlags", "false"))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = usage(cmd, "--%s is for commands that talk to a running node", flag.Name)
			}
		})
		return err
	}
}

// helpCommand differs from cobra's in failing for a command that does not exist.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]...",
		Short: "Explain a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return exit.Usagef("there is no command %q; see warren --help", strings.Join(args, " "))
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func versionCommand(version string, remote *remotecmd.Remote) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show this program's version",
		Long:    "Show this program's version. warren whoami shows a node's.",
		Example: "  warren version --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			layout := "warren %s (schema %d, %s, %s)\n"
			if remote.WantsJSON() {
				layout = `{"version":%q,"schema":%d,"go":%q,"platform":%q}` + "\n"
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), layout, version, schema.Latest(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
			return err
		},
	}
}
