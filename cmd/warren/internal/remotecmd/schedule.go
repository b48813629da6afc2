package remotecmd

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func getSchedule(s *session, name string) (*http.Response, error) {
	return s.api.GetSchedule(s.ctx, s.vhost, name)
}

func (r *Remote) schedules() *cobra.Command {
	table := columns[api.Schedule]{
		[]string{"NAME", "PAUSED", "NEXT", "LAST", "EXCHANGE", "KEY", "TIMETABLE", "PROBLEM"},
		func(s api.Schedule) []string {
			return []string{s.Name, yesNo(s.Paused), moment(s.NextAt), ifSet(s.LastAt, moment), s.Exchange,
				ifSet(s.Message.RoutingKey, verbatim), timetable(s), ifSet(s.LastError, shorten)}
		},
	}
	list := listVerb(r, "schedule", table, func(s *session, prefix *string) pager {
		return func(limit *int, cursor *string) (*http.Response, error) {
			return s.api.ListSchedules(s.ctx, s.vhost, &api.ListSchedulesParams{Limit: limit, Cursor: cursor, Prefix: prefix})
		}
	})
	pause := r.changeSchedule(&cobra.Command{
		Use:     "pause SCHEDULE",
		Short:   "Let a schedule's ticks pass unpublished",
		Example: "  warren schedule pause nightly",
	}, (*client.Client).PauseSchedule, "Paused")
	resume := r.changeSchedule(&cobra.Command{
		Use:     "resume SCHEDULE",
		Short:   "Let a paused schedule publish again, from its next tick",
		Example: "  warren schedule resume nightly",
	}, (*client.Client).ResumeSchedule, "Resumed")
	remove := r.deleteVerb(&cobra.Command{
		Use:     "delete SCHEDULE",
		Short:   "Delete a schedule",
		Example: "  warren schedule delete nightly",
	}, "schedule", getSchedule, func(s *session, name string) (*http.Response, error) {
		return s.api.DeleteSchedule(s.ctx, s.vhost, name)
	})
	return group("schedule", "Manage schedules, which publish by a timetable",
		r.addSchedule(), list, r.showVerb("schedule", "nightly", getSchedule), pause, resume, r.runSchedule(), remove)
}

func timetable(s api.Schedule) string {
	if s.EveryMs != nil {
		return "every " + (time.Duration(*s.EveryMs) * time.Millisecond).String()
	}
	return ifSet(s.Cron, verbatim) + " " + ifSet(s.Timezone, verbatim)
}

func (r *Remote) addSchedule() *cobra.Command {
	var (
		schedule client.Schedule
		d        draft
	)
	cmd := r.command(&cobra.Command{
		Use:     "add SCHEDULE ROUTING_KEY [PAYLOAD]",
		Aliases: append([]string{"set"}, declareAliases...),
		Short:   "Create a schedule, or replace it",
		Long: `Create a schedule, or replace it. It is safe to repeat: a pause is kept, and so
is the next tick if the timetable is the same.

Give the timetable with --cron or --every, and the message as for warren publish.`,
		Example: `  warren schedule add nightly reports '{"kind": "sales"}' --cron '30 2 * * *' --timezone Europe/Berlin
  warren schedule add pulse system.pulse '' --exchange amq.topic --every 30s`,
	}, func(s *session, args []string) error {
		name, message := args[0], args[1:]
		switch {
		case s.flags.Changed("cron") == s.flags.Changed("every"):
			return exit.Usagef("give either --cron or --every")
		case s.flags.Changed("timezone") && (schedule.Timezone == "" || s.flags.Changed("every")):
			return exit.Usagef("--timezone goes with --cron, and names a zone such as Europe/Berlin")
		}
		if err := d.complete(s, message); err != nil {
			return err
		}
		existed, err := exists(getSchedule(s, name))
		if err == nil {
			err = d.readPayload(s, message)
		}
		if err != nil {
			return err
		}
		schedule.Exchange, schedule.Message = d.exchange, d.message
		set, err := s.client.SetSchedule(s.ctx, name, schedule)
		if err != nil {
			return err
		}
		if s.flags.Changed("paused") && set.Paused != schedule.Paused {
			s.remark("Warning: --paused applies only to a new schedule. Use warren schedule pause or resume.")
		}
		if existed {
			return s.reportSchedule(set, "Replaced")
		}
		return s.reportSchedule(set, "Created")
	})
	set := cmd.Flags()
	set.StringVar(&schedule.Cron, "cron", "", "the `timetable`, as five fields or a word such as @daily")
	set.StringVar(&schedule.Timezone, "timezone", "", "the IANA `zone` of --cron (default UTC)")
	set.Var(flags.PositiveDuration(&schedule.Every), "every", "the time between ticks, at least 1s")
	set.BoolVar(&schedule.Paused, "paused", false, "have a new schedule start paused")
	d.addFlags(r, cmd)
	return cmd
}

func (r *Remote) changeSchedule(cmd *cobra.Command, change func(*client.Client, context.Context, string) (api.Schedule, error), did string) *cobra.Command {
	return r.command(cmd, func(s *session, args []string) error {
		if err := s.checkReachable(); err != nil {
			return err
		}
		changed, err := change(s.client, s.ctx, args[0])
		if err != nil {
			return err
		}
		return s.reportSchedule(changed, did)
	})
}

func (p printer) reportSchedule(s api.Schedule, did string) error {
	if s.Paused {
		return p.report(s, "%s the schedule %q. No tick is published until it is resumed.", did, s.Name)
	}
	return p.report(s, "%s the schedule %q. Its next tick is at %s.", did, s.Name, moment(s.NextAt))
}

func (r *Remote) runSchedule() *cobra.Command {
	return r.command(&cobra.Command{
		Use:     "run SCHEDULE",
		Short:   "Publish a schedule's message now, even if it is paused",
		Example: "  warren schedule run nightly",
	}, func(s *session, args []string) error {
		if err := s.checkReachable(); err != nil {
			return err
		}
		result, err := s.client.RunSchedule(s.ctx, args[0])
		if err != nil {
			return err
		}
		return s.reportPublish(result)
	})
}
