package apitest

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
)

// Event is one server-sent event. Its data is the response's body.
type Event struct {
	Name string
	*Response
}

// Stream is a subscription. It reads ahead by at most streamBuffer events, and is closed when the test ends.
type Stream struct {
	// Tag is the consumer's tag.
	Tag string
	// Events is closed when the stream ends.
	Events <-chan Event

	t     testing.TB
	close func()
}

const streamBuffer = 1024

// Consume subscribes to a queue, and ends the test if that is refused. To see a refusal, use Post.
func (c Client) Consume(queue string, body any) *Stream {
	c.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	c.t.Cleanup(cancel)
	raw, err := c.send(ctx, http.MethodPost, Queue(queue)+"/consume", body) //nolint:bodyclose // cancel closes it
	if err != nil {
		c.t.Fatal(err)
	}
	if raw.StatusCode != http.StatusOK {
		response, err := c.read(raw)
		c.t.Fatalf("%v\nwant a stream (%v)", response, err)
	}
	head := Response{t: c.t, request: raw.Request, Status: raw.StatusCode, Header: raw.Header}
	if err := conform(&head); err != nil {
		c.t.Errorf("%v\ndeparts from openapi.yaml: %v", &head, err)
	}
	events, ended := make(chan Event, streamBuffer), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(events)
		readEvents(ctx, raw.Body, head, events)
	}()
	stream := &Stream{Events: events, t: c.t, close: func() { cancel(); <-ended }}
	c.t.Cleanup(stream.Close)
	stream.Tag = stream.Next("consumer").Text("consumer_tag")
	return stream
}

func readEvents(ctx context.Context, body io.Reader, head Response, events chan<- Event) {
	lines := bufio.NewReader(body)
	var name string
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if bytes.ContainsRune(line, '\r') {
			head.t.Errorf("a carriage return ends a line of the stream early: %.200q", line)
		}
		field, value, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "": // a comment, or the end of an event
		case "event":
			name = string(value)
		case "data":
			response := head
			response.Body = value
			event := Event{Name: name, Response: &response}
			name = ""
			if err := conformEvent(event); err != nil {
				head.t.Errorf("%v\nthe event %q departs from openapi.yaml: %v", event, event.Name, err)
			}
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		default:
			head.t.Errorf("the stream has a stray line: %.200q", line)
		}
	}
}

// Next waits for the next event, which must have this name.
func (s *Stream) Next(name string) *Response {
	s.t.Helper()
	event, open := s.receive(name + " event")
	if !open {
		s.t.Fatalf("the stream ended before its next %s event", name)
	}
	if event.Name != name {
		s.t.Fatalf("%v\ngot a %s event, want %s", event, event.Name, name)
	}
	return event.Response
}

// Delivery waits for the next event, which must be a delivery.
func (s *Stream) Delivery() (delivery api.Delivery) {
	s.t.Helper()
	s.Next("delivery").Decode(&delivery)
	return delivery
}

// Cancelled waits for the server to end the stream, for this reason.
func (s *Stream) Cancelled(reason string) {
	s.t.Helper()
	s.Next("cancel").Has(JSON{"reason": reason})
	if event, open := s.receive("end"); open {
		s.t.Fatalf("%v\ngot a %s event after cancel", event, event.Name)
	}
}

// Close hangs up.
func (s *Stream) Close() { s.close() }

func (s *Stream) receive(awaited string) (event Event, open bool) {
	s.t.Helper()
	select {
	case event, open = <-s.Events:
	case <-time.After(Patience):
		s.t.Fatalf("waited %v for the stream's %s", Patience, awaited)
	}
	return event, open
}
