package engine

import (
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// lane says which jobs may share a step. Those that need not wait for the disk are kept from those that
// must, and small ones from huge ones.
type lane struct {
	vhost          model.VhostRef
	flushes, bulky bool
	// beside is for many acks, or a second claim on a backlog, which are worth a commit of their own on another core.
	beside bool
	// Jobs leave their own lane only when a step has waited in vain for a lock. In the lane that tries, a step waits for
	// no queue, and leaves out the jobs whose queues are busy. Those then wait apart, in a lane named after the queue.
	tries bool
	apart string
}

var errBusy = errors.New("another transaction holds a lock that is needed")

// submit takes a job through the lanes until a step has decided it, so that a busy queue holds up only its own jobs.
func (e *Engine) submit(l lane, j *job) (rules.Outcome, error) {
	for giveUpAt := (time.Time{}); ; {
		r, err := e.steps.Do(l, j)
		switch timedOut := errors.Is(err, errBusy) || pg.SQLState(err) == pgerrcode.LockNotAvailable; {
		case timedOut && l.tries: // on a message's row, and nothing tells whose it was
			l.tries, l.apart = false, j.subject()
		case timedOut:
			l.tries, l.apart = true, ""
		case err != nil:
			return rules.Outcome{}, err
		case r.busy == 0:
			return r.Outcome, nil
		case l.tries:
			l.tries, l.apart = false, strconv.FormatInt(r.busy, 10)
		}
		if giveUpAt.IsZero() { // the time in line for a first step does not count
			giveUpAt = time.Now().Add(pg.LockWait - l.lockWait())
		} else if time.Now().After(giveUpAt) {
			return rules.Outcome{}, pg.Unavailable(errBusy)
		}
	}
}

// subject names one of the job's queues.
func (j *job) subject() string {
	switch {
	case len(j.needs.Queues) > 0:
		return strconv.FormatInt(j.needs.Queues[0], 10)
	case len(j.needs.Visits) > 0:
		return strconv.FormatInt(j.needs.Visits[0], 10)
	case len(j.needs.Names) > 0:
		return j.needs.Names[0]
	}
	return "."
}

// lockWait is short, since the whole step waits, and holds its other locks meanwhile.
func (l lane) lockWait() time.Duration {
	switch {
	case l.bulky:
		return pg.LockWait / 2 // its bodies would have to be sent again
	case l.apart != "":
		return 250 * time.Millisecond
	}
	return 100 * time.Millisecond
}

func (l lane) waitsLong() bool { return l.bulky || l.apart != "" }
