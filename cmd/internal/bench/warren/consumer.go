package warren

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/warrenmq/warren/cmd/internal/bench"
)

const (
	// waitMs is the longest wait that a get may ask for.
	waitMs     = 45_000
	getTries   = 10
	retryPause = time.Second
)

// Without the opening quote, which is everywhere in JSON, a search stops at fewer false starts.
var (
	tagField     = []byte(`delivery_tag":"`)
	payloadField = []byte(`payload":"`)
)

type consumer struct {
	link
	getPath, rejectPath string
	get, reject         tagRequest
}

// Consumer implements bench.Topology.
func (t *Topology) Consumer(_ context.Context, queue int) (bench.Consumer, error) {
	return &consumer{
		link:       t.nextLink(),
		getPath:    t.QueuePath(queue) + "/get",
		rejectPath: t.QueuePath(queue) + "/reject",
		get:        newTagRequest(fmt.Sprintf(`{"max_messages":%d,"wait_ms":%d,"ack":[`, t.workload.Batch, waitMs)),
		reject:     newTagRequest(`{"delivery_tags":[`),
	}, nil
}

// Consume long-polls, and sends the acks for each answer with the next get.
func (c *consumer) Consume(ctx context.Context, handle bench.Handler) error {
	for {
		answer, err := c.poll(ctx, c.get.take())
		if err != nil {
			return err
		}
		if err := c.sort(answer, handle); err != nil {
			return err
		}
		if c.reject.hasTags() {
			if _, err := c.post(ctx, c.rejectPath, c.reject.take()); err != nil {
				return err
			}
		}
	}
}

// poll repeats a get that the server was too busy for, as when thousands of consumers start at once.
func (c *consumer) poll(ctx context.Context, body []byte) ([]byte, error) {
	for try := 1; ; try++ {
		answer, err := c.post(ctx, c.getPath, body)
		if refused, _ := errors.AsType[refusal](err); refused.status != http.StatusServiceUnavailable || try == getTries {
			return answer, err
		}
		if err := bench.Pause(ctx, retryPause/2+rand.N(retryPause)); err != nil {
			return nil, err
		}
	}
}

// sort pairs the nth tag of an answer with its nth payload. Searching for the two fields is sound, since these messages
// have no headers. With the bodies that this package writes by hand, it takes about a quarter of the Go client's CPU: see the "client" scenario.
func (c *consumer) sort(answer []byte, handle bench.Handler) error {
	tags, payloads := answer, answer
	for {
		var tag, payload []byte
		if tag, tags = nextString(tags, tagField); tag == nil {
			return nil
		}
		if payload, payloads = nextString(payloads, payloadField); payload == nil {
			return errors.New("a delivery has no text payload, so this run did not publish it")
		}
		if handle(payload) {
			c.get.add(tag)
		} else {
			c.reject.add(tag)
		}
	}
}

// nextString returns the first value of a field, or nil, and the text after it.
func nextString(text, field []byte) (value, rest []byte) {
	_, rest, _ = bytes.Cut(text, field)
	value, rest, _ = bytes.Cut(rest, []byte{'"'})
	return value, rest
}

// tagRequest builds a body that ends in a list of delivery tags.
type tagRequest struct {
	body []byte
	// opening is the length of what comes before the tags.
	opening int
}

func newTagRequest(opening string) tagRequest { return tagRequest{[]byte(opening), len(opening)} }

func (r *tagRequest) hasTags() bool { return len(r.body) > r.opening }

func (r *tagRequest) add(tag []byte) {
	if r.hasTags() {
		r.body = append(r.body, ',')
	}
	r.body = append(append(append(r.body, '"'), tag...), '"')
}

// take returns the body, which is good until the next add, and empties the list.
func (r *tagRequest) take() []byte {
	r.body = append(r.body, "]}"...)
	whole := r.body
	r.body = r.body[:r.opening]
	return whole
}
