package httpapi

import (
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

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
	control, progress := http.NewResponseController(w), pace{time.Now()}
	for r.ContentLength != 0 {
		if len(body) == cap(body) {
			// One more than is expected, so that the end shows without another buffer.
			size := r.ContentLength + 1
			if r.ContentLength < 0 {
				size = min(max(2*int64(len(body)), 4<<10), limit) + 1
			}
			if !h.hold(w, copies*size) {
				discard(r, limit, len(body) > 0)
				return nil, model.ErrNoMemory
			}
			body = slices.Grow(body, int(size)-len(body))[:len(body):size]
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
		_ = control.SetReadDeadline(progress.deadline(len(body)))
	}
	return nil, nil
}

// hold raises what is held for a request to a total, if there is room.
func (h *handler) hold(w http.ResponseWriter, total int64) bool {
	t := trackOf(w)
	if total <= max(freeBytes, t.held) {
		return true
	}
	// What it has is given back first, so that a lone request is never refused on its own account.
	if t.held > 0 {
		h.bytes.Give(t.tenant, t.held)
	}
	if t.held = 0; !h.bytes.Take(t.tenant, total) {
		return false
	}
	t.held = total
	return true
}

// discard reads a refused body into nothing. Many clients see an answer only once they have sent it all.
func discard(r *http.Request, limit int64, begun bool) {
	if begun || r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, limit)
	}
}
