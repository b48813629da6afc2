package client

import (
	"sync"
	"time"
)

// ridePatience is how long a get waits for quick handlers to finish, so that it can carry their acks.
const ridePatience = time.Millisecond

// ride gathers the acks of one get's messages for the next get to carry, which saves a request.
type ride struct {
	full chan struct{}

	mu    sync.Mutex
	seats int
	tags  []string
}

func newRide(seats int) *ride { return &ride{seats: seats, full: make(chan struct{})} }

// join reports whether the tag came in time.
func (r *ride) join(tag string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.tags) >= r.seats {
		return false
	}
	if r.tags = append(r.tags, tag); len(r.tags) == r.seats {
		close(r.full)
	}
	return true
}

// leave waits until the ride is full or its patience ends, and returns the tags that joined.
func (r *ride) leave() []string {
	select {
	case <-r.full:
	case <-time.After(ridePatience):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seats = 0
	return r.tags
}
