package bench

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	// maxBatch is the most messages that Warren takes in a request.
	maxBatch = 1000
	// maxClients bounds the connections of a run, each of which takes a local port.
	maxClients = 20_000
	// maxRequestBytes bounds the memory of one producer.
	maxRequestBytes = 256 << 20
	// fillRequestBytes is how much payload a request carries while a backlog is filled.
	fillRequestBytes = 1 << 20
	// windowRequests is how many requests' worth of messages each client may have under way.
	windowRequests = 20
)

// Workload describes the traffic of a run.
type Workload struct {
	Producers int `json:"producers"`
	// Consumers is raised to one for each queue if it is less.
	Consumers int `json:"consumers"`
	// Batch is the number of messages in a publish, and the most in a get.
	Batch int `json:"batch"`
	// Size is the length of a payload in bytes.
	Size int `json:"size"`
	// Rate is messages published a second by all producers together; 0 is flat out.
	Rate int `json:"rate"`
	// Queues is the number of routes that producers take in turn; each leads to Fanout queues.
	Queues int `json:"queues"`
	Fanout int `json:"fanout"`
	// Keys is the number of ordering keys, of which each message gets one at random. Only Warren's own driver sends them.
	Keys int `json:"keys"`
	// Transient messages are confirmed without waiting for the disk.
	Transient bool `json:"transient"`
	// RequeuePercent of the messages are handed back once before they are acked.
	RequeuePercent int `json:"requeue_percent"`
	// Backlog, if set, is published before any consumer starts, and only its draining is timed.
	Backlog int `json:"backlog"`
	// Retain, if set, is how long the queues keep history. Only Warren has any.
	Retain time.Duration `json:"-"`

	// Warmup is how long producers publish before the clock starts, and Duration how long after.
	Warmup   time.Duration `json:"-"`
	Duration time.Duration `json:"-"`
}

// Batched is the workload of a few clients that send and take 100 messages a request.
func Batched() Workload {
	return Workload{
		Producers: 4, Consumers: 4, Batch: 100, Size: 256, Queues: 1, Fanout: 1,
		Warmup: time.Second, Duration: 10 * time.Second,
	}
}

// Single is the workload of many clients that send and take one message a request.
func Single() Workload {
	w := Batched()
	w.Producers, w.Consumers, w.Batch = 64, 64, 1
	return w
}

// Check says what is wrong with the workload, if anything.
func (w Workload) Check() error {
	for _, limit := range []struct {
		name               string
		value, least, most int
	}{
		{"producers", w.Producers, 1, maxClients},
		{"consumers", w.Consumers, 1, maxClients},
		{"batch", w.Batch, 1, maxBatch},
		{"size", w.Size, stampSize, maxRequestBytes},
		{"rate", w.Rate, 0, 1e9},
		{"queues", w.Queues, 1, maxClients},
		{"fanout", w.Fanout, 1, maxClients},
		{"keys", w.Keys, 0, 1e9},
		{"requeue", w.RequeuePercent, 0, 100},
		{"backlog", w.Backlog, 0, 1e9},
		{"queues × fanout", w.QueueCount(), 1, maxClients},
		{"batch × size", w.Batch * w.Size, 1, maxRequestBytes},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("%s must be from %d to %d, not %d", limit.name, limit.least, limit.most, limit.value)
		}
	}
	switch {
	case w.Duration <= 0:
		return fmt.Errorf("duration must be more than 0, not %s", w.Duration)
	case w.Warmup < 0:
		return fmt.Errorf("warmup must be 0 or more, not %s", w.Warmup)
	case w.Backlog > 0 && w.Rate > 0:
		return errors.New("a backlog is filled and drained flat out, so it cannot have a rate")
	}
	return nil
}

// QueueCount is the number of queues in the workload's topology.
func (w Workload) QueueCount() int { return w.Queues * w.Fanout }

// ConsumerCount is the number of consumers that a run starts.
func (w Workload) ConsumerCount() int { return max(w.Consumers, w.QueueCount()) }

// window is how many deliveries may be owed before producers pause. Without it, a broker that takes
// faster than it gives would be measured on a backlog that grows without end. It is wide enough never
// to leave a consumer idle.
func (w Workload) window() int64 {
	return int64(cmp.Or(w.Backlog*w.Fanout, windowRequests*w.Batch*max(w.Producers*w.Fanout, w.ConsumerCount())))
}

// fillBatch is as large as a request allows, yet leaves some of the backlog for every route.
func (w Workload) fillBatch() int {
	return max(1, min(maxBatch, fillRequestBytes/w.Size, w.Backlog/w.Queues))
}
