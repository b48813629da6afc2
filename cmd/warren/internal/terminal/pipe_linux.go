package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AwaitRead returns once all that was written to a pipe has been read, or with EPIPE if its reader has left some.
// For any other output it returns at once.
func AwaitRead(ctx context.Context, out io.Writer) error {
	file, ok := out.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return err
	}
	// Nothing signals an empty pipe, so this looks often at first, for a quick reader, and then less.
	const shortest, longest = 10 * time.Microsecond, 20 * time.Millisecond
	pipe := []unix.PollFd{{Fd: int32(file.Fd())}}
	for pause := shortest; ; pause = min(2*pause, longest) {
		switch unread, err := unix.IoctlGetInt(int(pipe[0].Fd), unix.TIOCINQ); {
		case err != nil || unread == 0:
			return err
		case pipe[0].Revents&unix.POLLERR != 0:
			return unix.EPIPE
		case ctx.Err() != nil:
			return ctx.Err()
		}
		if _, err := unix.Ppoll(pipe, new(unix.NsecToTimespec(int64(pause))), nil); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
