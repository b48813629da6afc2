package broker

import (
	"time"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/server/internal/topology"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// Tick is a schedule's message that is due.
type Tick struct {
	// Version is the schedule's, and Next the time of its next tick.
	Version int64
	Next    time.Time
	Owner   auth.Scope
	Draft   Draft
	// Refusal, unless it is nil, is why it cannot be published.
	Refusal error
}

// Permit refuses a draft that is too large for this node, or that the user may not publish. It does not ask the database
// unless the user's rights do.
func (b *Broker) Permit(s auth.Scope, draft Draft) error {
	_, err := b.permit(s, draft.Exchange, []Draft{draft}, "")
	return err
}

// PublishTicks publishes the first ticks, as many as suit one step, each in one transaction with its schedule's advance.
func (b *Broker) PublishTicks(vhost model.VhostRef, ticks []Tick) ([]rules.Arrival, error) {
	arrivals, err := b.move(vhost, len(ticks), func(t *topology.Table, i int) rules.Transfer {
		tick := ticks[i]
		transfer := rules.Transfer{From: model.Place{State: model.Scheduled, Position: tick.Version}, NextTick: tick.Next, Refusal: tick.Refusal}
		if tick.Refusal != nil {
			return transfer
		}
		p, err := b.permit(tick.Owner, tick.Draft.Exchange, []Draft{tick.Draft}, "")
		if transfer.Refusal, transfer.MayName = err, tick.Owner.Sees; err == nil {
			transfer.Entry, transfer.Refusal = p.routeOne(t)
		}
		return transfer
	})
	for _, arrival := range arrivals {
		if arrival.Err == nil {
			b.countReceipts([]model.Receipt{arrival.Receipt}, b.Metrics.Published)
		}
	}
	return arrivals, err
}

// NeedExchange refuses an exchange that does not exist, or that takes no publishes.
func (b *Broker) NeedExchange(s auth.Scope, exchange string) error {
	t, err := b.Topology.Routes.Fresh(s.Vhost)
	if err != nil {
		return err
	}
	return t.Route(&rules.Publish{Entries: []rules.Entry{{Message: model.Message{Exchange: exchange}}}}, make([]routing.Label, 1))
}
