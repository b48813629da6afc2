//go:build fault || compat

package traffic

import (
	"context"
	"errors"
	"time"
)

// probeTimeout is long, since a probe measures how long a node takes.
const probeTimeout = 40 * time.Second

// prober goes straight to one node. Its messages enter the history like any others.
func (tr *Traffic) prober(nodeURL string) client { return client{tr, nodeURL, probeTimeout} }

// Probe publishes to every busy queue at once, then takes from one. It fails if any of them is out of service.
func (tr *Traffic) Probe(nodeURL string) error {
	c := tr.prober(nodeURL)
	var messages []message
	for _, r := range []route{
		fanout, to(source), to(sink), to(rejected), toDeadBy(expiring), toDeadBy(poisoned), to(dead), byMove(""), to(unstaged), amongTicks,
	} {
		messages = append(messages, tr.newMessage(r, 20))
	}
	if err := c.transact(nil, messages); err != nil {
		return err
	}
	deliveries, err := c.get(polled, 0, nil)
	c.ackProbed(deliveries)
	return err
}

// PublishLarge publishes one message that needs new room on the database's disk.
func (tr *Traffic) PublishLarge(nodeURL string) error {
	return tr.prober(nodeURL).publish([]message{tr.newMessage(to(sink), 512<<10)})
}

// Wake publishes on one node while a get waits on another, and returns how long the get then took.
func (tr *Traffic) Wake(waiterURL, publisherURL string) (time.Duration, error) {
	const timeToArrive = 200 * time.Millisecond
	waiter := tr.prober(waiterURL)
	published := make(chan error, 1)
	started := time.Now()
	time.AfterFunc(timeToArrive, func() {
		published <- tr.prober(publisherURL).publish([]message{tr.newMessage(to(idle), 20)})
	})
	deliveries, err := waiter.get(idle, probeTimeout.Milliseconds()/2, nil)
	took := time.Since(started) - timeToArrive
	waiter.ackProbed(deliveries)
	if err == nil && len(deliveries) == 0 {
		err = errors.New("the waiting get was not woken")
	}
	return took, errors.Join(err, <-published)
}

func (c client) ackProbed(deliveries []held) {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	c.ack(ctx, deliveries)
}
