package broker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/batch"
	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// routes holds the routing table of each vhost that this node has published to.
// A table may be behind: each write names its version, and storage refuses a stale one.
type routes struct {
	store     *storage.Store
	mu        sync.RWMutex
	tables    map[string]*table
	refreshes batch.Merger[string, struct{}, *table]
}

type table struct {
	mu      sync.RWMutex
	vhostID int32
	version storage.RoutingVersion
	routing *routing.Table
}

func (r *routes) init(store *storage.Store) {
	r.store, r.tables = store, map[string]*table{}
	r.refreshes.Flush, r.refreshes.Limit = r.catchUp, 1<<30
}

// cached returns a vhost's table as it is, or nil.
func (r *routes) cached(vhost string) *table {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.tables[vhost]
}

// fresh returns a table that holds every change made before the call.
func (r *routes) fresh(vhost string) (*table, error) { return r.refreshes.Do(vhost, struct{}{}) }

func (r *routes) forget(vhost string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tables, vhost)
}

// catchUp runs alone for its vhost, so nothing else changes the table meanwhile.
func (r *routes) catchUp(vhost string, callers []struct{}) ([]*table, error) {
	t, since := r.cached(vhost), storage.RoutingVersion{}
	if t != nil {
		since = t.version
	}
	changes, err := r.store.RoutingSince(context.Background(), vhost, since)
	if model.CodeOf(err) == model.NotFound {
		r.forget(vhost)
	}
	if err != nil {
		return nil, err
	}
	if changes.Whole {
		t = &table{vhostID: changes.VhostID, routing: routing.NewTable()}
	}
	t.apply(changes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tables[vhost] = t
	return slices.Repeat([]*table{t}, len(callers)), nil
}

func (t *table) apply(changes storage.RoutingChanges) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.version = changes.Version
	for _, id := range changes.RemovedBindings {
		t.routing.RemoveBinding(id)
	}
	for _, name := range changes.RemovedExchanges {
		t.routing.RemoveExchange(name)
	}
	for _, e := range changes.Exchanges {
		if e.Name != model.DefaultExchange {
			t.routing.SetExchange(routing.Exchange{Name: e.Name, Type: e.Type, Internal: e.Internal, Alternate: e.Alternate})
		}
	}
	for id, b := range changes.Bindings {
		t.routing.SetBinding(routing.Binding{
			ID: id, Source: b.Source, Destination: b.Destination, ToExchange: b.ToExchange, RoutingKey: b.RoutingKey, Arguments: []byte(b.Arguments),
		})
	}
}

// route sets the queues of a write's entries, and the version that they were routed by.
func (t *table) route(write *storage.Write, labels []routing.Label) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	write.Routing = storage.RoutingVersion{}
	for i := range write.Entries {
		entry := &write.Entries[i]
		name := entry.Message.Exchange
		switch exchange, exists := t.routing.Exchange(name); {
		case !exists:
			return model.Missing("exchange", name)
		case exchange.Internal:
			return model.Errorf(model.AccessRefused, "The exchange %q is internal, so only other exchanges may send to it.", name)
		case name != model.DefaultExchange: // which routes alike in every version
			write.Routing = t.version
		}
		entry.Queues = t.queuesLocked(name, labels[i])
	}
	return nil
}

// queues routes as a dead letter is routed: through an internal exchange too, and nowhere from a missing one.
func (t *table) queues(exchange string, label routing.Label) []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.queuesLocked(exchange, label)
}

func (t *table) queuesLocked(exchange string, label routing.Label) []string {
	names := t.routing.Route(exchange, label)
	if len(label.Extra) == 0 {
		return names
	}
	// The default exchange takes a CC or BCC key for a name, and nothing has checked those.
	return slices.DeleteFunc(names, func(name string) bool { return model.CheckKey("", name) != nil })
}

// Route counts the queues that a message would reach, and names those that the user has some right to.
func (b *Broker) Route(ctx context.Context, s Scope, exchange, routingKey string, headers []byte) (names []string, count int, err error) {
	if err := s.need(auth.Write, "exchange", exchange); err != nil {
		return nil, 0, err
	}
	write, labels, err := b.prepare(s.User.Name(), []Draft{{Exchange: exchange, RoutingKey: routingKey, Headers: headers}}, "")
	if err != nil {
		return nil, 0, err
	}
	t, err := b.routes.fresh(s.Vhost)
	if err != nil {
		return nil, 0, err
	}
	if err := t.route(write, labels); err != nil {
		return nil, 0, err
	}
	existing, err := b.Store.QueueRefs(ctx, s.Vhost, write.Entries[0].Queues)
	names = slices.DeleteFunc(slices.Sorted(maps.Keys(existing)), func(name string) bool { return !s.sees(name) })
	return names, len(existing), err
}
