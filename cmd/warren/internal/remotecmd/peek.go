package remotecmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
)

const anyState api.MessageState = "any"

const moreRemark = "There are more; raise --count to see them."

func (r *Remote) peek() *cobra.Command {
	var filter api.MessageFilter
	count := 20
	cmd := r.command(&cobra.Command{
		Use:   "peek QUEUE",
		Short: "Find messages without taking them",
		Long: `Find messages without taking or changing them. It lists the ready ones, or with a
filter searches every state. The table shortens payloads, and --json does not.

` + filterHelp,
		Example: `  warren peek jobs
  warren peek orders --contains 4711
  warren peek jobs --state dead --count 100 --json
  warren peek jobs --outcome rejected --finished-after 1h`,
	}, func(s *session, args []string) error {
		if isUnfiltered(filter) {
			filter.States = []api.MessageState{api.MessageStateReady}
		} else if slices.Contains(filter.States, anyState) {
			filter.States = nil
		}
		messages, more, err := s.find(args[0], filter, count)
		if err == nil {
			err = s.printMessages(messages)
		}
		if err == nil && more {
			s.remark(moreRemark)
		}
		return err
	})
	cmd.Flags().VarP(flags.Count(&count), "count", "n", "the most messages to show")
	addFilterFlags(cmd.Flags(), &filter, "ready, or any with a filter", append(slices.Clip(allStates), anyState)...)
	return cmd
}

func (s *session) find(queue string, filter api.MessageFilter, most int) (messages []api.Message, more bool, err error) {
	if err := s.checkReachable(); err != nil {
		return nil, false, err
	}
	defer s.progress("Searching")()
	messages = []api.Message{}
	for found, err := range s.client.Find(s.ctx, queue, filter) {
		if err != nil || len(messages) == most {
			return messages, true, err
		}
		messages = append(messages, found.Message)
	}
	return messages, false, nil
}

// printMessages shows the columns of delayed and done messages only if there are such.
func (p printer) printMessages(messages []api.Message) error {
	if p.json {
		return p.printJSON(messages)
	}
	anyDue := slices.ContainsFunc(messages, func(m api.Message) bool { return m.ReadyAt != nil })
	anyDone := slices.ContainsFunc(messages, func(m api.Message) bool { return m.Outcome != nil })
	row := func(id, handle, state, due, outcome, finished string, rest ...string) []string {
		cells := []string{id, handle, state}
		if anyDue {
			cells = append(cells, due)
		}
		if anyDone {
			cells = append(cells, outcome, finished)
		}
		return append(cells, rest...)
	}
	rows := [][]string{row("ID", "HANDLE", "STATE", "DUE", "OUTCOME", "FINISHED", "PUBLISHED", "KEY", "DELIVERIES", "PAYLOAD", "PROBLEM")}
	for _, m := range messages {
		rows = append(rows, row(m.MessageID, m.Handle, string(m.State), ifSet(m.ReadyAt, moment), ifSet(m.Outcome, verbatim), ifSet(m.FinishedAt, moment),
			moment(m.PublishedAt), m.RoutingKey, number(m.DeliveryCount), preview(m.Payload, m.PayloadBase64), shorten(problem(m))))
	}
	return terminal.Table(p.out, rows)
}

func preview(payload api.Payload, bytes *api.PayloadBase64) string {
	if bytes != nil {
		return "(" + plural(len(*bytes), "byte") + ")"
	}
	if strings.HasPrefix(string(payload), `"`) {
		return shorten(string(client.Found{Message: api.Message{Payload: payload}}.Body()))
	}
	return shorten(compact(payload))
}

// problem says why a message died or last failed.
func problem(m api.Message) string {
	var parts []string
	if m.DeadReason != nil {
		parts = append(parts, string(*m.DeadReason))
	} else if len(m.Deaths) > 0 {
		parts = append(parts, fmt.Sprintf("%s in %s", m.Deaths[0].Reason, m.Deaths[0].Queue))
	}
	if m.LastError != nil {
		parts = append(parts, *m.LastError)
	}
	return strings.Join(parts, ": ")
}

func shorten(text string) string {
	if start := fmt.Sprintf("%.60s", text); start != text {
		return start + "…"
	}
	return text
}
