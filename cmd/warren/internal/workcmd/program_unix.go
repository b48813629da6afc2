//go:build unix

package workcmd

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxVariableBytes is under the 128 KiB at which Linux refuses to start a program.
const maxVariableBytes = 100 << 10

func systemShell() string { return "/bin/sh" }

// shellCommand has a session of its own. The terminal's Ctrl-C then misses it, and a prompt for a
// password fails at once where it would otherwise hang.
func shellCommand(shell, script string) *exec.Cmd {
	cmd := exec.Command(shell, "-c", "--", script) //nolint:noctx // process.wait ends the whole group
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// group is a command with all that it has started.
type group struct{ leader int }

func startGroup(cmd *exec.Cmd) (group, error) {
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

// end asks the processes to stop, and kills those that are left after the grace.
func (g group) end() {
	_ = syscall.Kill(-g.leader, syscall.SIGTERM)
	for deadline := time.Now().Add(endGrace); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if syscall.Kill(-g.leader, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(-g.leader, syscall.SIGKILL)
}

func (group) forget() {}

// hasNoReader reports whether output goes to a pipe that has been closed.
func hasNoReader(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	state := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(state, 0)
	return err == nil && state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
