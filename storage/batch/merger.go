// Package batch merges concurrent calls into one flush. A call that finds its key idle is flushed at
// once; those that arrive during a flush share the next. There are no timers.
package batch

import (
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
	// Parallel is how many flushes of a key may run at once; 0 means 1. Another starts only for a full load.
	Parallel int

	mu    sync.Mutex
	lanes map[Key]*lane[In, Out]
}

type lane[In, Out any] struct {
	waiting  []*call[In, Out]
	size     int
	flushers int
}

type call[In, Out any] struct {
	in   In
	size int
	out  Out
	err  error
	done sync.WaitGroup
}

// Do returns when a flush has taken the input and ended.
func (m *Merger[Key, In, Out]) Do(key Key, in In) (Out, error) {
	c := &call[In, Out]{in: in, size: 1}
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
	if l.flushers == 0 || l.flushers < m.Parallel && l.size >= m.Limit {
		l.flushers++
		go m.drain(key, l)
	}
	m.mu.Unlock()

	c.done.Wait()
	return c.out, c.err
}

func (m *Merger[Key, In, Out]) drain(key Key, l *lane[In, Out]) {
	for calls := m.next(key, l); calls != nil; calls = m.next(key, l) {
		m.flush(key, calls)
	}
}

// next takes the calls of the next flush, or retires the flusher if there are none.
func (m *Merger[Key, In, Out]) next(key Key, l *lane[In, Out]) []*call[In, Out] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(l.waiting) == 0 {
		if l.flushers--; l.flushers == 0 {
			delete(m.lanes, key)
		}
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
	return calls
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
