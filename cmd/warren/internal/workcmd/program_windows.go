package workcmd

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// maxVariableBytes is under the 8,191 characters past which cmd.exe ignores a variable.
const maxVariableBytes = 8000

func systemShell() string { return cmp.Or(os.Getenv("ComSpec"), "cmd.exe") }

// shellCommand has a process group of its own, which the console's Ctrl-C misses. The line is written
// whole, since cmd.exe does not understand the quoting that os/exec would add.
func shellCommand(shell, script string) *exec.Cmd {
	cmd := exec.Command(shell) //nolint:noctx // process.wait ends the whole group
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       syscall.EscapeArg(shell) + ` /d /s /c "` + script + `"`,
		CreationFlags: windows.CREATE_NEW_PROCESS_GROUP,
	}
	return cmd
}

// group is a command with all that it has started.
type group struct{ job windows.Handle }

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	g := group{job}
	if err := cmd.Start(); err != nil {
		g.forget()
		return group{}, err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err := errors.Join(err, assignErr); err != nil {
		g.forget()
		return group{}, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return g, nil
}

// end kills the processes, since Windows has no signal that asks any program to stop.
func (g group) end() { _ = windows.TerminateJobObject(g.job, 1) }

func (g group) forget() { _ = windows.CloseHandle(g.job) }

// hasNoReader is false, since Windows tells of a closed pipe only to a write.
func hasNoReader(io.Writer) bool { return false }
