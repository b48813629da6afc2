package topology

import (
	"context"
	"sync"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// mostRefs bounds the cache, which starts afresh when it is full.
const mostRefs = 50_000

// refs caches queues by name. An entry may be out of date, which its use then reveals.
type refs struct {
	mu     sync.RWMutex
	epoch  int64
	byName map[refKey]model.QueueRef
}

type refKey struct{ vhost, queue string }

func (r *refs) get(epoch int64, key refKey) (model.QueueRef, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.epoch != epoch {
		return model.QueueRef{}, false
	}
	ref, ok := r.byName[key]
	return ref, ok
}

func (r *refs) put(epoch int64, key refKey, ref model.QueueRef) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.epoch != epoch || len(r.byName) >= mostRefs {
		r.epoch, r.byName = epoch, map[refKey]model.QueueRef{}
	}
	r.byName[key] = ref
}

func (r *refs) forget(key refKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, key)
}

// Cached returns a queue as it was last looked up, which may since have been deleted or declared anew.
func (t *Service) Cached(s auth.Scope, name string) (model.QueueRef, bool) {
	return t.refs.get(t.Catalog.Epoch(), refKey{s.Vhost, name})
}

// LookUp finds a queue in the database, and corrects the cache.
func (t *Service) LookUp(s auth.Scope, name string) (model.QueueRef, error) {
	key := refKey{s.Vhost, name}
	ref, err := t.lookUps.Do(s.Vhost, name)
	if err == nil && ref.ID == 0 {
		err = model.Missing("queue", name)
	}
	if err == nil {
		t.refs.put(t.Catalog.Epoch(), key, ref)
	} else if model.CodeOf(err) == model.NotFound {
		t.refs.forget(key)
	}
	return ref, err
}

// flushLookUps is merged, since all of a node's workers arrive at once when it starts.
func (t *Service) flushLookUps(vhost string, names []string) ([]model.QueueRef, error) {
	found, err := t.Catalog.QueueRefs(pg.ForTenant(context.Background(), vhost), vhost, names)
	refs := make([]model.QueueRef, len(names))
	for i, name := range names {
		refs[i] = found[name]
	}
	return refs, err
}

// Readable finds a queue that the user may read, never from the cache.
func (t *Service) Readable(s auth.Scope, name string) (model.QueueRef, error) {
	if err := s.NeedRead(name); err != nil {
		return model.QueueRef{}, err
	}
	ref, err := t.LookUp(s, name)
	if err != nil {
		return ref, err
	}
	return ref, s.NeedUse(ref)
}
