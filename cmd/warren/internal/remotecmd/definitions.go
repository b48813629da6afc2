package remotecmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

func (r *Remote) definitions() *cobra.Command {
	cmd := group("definitions", "Import and export RabbitMQ's definitions files", r.importDefinitions(), r.exportDefinitions())
	cmd.Aliases = nil
	return cmd
}

// scope is the vhost if one was named. Otherwise definitions span them all.
func (r *Remote) scope() *string {
	if flags.Given(r.flags, "vhost") {
		return &r.vhost
	}
	return nil
}

func (r *Remote) importDefinitions() *cobra.Command {
	var dryRun, skipUnsupported, update, force bool
	cmd := r.command(&cobra.Command{
		Use:   "import FILE",
		Short: "Apply a definitions file, whole or not at all",
		Long: `Apply a definitions file, whole or not at all. It is safe to repeat.

FILE may be - for standard input. With --vhost, the topology goes into that vhost.

Queues and exchanges that exist keep their settings unless you pass --update.
That applies the editable settings which the file states, apart from paused.`,
		Example: `  warren definitions import rabbit.json --dry-run
  warren definitions import topology.json --update
  rabbitmqctl export_definitions - | warren definitions import -`,
	}, func(s *session, args []string) error {
		if force && !update {
			return exit.Usagef("--force needs --update; without that, an import changes no queue that exists")
		}
		document, err := s.readFile(args[0])
		if err != nil {
			return err
		}
		stop := s.progress("Importing")
		params := &api.ImportDefinitionsParams{
			Vhost: r.scope(), DryRun: &dryRun, SkipUnsupported: &skipUnsupported, Update: given(s, "update", update), Force: given(s, "force", force),
		}
		result, err := decode[api.ImportResult](s.api.ImportDefinitionsWithBody(s.ctx, params, jsonType, bytes.NewReader(document)))
		stop()
		if refused, ok := errors.AsType[*client.Error](err); ok && len(refused.Unsupported) > 0 {
			return listUnsupported(refused.Unsupported)
		} else if ok && refused.WouldDiscard != nil {
			return fmt.Errorf("%s\n--force goes ahead, and with --dry-run shows every change first", terminal.Line(refused.Detail))
		}
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(result)
		}
		return s.printImport(result.value)
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	cmd.Flags().BoolVar(&skipUnsupported, "skip-unsupported", false, "leave out what Warren cannot honour, instead of refusing the file")
	cmd.Flags().BoolVar(&update, "update", false, "give the queues and exchanges that exist the settings that the file states")
	cmd.Flags().BoolVar(&force, "force", false, "with --update, go ahead even if messages are discarded, or history is cut short")
	return cmd
}

func listUnsupported(items []string) error {
	var text strings.Builder
	text.WriteString("nothing was imported, because Warren cannot honour what follows; --skip-unsupported imports the rest")
	for _, item := range items {
		text.WriteString("\n  " + terminal.Line(item))
	}
	return errors.New(text.String())
}

func (p printer) printImport(result api.ImportResult) error {
	for _, warning := range result.Warnings {
		p.remark("Warning: %s", warning)
	}
	row := func(label string, c api.DefinitionCounts) []string {
		return []string{label, number(c.Vhosts), number(c.Users), number(c.Permissions), number(c.Exchanges), number(c.Queues), number(c.Bindings), number(c.Schedules)}
	}
	summary := [][]string{
		{"OUTCOME", "VHOSTS", "USERS", "PERMISSIONS", "EXCHANGES", "QUEUES", "BINDINGS", "SCHEDULES"},
		row("created", result.Created), row("updated", result.Updated), row("unchanged", result.Unchanged),
	}
	if result.Differing != (api.DefinitionCounts{}) {
		summary = append(summary, row("differing", result.Differing))
	}
	if !result.DryRun {
		return terminal.Table(p.out, summary)
	}
	return errors.Join(p.printLines(result.Changes), terminal.Table(p.out, summary), p.printLine("This was a dry run: nothing was changed."))
}

func (r *Remote) exportDefinitions() *cobra.Command {
	return r.command(&cobra.Command{
		Use:   "export [FILE]",
		Short: "Write topology, users and permissions as a definitions file",
		Long: `Write topology, users and permissions, but no messages, to FILE or standard output.

The file holds password hashes, so only its owner can read it. With --vhost, it
has only that vhost's topology.`,
		Example: `  warren definitions export backup.json
  warren definitions export --vhost staging | warren definitions import - --vhost test`,
	}, func(s *session, args []string) error {
		stop := s.progress("Exporting")
		exported, err := decode[struct{}](s.api.ExportDefinitions(s.ctx, &api.ExportDefinitionsParams{Vhost: r.scope()}))
		stop()
		if err != nil {
			return err
		}
		var document bytes.Buffer
		if err := json.Indent(&document, exported.raw, "", "  "); err != nil {
			return err
		}
		document.WriteByte('\n')
		if len(args) == 0 || args[0] == standardStream {
			return s.printDocument(document.String())
		}
		if err := replaceFile(args[0], document.Bytes()); err != nil {
			return fmt.Errorf("cannot write %s: %w", args[0], withoutPath(err))
		}
		what := "every vhost"
		if vhost := r.scope(); vhost != nil {
			what = fmt.Sprintf("the topology of the vhost %q", *vhost)
		}
		s.remark("Exported %s to %s.", what, args[0])
		return nil
	})
}

// replaceFile leaves an earlier backup whole if the new one cannot be written.
func replaceFile(path string, content []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o600) // a link, a pipe or a device must stay one
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".warren-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
