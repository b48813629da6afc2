// Package batch merges concurrent calls into one flush. A call that finds its key idle is flushed at
// once; those that arrive during a flush share the next. There are no timers.
package batch

import (
	"slices"
	"sync"

	"github.com/warrenmq/warren/storage/model"
)

// Merger merges the calls that have the same key. Set its fields before the first call.
type Merger[Key comparable, In, Out any] struct {
	// Flush returns a result for each input, or an error for all. It runs under no caller's context.
	Flush func(Key, []In) ([]Out, error)
	// Size measures an input, and nil counts each as 1. A flush takes inputs until they reach Limit.
	Size  func(In) int
	Limit int
	// Parallel is how many flushes of a key may run at once; 0 means 1. Another starts for a full load, or
	// for an input that is not Light while all under way are.
	Parallel int
	Light    func(In) bool

	mu    sync.Mutex
	lanes map[Key]*lane[In, Out]
}

type lane[In, Out any] struct {
	waiting []*call[In, Out]
	size    int
	// flushes counts those under way, and heavy the ones among them that are not light.
	flushes, heavy int
}

type call[In, Out any] struct {
	in    In
	size  int
	heavy bool
	out   Out
	err   error
	done  sync.WaitGroup
}

// Do returns when a flush has taken the input and ended.
func (m *Merger[Key, In, Out]) Do(key Key, in In) (Out, error) {
	c := &call[In, Out]{in: in, size: 1, heavy: m.Light == nil || !m.Light(in)}
	if m.Size != nil {
		c.size = m.Size(in)
	}
	c.done.Add(1)

	m.mu.Lock()
	l := m.lanes[key]
	if l == nil {
		if m.lanes == nil {
			m.lanes = map[Key]*lane[In, Out]{}
		}
		l = &lane[In, Out]{}
		m.lanes[key] = l
	}
	l.waiting, l.size = append(l.waiting, c), l.size+c.size
	calls := m.take(l)
	m.mu.Unlock()

	if calls != nil {
		go func() {
			for calls != nil {
				calls = m.run(key, l, calls)
			}
		}()
	}
	c.done.Wait()
	return c.out, c.err
}

func hasHeavy[In, Out any](calls []*call[In, Out]) bool {
	return slices.ContainsFunc(calls, func(c *call[In, Out]) bool { return c.heavy })
}

// take returns the calls of a flush that is to start now, or nil if none is.
func (m *Merger[Key, In, Out]) take(l *lane[In, Out]) []*call[In, Out] {
	another := l.flushes < m.Parallel && (l.size >= m.Limit || l.heavy == 0 && hasHeavy(l.waiting))
	if len(l.waiting) == 0 || l.flushes > 0 && !another {
		return nil
	}
	count, size := 0, 0
	for count < len(l.waiting) && (count == 0 || size < m.Limit) {
		size += l.waiting[count].size
		count++
	}
	calls := l.waiting[:count]
	// A copy, so that the rest do not keep these and their payloads alive.
	l.waiting, l.size = append([]*call[In, Out](nil), l.waiting[count:]...), l.size-size
	if l.flushes++; hasHeavy(calls) {
		l.heavy++
	}
	return calls
}

// run flushes calls, and returns those of the flush that is to follow.
func (m *Merger[Key, In, Out]) run(key Key, l *lane[In, Out], calls []*call[In, Out]) (next []*call[In, Out]) {
	m.flush(key, calls)
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.flushes--; hasHeavy(calls) {
		l.heavy--
	}
	if next = m.take(l); l.flushes == 0 {
		delete(m.lanes, key)
	}
	return next
}

func (m *Merger[Key, In, Out]) flush(key Key, calls []*call[In, Out]) {
	inputs := make([]In, len(calls))
	for i, c := range calls {
		inputs[i] = c.in
	}
	outputs, err := m.Flush(key, inputs)
	// An error that nobody foresaw may be one caller's doing, and must not fail the others.
	if model.CodeOf(err) == model.Internal && len(calls) > 1 {
		for i := range calls {
			m.flush(key, calls[i:i+1])
		}
		return
	}
	for i, c := range calls {
		if c.err = err; err == nil {
			c.out = outputs[i]
		}
		c.done.Done()
	}
}
