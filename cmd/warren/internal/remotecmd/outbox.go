package remotecmd

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func (r *Remote) outbox() *cobra.Command {
	cmd := group("outbox", "See and discard the SQL publishes that are being kept", r.listKept(), r.discardKept())
	cmd.Aliases = nil
	return cmd
}

func (r *Remote) listKept() *cobra.Command {
	table := columns[api.KeptPublish]{
		[]string{"ID", "PUBLISHED", "ROLE", "EXCHANGE", "KEY", "PAYLOAD", "PROBLEM"},
		func(k api.KeptPublish) []string {
			return []string{k.ID, moment(k.PublishedAt), k.Role, k.Exchange, k.RoutingKey, preview(k.Payload, k.PayloadBase64), ifSet(k.LastError, verbatim)}
		},
	}
	count := 100
	cmd := r.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the publishes from SQL that were refused, and say why",
		Example: "  warren outbox list\n  warren outbox list --count 1000 --json",
	}, func(s *session, _ []string) error {
		kept, more, err := collect[api.KeptPublish](s, count, func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListKeptPublishes(s.ctx, s.vhost, &api.ListKeptPublishesParams{Limit: limit, Cursor: cursor})
		})
		if err == nil {
			err = table.print(s.printer, kept)
		}
		if err == nil && more {
			s.remark(moreRemark)
		}
		return err
	})
	cmd.Flags().VarP(flags.Count(&count), "count", "n", "the most to show, oldest first")
	return cmd
}

func (r *Remote) discardKept() *cobra.Command {
	var ids []string
	cmd := &cobra.Command{
		Use:   "discard ID...",
		Short: "Drop kept publishes for good",
		Long: `Drop kept publishes for good, by the IDs that warren outbox list shows.
On a terminal, it asks first.`,
		Example: "  warren outbox discard 17 18",
	}
	confirm := confirmation(cmd, func(s *session, _ string) (string, error) {
		return fmt.Sprintf("Discard %s from the outbox of the vhost %q?", plural(len(ids), "message"), s.vhost), nil
	})
	return r.command(cmd, func(s *session, args []string) error {
		ids = slices.Compact(slices.Sorted(slices.Values(args)))
		if err := confirm(s, ""); err != nil {
			return err
		}
		var total api.DiscardKeptResult
		for some := range slices.Chunk(ids, pageSize) {
			result, err := decode[api.DiscardKeptResult](s.api.DiscardKeptPublishes(s.ctx, s.vhost, api.DiscardKeptRequest{Ids: some}))
			if err != nil && total.Discarded > 0 {
				return fmt.Errorf("after discarding %s: %w", plural(total.Discarded, "message"), err)
			} else if err != nil {
				return err
			}
			total.Discarded += result.value.Discarded
		}
		if missing := int64(len(ids)) - total.Discarded; missing > 0 {
			s.remark("Warning: %s named nothing that is being kept. It may have been routed meanwhile.", plural(missing, "ID"))
		}
		return s.report(total, "Discarded %s.", plural(total.Discarded, "message"))
	})
}
