// Command compare measures Warren beside its peers, and writes the figures of docs/production/performance.md.
// It runs on Linux, from its own folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/compare/internal/scenario"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	c, err := parse(os.Args[1:])
	if err == nil {
		err = c.run(ctx, os.Stdout)
	}
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func parse(args []string) (*comparison, error) {
	c := &comparison{}
	c.lab.Root = "../.."
	flags := pflag.NewFlagSet("compare", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&c.out, "out", "../../docs/production", "the folder of performance.json, performance.md and performance.svg")
	flags.StringVar(&c.scratch, "data", os.TempDir(), "a folder on the disk to measure, with 10 GB free")
	flags.StringVar(&c.lab.WarrenProgram, "warren", "", "the program to measure (default: built from this checkout)")
	flags.StringVar(&c.lab.Release, "release", "786d215", "the last release: a commit to build, or a program")
	flags.StringVar(&c.lab.RabbitMQHome, "rabbitmq", os.Getenv("RABBITMQ_HOME"), "the folder whose bin holds rabbitmq-server and Erlang ($RABBITMQ_HOME)")

	// These change the figures, so the page shows them.
	s, method := &c.settings, pflag.NewFlagSet("", pflag.ContinueOnError)
	method.SortFlags = false
	method.IntVar(&s.Rounds, "rounds", 3, "runs of each subject")
	method.IntVar(&s.LongRounds, "long-rounds", 1, "runs with a snapshot held, and of the large backlog")
	method.DurationVar(&s.Warmup, "warmup", time.Second, "untimed load before a run")
	method.DurationVar(&s.Duration, "duration", 5*time.Second, "length of a run")
	method.DurationVar(&s.Held, "held", time.Minute, "length of a run with a snapshot held")
	method.DurationVar(&s.Idle, "idle", 10*time.Second, "how long an idle node is watched")
	method.DurationVar(&s.Soak, "soak", 10*time.Minute, "length of the long run")
	method.DurationVar(&s.Rest, "rest", time.Minute, "idle time after the long run")
	method.IntVar(&s.Shrink, "shrink", 1, "divide the numbers of messages, queues, bindings and polls, for a trial")
	method.StringSliceVar(&s.Only, "only", nil, "in a race, run only the subjects whose names or systems contain one of these words, such as warren")
	method.StringToStringVar(&c.lab.PostgresSettings, "postgres", nil, "settings for PostgreSQL, as name=value")
	flags.AddFlagSet(method)
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage(), flags.FlagUsages()) }
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	method.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			c.shownFlags += fmt.Sprintf(" --%s %s", flag.Name, strings.Trim(flag.Value.String(), "[]"))
		}
	})
	switch {
	case min(s.Rounds, s.LongRounds, s.Shrink) < 1:
		return nil, errors.New("--rounds, --long-rounds and --shrink must be at least 1")
	case min(s.Duration, s.Held, s.Idle, s.Soak) < time.Millisecond || min(s.Warmup, s.Rest) < 0:
		return nil, errors.New("--duration, --held, --idle and --soak must be at least 1ms, and --warmup and --rest at least 0")
	case flags.NArg() == 0:
		return nil, errors.New(`name some scenarios, "all" or "report"; --help lists them`)
	}
	return c, c.choose(flags.Args())
}

func (c *comparison) choose(names []string) error {
	for _, name := range names {
		i := slices.IndexFunc(scenario.All, func(s scenario.Scenario) bool { return s.Name == name })
		switch {
		case i >= 0:
			c.scenarios = append(c.scenarios, scenario.All[i])
		case name == "all":
			c.scenarios = append(c.scenarios, scenario.All...)
		case name != "report":
			return fmt.Errorf("there is no scenario %q; --help lists them", name)
		}
	}
	return nil
}

func usage() string {
	text := "Usage: go run -C cmd/compare . [flags] SCENARIO...\n\n"
	for _, s := range scenario.All {
		text += fmt.Sprintf("  %-10s %s\n", s.Name, s.Title)
	}
	return text + "  all        Every scenario\n  report     Only write the page and the chart again\n\n"
}
