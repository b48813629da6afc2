// Package topology declares, binds and deletes, and keeps a node's copies of what it needs to route: the compiled table
// of each vhost, and its queues by name. It checks the user's rights, and knows neither HTTP nor SQL.
package topology

import (
	"github.com/go-json-experiment/json"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/batch"
	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
)

// Parts are what the service works with.
type Parts struct {
	Catalog *catalog.Store
	Engine  *engine.Engine
	Auth    *auth.Service
	// Wake has the waiters on these queues look again, on every node.
	Wake func(queueIDs []int64)
	// ArgumentsBytes bounds a binding's arguments.
	ArgumentsBytes int64
}

// Service is safe for concurrent use.
type Service struct {
	Parts
	Routes  *Routes
	refs    refs
	lookUps batch.Merger[string, string, model.QueueRef]
}

// New returns a service.
func New(parts Parts) *Service {
	t := &Service{Parts: parts, Routes: newRoutes(parts.Catalog)}
	t.lookUps.Flush, t.lookUps.Limit = t.flushLookUps, model.MaxBatch
	return t
}

// encode is for settings, which cannot fail to encode.
func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
