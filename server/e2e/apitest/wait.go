package apitest

import (
	"context"
	"sync"
	"testing"
	"time"
)

// Patience bounds a wait for something that must happen. Only a failing test waits this long.
const Patience = 20 * time.Second

// Eventually waits until the condition holds, and ends the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Within(t, Patience, what, condition)
}

// Within is Eventually for something that by design takes much of Patience.
func Within(t testing.TB, limit time.Duration, what string, condition func() bool) {
	t.Helper()
	if !poll(limit, condition) {
		t.Fatalf("waited %v until %s", limit, what)
	}
}

// Await repeats a GET until the body Matches the pattern.
func (c Client) Await(path string, pattern any) (last *Response) {
	c.t.Helper()
	poll(Patience, func() bool {
		last = c.Get(path)
		return last.Matches(pattern)
	})
	return last.Has(pattern)
}

func poll(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Together runs n copies of work at once, and ends the test if one of them failed it.
func Together(t testing.TB, n int, work func(i int)) {
	t.Helper()
	var group sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		group.Go(func() {
			<-start
			work(i)
		})
	}
	close(start)
	group.Wait()
	if t.Failed() {
		t.FailNow()
	}
}

// Pending is a request that runs beside the test. It is abandoned when the test ends.
type Pending struct {
	t        testing.TB
	cancel   context.CancelFunc
	done     chan struct{}
	response *Response
	err      error
}

// Begin starts a POST, such as a long poll, without waiting for its answer.
func (c Client) Begin(path string, body any) *Pending {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pending{t: c.t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.response, p.err = c.Try(ctx, "POST", path, body)
	}()
	c.t.Cleanup(p.HangUp)
	return p
}

// Answered tells whether the request has ended.
func (p *Pending) Answered() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Answer waits for the response.
func (p *Pending) Answer() *Response {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("waited %v for an answer", Patience)
	}
	if p.err != nil {
		p.t.Fatal(p.err)
	}
	return p.response
}

// HangUp closes the request's connection.
func (p *Pending) HangUp() {
	p.cancel()
	<-p.done
}
