package topology

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage/batch"
	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// Routes holds the routing table of each vhost that this node has published to.
// A table may be behind: each publish names its version, and its step refuses a stale one.
type Routes struct {
	store     *catalog.Store
	mu        sync.RWMutex
	tables    map[string]*Table
	refreshes batch.Merger[string, struct{}, *Table]
}

// Table is a vhost's exchanges and bindings, compiled.
type Table struct {
	VhostID int32
	mu      sync.RWMutex
	version model.RoutingVersion
	routing *routing.Table
}

func newRoutes(store *catalog.Store) *Routes {
	r := &Routes{store: store, tables: map[string]*Table{}}
	r.refreshes.Flush, r.refreshes.Limit = r.catchUp, 1<<30
	return r
}

// Count is the number of tables.
func (r *Routes) Count() int64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return int64(len(r.tables))
}

// Prune forgets the tables of vhosts that other nodes have deleted.
func (r *Routes) Prune(ctx context.Context) error {
	var ids []int32
	r.mu.RLock()
	for _, t := range r.tables {
		ids = append(ids, t.VhostID)
	}
	r.mu.RUnlock()
	if ids == nil {
		return nil
	}
	missing, err := r.store.MissingVhosts(ctx, ids)
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.tables, func(_ string, t *Table) bool { return slices.Contains(missing, t.VhostID) })
	return err
}

// Cached returns a vhost's table as it is, or nil.
func (r *Routes) Cached(vhost string) *Table {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.tables[vhost]
}

// Fresh returns a table that holds every change made before the call.
func (r *Routes) Fresh(vhost string) (*Table, error) { return r.refreshes.Do(vhost, struct{}{}) }

func (r *Routes) forget(vhost string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tables, vhost)
}

// catchUp runs alone for its vhost, so nothing else changes the table meanwhile.
func (r *Routes) catchUp(vhost string, callers []struct{}) ([]*Table, error) {
	t, since := r.Cached(vhost), model.RoutingVersion{}
	if t != nil {
		since = t.version
	}
	changes, err := r.store.RoutingSince(pg.ForTenant(context.Background(), vhost), vhost, since)
	if model.CodeOf(err) == model.NotFound {
		r.forget(vhost)
	}
	if err != nil {
		return nil, err
	}
	if changes.Whole {
		t = &Table{VhostID: changes.VhostID, routing: routing.NewTable()}
	}
	t.apply(changes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tables[vhost] = t
	return slices.Repeat([]*Table{t}, len(callers)), nil
}

func (t *Table) apply(changes catalog.RoutingChanges) {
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

// Route sets the queues of a publish's entries, and the version that they were routed by.
func (t *Table) Route(publish *rules.Publish, labels []routing.Label) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	publish.Routing = model.RoutingVersion{}
	copies := 0
	for i := range publish.Entries {
		entry := &publish.Entries[i]
		name := entry.Message.Exchange
		switch exchange, exists := t.routing.Exchange(name); {
		case !exists:
			return model.Missing("exchange", name)
		case exchange.Internal:
			return model.Errorf(model.AccessRefused, "The exchange %q is internal, so only other exchanges may send to it.", name)
		case name != model.DefaultExchange: // which routes alike in every version
			publish.Routing = t.version
		}
		entry.Queues = t.queuesLocked(name, labels[i])
		if copies += len(entry.Queues); copies > model.MaxCopies {
			return model.ErrTooManyCopies
		}
	}
	return nil
}

// HasExchange tells whether an exchange exists.
func (t *Table) HasExchange(name string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	_, exists := t.routing.Exchange(name)
	return exists
}

// Queues routes as a dead letter is routed: through an internal exchange too, and nowhere from a missing one.
func (t *Table) Queues(exchange string, label routing.Label) []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.queuesLocked(exchange, label)
}

func (t *Table) queuesLocked(exchange string, label routing.Label) []string {
	names := t.routing.Route(exchange, label)
	if len(label.Extra) == 0 {
		return names
	}
	// The default exchange takes a CC or BCC key for a name, and nothing has checked those.
	return slices.DeleteFunc(names, func(name string) bool { return model.CheckKey("", name) != nil })
}
