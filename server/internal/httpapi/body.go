package httpapi

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/warrenmq/warren/server/internal/budget"
	"github.com/warrenmq/warren/storage/model"
)

const (
	// stallTimeout is how long a client may go without sending or reading anything.
	stallTimeout = 20 * time.Second
	// slowestRate, in bytes a second, is what a client must keep up after that grace.
	slowestRate = 32 << 10
	// freeBytes is what a request holds without being charged, so that acks and small publishes work when memory is short.
	freeBytes = 16 << 10
	// copies is how often a body is held at once: as read, and as decoded or sent to the database.
	copies = 2
)

// pace bounds how slowly a body may travel.
type pace struct{ started time.Time }

func (p pace) deadline(bytesSoFar int) time.Time {
	earned := p.started.Add(stallTimeout + time.Duration(bytesSoFar/slowestRate)*time.Second)
	if stalled := time.Now().Add(stallTimeout); stalled.Before(earned) {
		return stalled
	}
	return earned
}

// body reads a request's body, or answers with the problem and returns false.
func (h *handler) body(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := h.read(w, r, h.requestBytes)
	if err != nil {
		h.fail(w, r, err)
	}
	return body, err == nil
}

func (h *handler) read(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		w.Header().Set("Connection", "close")
		return model.Errorf(model.TooLarge, "The request's body may be at most %d bytes long.", limit)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	var body []byte
	control, started, t := http.NewResponseController(w), time.Now(), trackOf(w)
	// A body of unknown length is taken to be a large one, but not so large that it would need the node to itself.
	longest, claim := r.ContentLength, budget.Growing{Tenant: t.tenant, Most: copies * (r.ContentLength + 1)}
	if longest < 0 {
		longest, claim.Most = limit, min(copies*limit, h.bytes.Limit()/4)
	}
	defer func() { t.held += claim.Held }()
	for r.ContentLength != 0 {
		if len(body) == cap(body) {
			// The buffer grows with what has arrived, whatever was announced. One byte more shows the end without another.
			size := min(max(2*int64(len(body)-1), freeBytes/copies), longest) + 1
			granted := len(body) == 0 || h.bytes.Grow(&claim, copies*size)
			_ = control.SetReadDeadline(pace{started.Add(claim.Waited)}.deadline(len(body)))
			if !granted {
				h.bytes.Give(claim.Tenant, claim.Held)
				claim.Held = 0
				_, _ = io.CopyN(io.Discard, r.Body, limit) // many clients see an answer only once they have sent it all
				return nil, model.ErrNoMemory
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case int64(len(body)) > limit:
			return nil, tooLarge()
		case err == io.EOF:
			_ = control.SetReadDeadline(time.Time{}) // or it would end a long poll
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, model.Errorf(model.RequestTimeout, "The request's body arrived too slowly.")
		case err != nil:
			return nil, model.Invalid("", "The request's body broke off after %d bytes.", len(body))
		}
		_ = control.SetReadDeadline(pace{started.Add(claim.Waited)}.deadline(len(body)))
	}
	return nil, nil
}
