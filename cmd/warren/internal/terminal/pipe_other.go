//go:build !linux

package terminal

import (
	"context"
	"io"
)

// AwaitRead returns at once: only on Linux can Warren tell whether a pipe has been read.
func AwaitRead(context.Context, io.Writer) error { return nil }
