package pg

import (
	"context"
	"sync"

	"github.com/warrenmq/warren/storage/model"
)

type tenantKey struct{}

// ForTenant marks the work done under a context as one tenant's. A tenant gets at most half the
// connections, so that its flood of requests leaves some for the others.
func ForTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// Gates bound how much work each tenant has under way.
type Gates struct {
	share int
	mu    sync.Mutex
	gates map[string]*gate
}

type gate struct {
	slots chan struct{}
	users int
}

// NewGates lets each tenant do so many things at once, and at least one.
func NewGates(share int) *Gates { return &Gates{share: max(share, 1), gates: map[string]*gate{}} }

// Enter waits for a slot of the context's tenant, if it has one.
func (t *Gates) Enter(ctx context.Context) (leave func(), err error) {
	tenant, ok := ctx.Value(tenantKey{}).(string)
	if !ok {
		return func() {}, nil
	}
	t.mu.Lock()
	g := t.gates[tenant]
	if g == nil {
		g = &gate{slots: make(chan struct{}, t.share)}
		t.gates[tenant] = g
	}
	g.users++
	t.mu.Unlock()
	forget := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if g.users--; g.users == 0 {
			delete(t.gates, tenant)
		}
	}
	select {
	case g.slots <- struct{}{}:
		return func() { <-g.slots; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, model.Errorf(model.Unavailable, "Too many of this vhost's requests are waiting for the database, and this one was not applied. Try again.")
	}
}
