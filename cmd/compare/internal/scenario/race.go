package scenario

import (
	"context"
	"errors"
	"fmt"

	"github.com/warrenmq/warren/cmd/compare/internal/peer"
	"github.com/warrenmq/warren/cmd/internal/bench"
)

// system is something to start and drive.
type system struct {
	// name labels its row. product stays when it is renamed, for Settings.Only to match.
	name, product string
	start         func(context.Context, *peer.Site) (bench.Broker, error)
}

var (
	warren         = warrenWith("Warren", peer.Setup{})
	release        = warrenWith("Warren, last release", peer.Setup{Release: true})
	quorum         = rabbitMQ("quorum")
	classic        = rabbitMQ("classic")
	jetStream      = jetStreamWith("JetStream, default (no fsync)", false)
	jetStreamFsync = jetStreamWith("JetStream, sync always", true)
	rabbitHTTP     = system{name: "RabbitMQ HTTP API (no fsync)", start: func(ctx context.Context, site *peer.Site) (bench.Broker, error) {
		return site.RabbitMQOverHTTP(ctx)
	}}
	textbook = system{name: "Textbook SQL table", start: func(ctx context.Context, site *peer.Site) (bench.Broker, error) {
		return site.Textbook(ctx)
	}}
)

func warrenWith(name string, setup peer.Setup) system {
	return system{name, "Warren", func(ctx context.Context, site *peer.Site) (bench.Broker, error) { return site.Warren(ctx, setup) }}
}

// bothVersions returns Warren and its last release, set up alike.
func bothVersions(setup peer.Setup) []system {
	released := setup
	released.Release = true
	return []system{warrenWith(warren.name, setup), warrenWith(release.name, released)}
}

func rabbitMQ(queueType string) system {
	name := map[string]string{"quorum": "RabbitMQ quorum queue", "classic": "RabbitMQ classic queue (no fsync)"}[queueType]
	return system{name: name, start: func(ctx context.Context, site *peer.Site) (bench.Broker, error) { return site.RabbitMQ(ctx, queueType) }}
}

func jetStreamWith(name string, syncAlways bool) system {
	return system{name: name, start: func(ctx context.Context, site *peer.Site) (bench.Broker, error) {
		return site.JetStream(ctx, syncAlways)
	}}
}

func (s system) named(name string) system { return system{name, s.product, s.start} }

// entry is a system with its workload.
type entry struct {
	system
	workload bench.Workload
	// long entries run only in the first LongRounds rounds.
	long bool
	// ready, if set, is called just before the clock starts.
	ready func(context.Context, bench.Broker) error
}

func entries(w bench.Workload, systems ...system) (list []entry) {
	for _, system := range systems {
		list = append(list, entry{system: system, workload: w})
	}
	return list
}

// lap is one run of an entry. Its broker is still running.
type lap struct {
	entry
	bench.Result
	broker bench.Broker
	// cpu is what was used while the clock ran.
	cpu cpuSeconds
}

// race runs the entries in turn, round after round, each on servers of its own. It records their rates,
// unless the workload fixes that, and whatever the last argument adds.
func (s *session) race(ctx context.Context, list []entry, record func(lap) error) error {
	for round := range max(s.Rounds, s.LongRounds) {
		for _, e := range list {
			if e.long && round >= s.LongRounds || !e.long && round >= s.Rounds || !s.includes(e.name+" "+e.product) {
				continue
			}
			err := s.lab.With(func(site *peer.Site) error {
				l, err := e.run(ctx, site)
				if err != nil {
					return err
				}
				if e.workload.Fanout > 1 {
					s.add(e.name, copyRate, l.PerSecond)
				} else if e.workload.Rate == 0 {
					s.add(e.name, rate, l.PerSecond)
				}
				if record == nil {
					return nil
				}
				return record(l)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	return nil
}

func (e entry) run(ctx context.Context, site *peer.Site) (l lap, err error) {
	l.entry = e
	if l.broker, err = e.start(ctx, site); err != nil {
		return l, err
	}
	var before cpuSeconds
	l.Result, err = bench.Measure(ctx, l.broker, e.workload, bench.Options{Ready: func(ctx context.Context) (err error) {
		if before, err = readCPU(l.broker); err != nil || e.ready == nil {
			return err
		}
		return e.ready(ctx, l.broker)
	}})
	after, cpuErr := readCPU(l.broker)
	l.cpu = after.since(before)
	return l, errors.Join(err, cpuErr)
}
