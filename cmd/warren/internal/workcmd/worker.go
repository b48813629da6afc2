package workcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
)

// abortPatience bounds the wait after a second signal, since a node that is away cannot take messages back.
const abortPatience = endGrace + 5*time.Second

// errAborted is why work ends at a second signal. It releases the message, since the work did not fail.
var errAborted = fmt.Errorf("ended by a second signal: %w", client.ErrNotStarted)

var errLeaseLost = errors.New("the lease was lost, so the work was ended")

// target does the work of one message. If the context ends first, its error wraps the context's cause.
type target interface {
	handle(ctx context.Context, source Source, delivery *client.Delivery) error
}

// unfit is a target's failure that lies with this worker, and that every later message would meet too.
type unfit struct{ error }

func (u unfit) Unwrap() error { return u.error }

// worker feeds a target from a queue until it is told to stop.
type worker struct {
	target      target
	concurrency int
	timeout     time.Duration
	log         *slog.Logger
}

// run holds the order of a shutdown.
func (w *worker) run(ctx context.Context, source Source) error {
	signals := takeOverSignals()
	defer signal.Stop(signals)
	taking, stopTaking := context.WithCancelCause(ctx)
	defer stopTaking(nil)
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()

	finished := make(chan error, 1)
	go func() {
		err := source.Client.Work(taking, source.Queue, func(ctx context.Context, delivery *client.Delivery) error {
			if taking.Err() != nil {
				return client.ErrNotStarted
			}
			err := w.attempt(ctx, working, source, delivery)
			if _, ok := errors.AsType[unfit](err); ok {
				stopTaking(err)
				return client.ErrNotStarted
			}
			return err
		}, client.WorkOptions{Concurrency: w.concurrency, ShutdownGrace: math.MaxInt64}) // the timeout bounds it
		if cause, ok := errors.AsType[unfit](context.Cause(taking)); ok {
			err = cmp.Or(err, cause.error)
		}
		finished <- err
	}()

	select {
	case err := <-finished:
		return err
	case <-signals:
	}
	stopTaking(nil)
	w.log.Info("warren: stopping once the running work has finished; a second signal ends it now")

	var second syscall.Signal
	select {
	case err := <-finished:
		return err
	case received := <-signals:
		second, _ = received.(syscall.Signal)
	}
	abort()
	interrupted := errors.New("interrupted before the running work had finished")
	select {
	case err := <-finished:
		interrupted = errors.Join(interrupted, err)
	case <-time.After(abortPatience):
	}
	return &exit.Error{Code: 128 + int(second), Err: interrupted}
}

// attempt ends the work when the lease is lost, the time is up or the worker is aborted.
func (w *worker) attempt(leased, working context.Context, source Source, delivery *client.Delivery) error {
	ctx, end := context.WithCancelCause(context.WithoutCancel(leased))
	defer end(nil)
	defer context.AfterFunc(leased, func() { end(errLeaseLost) })()
	defer context.AfterFunc(working, func() { end(errAborted) })()
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("timed out after %s", w.timeout))
	defer cancel()
	return w.target.handle(ctx, source, delivery)
}

// takeOverSignals replaces the handling that other commands get. There a second signal ends the
// process on the spot, which here would leave commands running and their messages leased.
func takeOverSignals() chan os.Signal {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 2)
	signal.Reset(stops...)
	signal.Notify(signals, stops...)
	return signals
}
