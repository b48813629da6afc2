// Package budget bounds what a node holds of something, such as bytes or waiters, and shares it among tenants.
package budget

import (
	"sync"
	"time"
)

// Pool lets any tenant fill it. Once it is full, a tenant that holds little may still draw on a reserve
// of a quarter more, so that one's flood does not shut out the others.
type Pool struct {
	limit int64
	mu    sync.Mutex
	used  int64
	held  map[string]int64
	// line holds those who wait to grow, and movedAt is when one of them last could.
	line    []*growth
	movedAt time.Time
}

// New returns an empty pool.
func New(limit int64) *Pool { return &Pool{limit: limit, held: map[string]int64{}} }

// Room is how much a tenant may take now.
func (p *Pool) Room(tenant string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.room(tenant)
}

func (p *Pool) room(tenant string) int64 {
	reserve, little := max(p.limit/4, 1), max(p.limit/16, 1)
	return max(0, p.limit-p.used, min(little-p.held[tenant], p.limit+reserve-p.used))
}

// Take takes an amount if there is room. An empty pool has room for anything, so that no request is too large for good.
func (p *Pool) Take(tenant string, amount int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used > 0 && amount > p.room(tenant) {
		return false
	}
	p.add(tenant, amount)
	return true
}

// Charge counts an amount that is already held, whether or not there is room.
func (p *Pool) Charge(tenant string, amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.add(tenant, amount); amount < 0 {
		p.moveLine()
	}
}

// Give returns what was taken or charged.
func (p *Pool) Give(tenant string, amount int64) { p.Charge(tenant, -amount) }

func (p *Pool) add(tenant string, amount int64) {
	p.used += amount
	if p.held[tenant] += amount; p.held[tenant] == 0 {
		delete(p.held, tenant)
	}
}

// Limit is what the pool was made with.
func (p *Pool) Limit() int64 { return p.limit }

// Used is how much all tenants hold.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}
