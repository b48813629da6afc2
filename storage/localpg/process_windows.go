package localpg

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const hasUnixSockets = false

// account is always the current user on Windows, but never with an administrator's rights.
type account struct{ token windows.Token }

func accountFor(*os.File) (account, error) {
	token, err := unprivilegedToken()
	return account{token}, err
}

func (account) isOtherUser() bool         { return false }
func (account) give(string) error         { return nil }
func (account) pathTo(home string) string { return home }

// command runs a program on a hidden console of its own, out of reach of the terminal's Ctrl-C.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := baseCommand(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Token: syscall.Token(a.token), CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	return cmd
}

// No process outlives its job, so there are no survivors to wait for.
func inherit(*exec.Cmd, ...*os.File)          {}
func tryInheritedLock(*os.File) (bool, error) { return true, nil }

// Windows cannot flush a directory.
func syncDirs(...string) error { return nil }

// startTied starts a program in a job that Windows kills when this process ends, however it ends.
// Call untie once the program has exited.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	untie = func() { _ = windows.CloseHandle(job) }
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		untie()
		return nil, err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err := errors.Join(err, assignErr); err != nil {
		untie()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return untie, nil
}

// requestShutdown goes through pg_ctl, which knows how PostgreSQL emulates signals.
func requestShutdown(cmd *exec.Cmd, how shutdown) error {
	pgCtl := filepath.Join(filepath.Dir(cmd.Path), "pg_ctl")
	return account{}.command(context.Background(), pgCtl, "kill", string(how), strconv.Itoa(cmd.Process.Pid)).Run()
}
