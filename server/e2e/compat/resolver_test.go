//go:build compat

package compat

import (
	"net"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/cluster"
	"github.com/warrenmq/warren/storage/storagetest"
)

// startDNS knows no name until up is set, as Docker's knows no container that has yet to start. Then each is 127.0.0.1.
func startDNS(t *testing.T, up *atomic.Bool, denials *atomic.Int64) (address string) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	const (
		headerSize, typeA, noSuchName = 12, 1, 3
		// loopback is a record for the name in the question, good for one second.
		loopback = "\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x01\x00\x04\x7f\x00\x00\x01"
	)
	go func() {
		for query := make([]byte, 512); ; {
			_, client, err := socket.ReadFrom(query)
			if err != nil {
				return
			}
			nameEnd := headerSize
			for query[nameEnd] != 0 {
				nameEnd += 1 + int(query[nameEnd])
			}
			answer := append([]byte{query[0], query[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:nameEnd+5]...)
			if !up.Load() {
				answer[3] |= noSuchName
				denials.Add(1)
			} else if query[nameEnd+2] == typeA {
				answer[7] = 1
				answer = append(answer, loopback...)
			}
			_, _ = socket.WriteTo(answer, client)
		}
	}()
	return socket.LocalAddr().String()
}

// After a reboot, Docker starts containers in any order.
func TestHAProxyFindsNodesThatStartAfterIt(t *testing.T) {
	t.Parallel()
	var (
		up      atomic.Bool
		denials atomic.Int64
	)
	nodes := cluster.StartNodes(t, 3, storagetest.URL(t))
	client := apitest.New(t, cluster.HAProxyByName(t, nodes, startDNS(t, &up, &denials))).Unchecked()
	apitest.Eventually(t, "HAProxy has looked for its nodes", func() bool { return denials.Load() >= int64(2*len(nodes)) })
	client.Get("/readyz").Want(503)
	up.Store(true)
	apitest.Eventually(t, "HAProxy has found a node", func() bool { return client.Get("/readyz").Status == 200 })
}
