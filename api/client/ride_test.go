package client_test

import (
	"bytes"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

func TestAcksRideOnGetsAndOutlastTheirFailure(t *testing.T) {
	f := setUp(t, api.DeclareQueueRequest{LeaseMs: new(int64(3_600_000))})
	const count = 300
	f.fill(count)
	var carried atomic.Int32
	flaky := inTurn(unavailable, deliver)
	c := f.through("/get", client.Config{}, func(request *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(`"ack":`)) {
			return deliver(request)
		}
		carried.Add(1)
		return flaky(request)
	})
	seen := make(chan *client.Delivery, 2*count)
	worker := f.start((*client.Client).Work, c, client.WorkOptions{Prefetch: 10}, passTo(seen))
	f.awaitCounts(api.Counts{})
	f.finish(worker)
	if len(seen) != count || carried.Load() < 2 {
		t.Errorf("handled %d of %d messages, and %d gets carried acks", len(seen), count, carried.Load())
	}
}
