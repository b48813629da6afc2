package client

import (
	"context"
	"errors"
	"sync"
	"time"
)

// answerGrace is how old a get must be before a stopping worker hangs up on it. A younger one may
// well have an answer on its way, and losing that would leave its messages leased to nobody.
const answerGrace = time.Second

// Work long-polls the queue and runs the handler on each message, until the context ends. It then
// releases the messages that it has not started, waits for running handlers, and returns nil.
//
// It outlasts any outage. It returns an error only for what no retry can mend, such as ErrNotFound
// or ErrAccessRefused.
func (c *Client) Work(ctx context.Context, queue string, handler Handler, options WorkOptions) error {
	if options.Exclusive {
		return invalid("only Subscribe can be exclusive")
	}
	return c.work(ctx, queue, handler, options, func(w *worker) source {
		p := &poller{worker: w, taken: make(chan struct{}, w.Prefetch)}
		w.vacated = func() { <-p.taken }
		return p
	})
}

// poller feeds a worker by long polls.
type poller struct {
	*worker
	// taken has an entry for each job that is running, waiting or asked for.
	taken chan struct{}
	// finished are the tags for the next get to ack.
	finished []string
	acking   sync.WaitGroup
}

func (p *poller) feed(ctx context.Context) error {
	err := p.persist(ctx, func() (bool, error) { return false, p.poll(ctx) })
	p.ackApart()
	p.release(p.takeWaiting()...)
	return err
}

func (p *poller) close(unstarted []string) {
	p.acking.Wait()
	p.release(unstarted...)
}

func (p *poller) poll(ctx context.Context) error {
	select {
	case p.taken <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	wanted := 1
	for ; wanted < maxPerRequest && len(p.taken) < cap(p.taken); wanted++ {
		p.taken <- struct{}{}
	}
	start := time.Now()
	deliveries, err := p.get(ctx, wanted)
	p.dispatch(deliveries)
	for range wanted - len(deliveries) {
		<-p.taken
	}
	if err == nil && len(deliveries) == 0 {
		// A draining node answers at once, and must not be asked in a tight loop.
		sleep(ctx, 100*time.Millisecond-time.Since(start))
	}
	return err
}

// dispatch hands deliveries to the handlers. If some must wait their turn, the next get is in no hurry,
// so it waits a moment for their acks.
func (p *poller) dispatch(deliveries []*Delivery) {
	var next *ride
	if len(deliveries) > p.Concurrency {
		next = newRide(len(deliveries))
	}
	for _, delivery := range deliveries {
		j := p.leases.hold(p.handling, delivery)
		j.ride = next
		p.waiting <- j
	}
	if next != nil {
		p.finished = next.leave()
		p.leases.drop(nil, p.finished...)
	}
}

// ackApart sends the acks that no get is known to have applied. One may have, so a lost lease is no news.
func (p *poller) ackApart() {
	tags := p.finished
	p.finished = nil
	p.acking.Go(func() {
		if err := p.client.Ack(p.lasting, p.queue, tags...); err != nil && !errors.Is(err, ErrLeaseLost) {
			p.warn(ackFailed, err)
		}
	})
}

func (p *poller) get(ctx context.Context, wanted int) ([]*Delivery, error) {
	lingering, hangUp := context.WithCancel(p.lasting)
	defer hangUp()
	oldEnough := time.Now().Add(answerGrace)
	defer context.AfterFunc(ctx, func() {
		sleep(lingering, time.Until(oldEnough))
		hangUp()
	})()
	options := GetOptions{MaxMessages: wanted, Wait: pollWait, Lease: p.Lease}
	answer, err := try[getResult](lingering, p.client.getRequest(p.queue, options, p.finished...))
	if err != nil {
		p.ackApart()
	} else if len(answer.Lost) > 0 {
		p.warn(ackFailed, ErrLeaseLost)
	}
	p.finished = nil
	return answer.Deliveries, err
}
