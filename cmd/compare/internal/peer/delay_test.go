package peer

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestRelayDelaysAllAnswersByOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTrip, requests = 2 * time.Millisecond, 100
		node, near := net.Pipe()
		far, database := net.Pipe()
		defer node.Close()
		go relay(near, far, roundTrip)
		go func() { _, _ = io.Copy(database, database) }()

		start := time.Now()
		for i := range requests {
			must(node.Write([]byte{byte(i)}))
		}
		answers := make([]byte, requests)
		must(io.ReadFull(node, answers))
		if took := time.Since(start); took != roundTrip || answers[requests-1] != requests-1 {
			t.Errorf("got %v after %s", answers, took)
		}
	})
}
