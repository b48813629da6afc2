package client

import (
	"context"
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
}

func (p *poller) feed(ctx context.Context) error {
	err := p.persist(ctx, func() (bool, error) { return false, p.poll(ctx) })
	p.release(p.takeWaiting()...)
	return err
}

func (p *poller) close(unstarted []string) { p.release(unstarted...) }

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
	for _, delivery := range deliveries {
		p.waiting <- p.leases.hold(p.handling, delivery)
	}
	for range wanted - len(deliveries) {
		<-p.taken
	}
	if err == nil && len(deliveries) == 0 {
		// A draining node answers at once, and must not be asked in a tight loop.
		sleep(ctx, 100*time.Millisecond-time.Since(start))
	}
	return err
}

func (p *poller) get(ctx context.Context, wanted int) ([]*Delivery, error) {
	lingering, hangUp := context.WithCancel(p.lasting)
	defer hangUp()
	oldEnough := time.Now().Add(answerGrace)
	defer context.AfterFunc(ctx, func() {
		sleep(lingering, time.Until(oldEnough))
		hangUp()
	})()
	answer, err := try[getResult](lingering, p.client.getRequest(p.queue, GetOptions{MaxMessages: wanted, Wait: pollWait, Lease: p.Lease}))
	return answer.Deliveries, err
}
