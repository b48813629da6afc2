// Package benchcmd is the command "warren bench".
package benchcmd

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/internal/bench"
	"github.com/warrenmq/warren/cmd/internal/bench/warren"
)

const description = `Publishes, receives and acks messages, and reports the rate and the latency. A message counts
once it is confirmed, delivered and acked. The command fails if any is lost, doubled or altered.

It works on an exchange and queues of its own, named bench-..., and deletes them at the end. It needs
the configure, write and read rights on those names.

A preset sets the producers, consumers and batch that are not given:
  batch    4 producers and 4 consumers, 100 messages a request
  single   64 producers and 64 consumers, one message a request`

const examples = `  warren bench
  warren bench --preset single --duration 30s
  warren bench --preset single --rate 500          # latency at a steady rate
  warren bench --fanout 10 --size 4096 --transient
  warren bench --backlog 1000000 --json            # fill a queue, then time its draining`

// Command returns "warren bench". It calls connect for the server to measure.
func Command(connect func() (baseURL, vhost string, header http.Header, client *http.Client, err error)) *cobra.Command {
	var (
		w      = bench.Batched()
		preset string
		asJSON bool
	)
	command := &cobra.Command{
		Use:     "bench",
		Short:   "Measure a server's throughput and latency",
		Long:    description,
		Example: examples,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if err := applyPreset(preset, &w, command.Flags()); err != nil {
				return err
			}
			if err := w.Check(); err != nil {
				return err
			}
			var server warren.Server
			if server.URL, server.Vhost, server.Header, server.Client, err = connect(); err != nil {
				return err
			}
			return run(command, server, w, asJSON)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&preset, "preset", "batch", "the workload to start from: batch or single")
	flags.IntVar(&w.Producers, "producers", 0, "clients that publish")
	flags.IntVar(&w.Consumers, "consumers", 0, "clients that receive; each queue gets at least one")
	flags.IntVar(&w.Batch, "batch", 0, "messages in a request")
	flags.IntVar(&w.Size, "size", w.Size, "bytes in a payload")
	flags.IntVar(&w.Rate, "rate", 0, "messages to publish a second, in all (default: flat out)")
	flags.IntVar(&w.Queues, "queues", w.Queues, "queues to spread the messages over")
	flags.IntVar(&w.Fanout, "fanout", w.Fanout, "copies of each message; multiplies the queues")
	flags.IntVar(&w.Keys, "keys", w.Keys, "give each message one of this many ordering keys, at random")
	flags.BoolVar(&w.Transient, "transient", false, "publish with persistent:false")
	flags.IntVar(&w.RequeuePercent, "requeue", 0, "percent of the messages to requeue once")
	flags.IntVar(&w.Backlog, "backlog", 0, "publish this many messages first, and time only their draining")
	flags.DurationVar(&w.Duration, "duration", w.Duration, "how long to publish")
	flags.DurationVar(&w.Warmup, "warmup", w.Warmup, "how long to publish before the clock starts")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	_ = command.RegisterFlagCompletionFunc("preset", // fails only for an unknown flag
		cobra.FixedCompletions([]string{"batch", "single"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func applyPreset(name string, w *bench.Workload, flags *pflag.FlagSet) error {
	preset, known := map[string]bench.Workload{"batch": bench.Batched(), "single": bench.Single()}[name]
	if !known {
		return fmt.Errorf("there is no preset %q: choose batch or single", name)
	}
	if !flags.Changed("producers") {
		w.Producers = preset.Producers
	}
	if !flags.Changed("consumers") {
		w.Consumers = preset.Consumers
	}
	if !flags.Changed("batch") {
		w.Batch = preset.Batch
	}
	return nil
}

func run(command *cobra.Command, server warren.Server, w bench.Workload, asJSON bool) error {
	progress := command.ErrOrStderr()
	fmt.Fprintln(progress, describe(w))
	result, err := bench.Measure(command.Context(), server, w, bench.Options{
		Progress: func(p bench.Progress) { printProgress(progress, p) },
	})
	// A run that found faults has a result to show; one that broke off has none.
	if err != nil && result.Faults == (bench.Faults{}) {
		return err
	}
	if asJSON {
		return errors.Join(err, printJSON(command.OutOrStdout(), w, result))
	}
	return errors.Join(err, printSummary(command.OutOrStdout(), w, result))
}
