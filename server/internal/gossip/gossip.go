// Package gossip passes hints between nodes through LISTEN and NOTIFY. Any of them may be lost.
//
// A payload is the sender's name, a verb, and for some verbs a list of ids, all separated by spaces.
// Nodes of different releases hear each other, so one ignores a verb that it does not know.
package gossip

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	wake   = "wake"
	hungry = "hungry"
	fed    = "fed"
	// A node says hello when it starts to listen or doubts that it has peers, and the others answer here.
	hello = "hello"
	here  = "here"

	// idsPerPayload keeps a payload under PostgreSQL's 8,000 bytes.
	idsPerPayload = 350
	// silenceTime is how long a node trusts that the peer it last heard is still there.
	silenceTime = 10 * time.Second
	// answerTime is how long a node waits for a "here" before it believes that it is alone.
	answerTime = 2 * time.Second
	retryTime  = 250 * time.Millisecond
)

// opposites take each other back while unsent, since verbs leave in no order.
var opposites = map[string]string{hungry: fed, fed: hungry}

// greetings carry no ids.
var greetings = []string{hello, here}

// hints holds a set of ids for each verb.
type hints map[string]map[int64]struct{}

// Transport carries payloads to every node that listens, the sender included.
type Transport interface {
	// CanListen is false if Listen can never work.
	CanListen() bool
	Notify(ctx context.Context, payloads []string) error
	// Listen calls listening once it is, then heard for each payload, until the context or the connection ends.
	Listen(ctx context.Context, listening func(), heard func(payload string)) error
}

// Listener acts on what other nodes say.
type Listener interface {
	Wake(ids []int64)
	RivalHungry(queueID int64)
	RivalFed(queueID int64)
}

// Link is one node's end. A node whose hello goes unanswered sends nothing more until it hears a peer.
type Link struct {
	transport Transport
	log       *slog.Logger
	name      string
	due       chan struct{}

	mu        sync.Mutex
	unsent    hints
	listening bool
	heardAt   time.Time
	// asking: a hello has yet to leave. askedAt is when it left. Hearing a peer clears both.
	asking  bool
	askedAt time.Time
}

// New returns a link that does nothing until it is run.
func New(transport Transport, log *slog.Logger) *Link {
	return &Link{transport: transport, log: log, name: rand.Text()[:10], due: make(chan struct{}, 1), unsent: hints{}}
}

// Wake tells other nodes to have the waiters of these queues, channels and consumers look again.
func (l *Link) Wake(ids []int64) {
	if len(ids) > 0 {
		l.say(wake, ids...)
	}
}

// Hungry tells other nodes that this one's waiters on a queue are getting nothing.
func (l *Link) Hungry(queueID int64) { l.say(hungry, queueID) }

// Fed tells other nodes that this one's waiters on a queue are hungry no more.
func (l *Link) Fed(queueID int64) { l.say(fed, queueID) }

// Hears tells whether wake-ups from other nodes arrive.
func (l *Link) Hears() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listening
}

func (l *Link) say(verb string, ids ...int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.listening, l.asking: // there is no telling yet whether it is alone
	case !l.askedAt.IsZero():
		if time.Since(l.askedAt) > answerTime {
			return
		}
	case time.Since(l.heardAt) > silenceTime:
		l.ask()
	}
	l.enqueue(verb, ids...)
}

// ask needs the mutex.
func (l *Link) ask() {
	l.asking, l.askedAt = true, time.Time{}
	l.enqueue(hello)
}

// enqueue needs the mutex.
func (l *Link) enqueue(verb string, ids ...int64) {
	if l.unsent[verb] == nil {
		l.unsent[verb] = map[int64]struct{}{}
	}
	for _, id := range ids {
		l.unsent[verb][id] = struct{}{}
		delete(l.unsent[opposites[verb]], id)
	}
	select {
	case l.due <- struct{}{}:
	default:
	}
}

// Send sends what has been said, merged, until the context ends.
func (l *Link) Send(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-l.due:
		case <-ctx.Done():
		}
		unsent := l.takeUnsent()
		if len(unsent) == 0 {
			continue
		}
		err := l.transport.Notify(context.WithoutCancel(ctx), l.payloads(unsent))
		if err != nil {
			l.log.Debug("cannot notify other nodes", "error", err)
		}
		if again := l.noteOutcome(unsent, err); again {
			pause(ctx)
		}
	}
}

func (l *Link) takeUnsent() hints {
	l.mu.Lock()
	defer l.mu.Unlock()
	unsent := l.unsent
	l.unsent = hints{}
	return unsent
}

// noteOutcome starts the wait for an answer to a hello that has left. It puts back a greeting that has not, and says
// so: a poll makes up for a lost hint, but without the greeting a peer would stay quiet for good.
func (l *Link) noteOutcome(sent hints, err error) (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		if sent[hello] != nil && l.asking {
			l.asking, l.askedAt = false, time.Now()
		}
		return false
	}
	for _, verb := range greetings {
		if sent[verb] != nil && l.listening { // otherwise it will say hello when it reconnects
			l.enqueue(verb)
			again = true
		}
	}
	return again
}

func (l *Link) payloads(unsent hints) (payloads []string) {
	for verb, ids := range unsent {
		if slices.Contains(greetings, verb) {
			payloads = append(payloads, l.name+" "+verb)
		}
		for some := range slices.Chunk(slices.Collect(maps.Keys(ids)), idsPerPayload) {
			payload := []byte(l.name + " " + verb)
			for _, id := range some {
				payload = strconv.AppendInt(append(payload, ' '), id, 10)
			}
			payloads = append(payloads, string(payload))
		}
	}
	return payloads
}

// Listen passes on what other nodes say until the context ends, reconnecting as needed.
func (l *Link) Listen(ctx context.Context, listener Listener) {
	for l.transport.CanListen() && ctx.Err() == nil {
		err := l.transport.Listen(ctx, func() { l.setListening(true) }, func(payload string) { l.hear(payload, listener) })
		if l.Hears() && ctx.Err() == nil {
			l.log.Warn("stopped hearing other nodes, and will poll until it does again", "error", err)
		}
		l.setListening(false)
		pause(ctx)
	}
}

func pause(ctx context.Context) {
	select {
	case <-time.After(retryTime):
	case <-ctx.Done():
	}
}

func (l *Link) setListening(listening bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listening = listening
	if listening {
		l.ask()
	}
}

func (l *Link) hear(payload string, listener Listener) {
	words := strings.Fields(payload)
	if len(words) < 2 || words[0] == l.name {
		return
	}
	l.mu.Lock()
	l.heardAt, l.asking, l.askedAt = time.Now(), false, time.Time{}
	l.mu.Unlock()
	var ids []int64
	for _, word := range words[2:] {
		if id, err := strconv.ParseInt(word, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	switch words[1] {
	case hello:
		l.say(here)
	case wake:
		listener.Wake(ids)
	case hungry:
		for _, id := range ids {
			listener.RivalHungry(id)
		}
	case fed:
		for _, id := range ids {
			listener.RivalFed(id)
		}
	}
}
