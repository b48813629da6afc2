package gossip

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errDown = errors.New("the connection is down")

// network stands in for PostgreSQL. It must be used inside a synctest bubble.
type network struct {
	t *testing.T

	mu      sync.Mutex
	inboxes map[*node]chan string
}

func simulate(t *testing.T, test func(*testing.T, *network)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, &network{t: t, inboxes: map[*node]chan string{}}) })
}

func (n *network) broadcast(payloads ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, inbox := range n.inboxes {
		for _, payload := range payloads {
			inbox <- payload
		}
	}
}

// faults are what is wrong with one node's connections.
type faults struct {
	neverListens, listenFails, notifyFails bool
	// notifyLag passes between a Notify's delivery and its return.
	notifyLag time.Duration
}

// node is a link with its transport and its listener. The network's mutex guards it.
type node struct {
	*Link
	network *network
	stop    func()

	faults      faults
	sent, heard []string
}

// start returns once the node has done all that it can without time passing.
func (n *network) start(f faults) *node {
	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	started := &node{network: n, faults: f, stop: func() { cancel(); running.Wait() }}
	started.Link = New(transport{started}, slog.New(slog.DiscardHandler))
	running.Go(func() { started.Send(ctx) })
	running.Go(func() { started.Listen(ctx, listener{started}) })
	n.t.Cleanup(started.stop)
	synctest.Wait()
	return started
}

// pair starts two nodes, and forgets their greetings.
func (n *network) pair() (a, b *node) {
	a, b = n.start(faults{}), n.start(faults{})
	a.take(&a.sent)
	b.take(&b.sent)
	return a, b
}

func (n *node) suffer(f faults) {
	defer synctest.Wait()
	n.network.mu.Lock()
	defer n.network.mu.Unlock()
	n.faults = f
	if inbox := n.network.inboxes[n]; inbox != nil && f.listenFails {
		close(inbox)
		delete(n.network.inboxes, n)
	}
}

func (n *node) suffers() faults {
	n.network.mu.Lock()
	defer n.network.mu.Unlock()
	return n.faults
}

// note records a line with its ids sorted, since they travel in no order.
func (n *node) note(record *[]string, verb string, ids ...string) {
	n.network.mu.Lock()
	defer n.network.mu.Unlock()
	*record = append(*record, strings.Join(append([]string{verb}, slices.Sorted(slices.Values(ids))...), " "))
}

// take empties a record, and returns its lines sorted.
func (n *node) take(record *[]string) (lines []string) {
	synctest.Wait()
	n.network.mu.Lock()
	defer n.network.mu.Unlock()
	lines, *record = *record, nil
	slices.Sort(lines)
	return lines
}

// wantSent checks what the node has sent since the last check.
func (n *node) wantSent(want ...string) {
	n.network.t.Helper()
	if got := n.take(&n.sent); !slices.Equal(got, want) {
		n.network.t.Fatalf("the node sent %q, want %q", got, want)
	}
}

// wantHeard checks what the node's listener has been told since the last check.
func (n *node) wantHeard(want ...string) {
	n.network.t.Helper()
	if got := n.take(&n.heard); !slices.Equal(got, want) {
		n.network.t.Fatalf("the node heard %q, want %q", got, want)
	}
}

type transport struct{ node *node }

func (t transport) CanListen() bool { return !t.node.suffers().neverListens }

func (t transport) Notify(_ context.Context, payloads []string) error {
	f := t.node.suffers()
	if f.notifyFails {
		return errDown
	}
	for _, payload := range payloads {
		if len(payload) >= 8000 {
			return errors.New("payload string too long")
		}
		words := strings.Fields(payload)
		t.node.note(&t.node.sent, words[1], words[2:]...)
	}
	t.node.network.broadcast(payloads...)
	time.Sleep(f.notifyLag)
	return nil
}

func (t transport) Listen(ctx context.Context, listening func(), heard func(string)) error {
	if t.node.suffers().listenFails {
		return errDown
	}
	n, inbox := t.node.network, make(chan string, 1024)
	n.mu.Lock()
	n.inboxes[t.node] = inbox
	n.mu.Unlock()
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.inboxes, t.node)
	}()
	listening()
	for {
		select {
		case payload, open := <-inbox:
			if !open {
				return errDown
			}
			heard(payload)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type listener struct{ node *node }

func (l listener) Wake(ids []int64)     { l.note(wake, ids...) }
func (l listener) RivalHungry(id int64) { l.note(hungry, id) }
func (l listener) RivalFed(id int64)    { l.note(fed, id) }

func (l listener) note(verb string, ids ...int64) {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.FormatInt(id, 10)
	}
	l.node.note(&l.node.heard, verb, words...)
}

// pass lets time go by, and all that it brings due happen.
func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
