package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// RouteDeadLetters sends the oldest dead letters through their exchanges, and parks those that cannot be placed.
func (b *Broker) RouteDeadLetters(ctx context.Context, since time.Time) error {
	letters, err := b.Store.DeadLetters(ctx, since)
	for vhost, letters := range groupBy(letters, func(l storage.DeadLetter) string { return l.Vhost }) {
		err = errors.Join(err, b.routeDeadLetters(ctx, vhost, letters))
	}
	return err
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func (b *Broker) routeDeadLetters(ctx context.Context, vhost string, letters []storage.DeadLetter) error {
	reasons, cycles := make([]string, len(letters)), make([]int, len(letters))
	outcomes, err := b.move(ctx, vhost, len(letters), func(t *table, i int) (*storage.Write, error) {
		letter := letters[i]
		deaths := letter.Message.DeathList()
		message := letter.Message
		if letter.RoutingKey != nil {
			message.RoutingKey, message.Headers, message.BCC = *letter.RoutingKey, routing.WithoutCC(message.Headers), nil
		}
		message.Exchange, message.TTLMs = letter.Exchange, nil
		matched := t.queues(letter.Exchange, labelOf(&message))
		count := len(matched)
		queues := slices.DeleteFunc(matched, func(queue string) bool { return closesCycle(deaths, queue) })
		reasons[i], cycles[i] = deaths[0].Reason, count-len(queues)
		return &storage.Write{Source: letter.Source, Entries: []storage.Entry{{Message: message, Queues: queues, Mandatory: true}}}, nil
	})
	var unplaced []*storage.Source
	for i, outcome := range outcomes {
		if errors.Is(outcome.Err, storage.ErrMoved) {
			continue
		}
		if outcome.Err != nil {
			unplaced = append(unplaced, letters[i].Source)
		} else {
			b.Metrics.CyclesDropped.Add(float64(cycles[i]))
		}
		if reasons[i] != "" {
			b.Metrics.DeadLettered.WithLabelValues(reasons[i]).Inc()
		}
	}
	if err != nil || unplaced == nil {
		return err
	}
	b.Metrics.Parked.Add(float64(len(unplaced)))
	return b.Store.Park(ctx, unplaced)
}

func labelOf(m *model.Message) routing.Label {
	_, cc, _, _ := routing.SplitHeaders(m.Headers) // they were checked when it was published
	return routing.Label{Key: m.RoutingKey, Extra: append(cc, decode[[]string](m.BCC)...), Headers: m.Headers}
}

// closesCycle keeps a message from going back to a queue it died in, unless it was rejected or redriven on the way round.
func closesCycle(deaths []model.Death, queue string) bool {
	for _, death := range deaths {
		if death.Reason == "rejected" || death.Redriven {
			return false
		}
		if death.Queue == queue {
			return true
		}
	}
	return false
}

// move routes stored messages by a fresh table and commits them together. An outcome's error says why its message stayed.
func (b *Broker) move(ctx context.Context, vhost string, count int, route func(t *table, i int) (*storage.Write, error)) ([]storage.Outcome, error) {
	t, err := b.routes.fresh(vhost)
	if model.CodeOf(err) == model.NotFound {
		return slices.Repeat([]storage.Outcome{{Err: err}}, count), nil
	} else if err != nil {
		return nil, err
	}
	var (
		writes  []*storage.Write
		indexes []int
		size    int
	)
	// What does not fit in this transaction is left for the next pass.
	outcomes := slices.Repeat([]storage.Outcome{{Err: storage.ErrMoved}}, count)
	for i := 0; i < count && size < 8*flushBytes; i++ {
		write, err := route(t, i)
		if err == nil && write.Source.VhostID != t.vhostID {
			continue // its vhost has just been deleted, and this is another of the same name
		}
		if outcomes[i].Err = err; err == nil {
			write.Routing = storage.RoutingVersion{}
			writes, indexes, size = append(writes, write), append(indexes, i), size+writeSize(write)
		}
	}
	if writes == nil {
		return outcomes, nil
	}
	committed, wakes, err := b.Store.Commit(ctx, t.vhostID, writes, nil)
	if err != nil {
		return nil, err
	}
	b.Wake(wakes)
	for n, outcome := range committed {
		outcomes[indexes[n]] = outcome
	}
	return outcomes, nil
}
