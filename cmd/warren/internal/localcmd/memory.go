package localcmd

import (
	"os"
	"runtime/debug"

	"github.com/warrenmq/warren/server"
)

const (
	ballastBytes = 32 << 20
	baseMemory   = 64 << 20
	// memoryPerWaiter is an allowance, on the view that not every limit is reached at once.
	memoryPerWaiter = 8 << 10
	// memoryPerConnection is what an idle one of AMQP takes.
	memoryPerConnection = 20 << 10
)

// ballast is never touched, and so takes no memory. Go counts it as live, and lets as much garbage gather.
// A busy node's own heap is a few MiB, so it would otherwise collect dozens of times a second.
// Under "warren bench" it saves 30% of the node's CPU, with either preset.
var ballast []byte //nolint:unused // it only has to exist

// memoryLimit leaves room for as much garbage as there are buffers. It is soft: past it, Go only collects harder.
func memoryLimit(config server.Config) int64 {
	limit := baseMemory + 2*config.MaxBufferedBytes + memoryPerWaiter*int64(config.MaxWaiters+config.MaxStreams)
	if config.AMQPListen+config.AMQPSListen != "" {
		limit += memoryPerConnection * int64(config.MaxConnections)
	}
	return limit
}

// tuneMemory sets what the operator has not set with Go's own variables.
func tuneMemory(config server.Config) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit(config))
	}
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, min(ballastBytes, debug.SetMemoryLimit(-1)/4)) // it counts towards the limit
	}
}
