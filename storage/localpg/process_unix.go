//go:build unix

package localpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
)

const hasUnixSockets = true

// account is the user that PostgreSQL runs as. The zero value is the current user.
type account struct{ other *syscall.Credential }

// accountFor chooses who runs PostgreSQL, which refuses root, and gives them the home folder.
func accountFor(home *os.File) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	info, err := home.Stat()
	if err != nil {
		return account{}, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
	}
	chosen := account{unprivilegedUser()}
	return chosen, chosen.give(home.Name())
}

func unprivilegedUser() *syscall.Credential {
	if found, err := user.Lookup("postgres"); err == nil {
		uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
		if uidErr == nil && gidErr == nil {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		}
	}
	if runtime.GOOS == "darwin" {
		return &syscall.Credential{Uid: 1<<32 - 2, Gid: 1<<32 - 2} // nobody
	}
	return &syscall.Credential{Uid: 65534, Gid: 65534} // nobody
}

func (a account) isOtherUser() bool { return a.other != nil }

func (a account) give(path string) error {
	if !a.isOtherUser() {
		return nil
	}
	return os.Lchown(path, int(a.other.Uid), int(a.other.Gid))
}

// pathTo is the account's way into the home folder. Another user may be barred from the folders
// above it, such as /root. On Linux it enters by the descriptor that it inherits instead, which
// needs no capability and opens nothing else to it.
func (a account) pathTo(home string) string {
	if a.isOtherUser() && runtime.GOOS == "linux" {
		return "/proc/self/fd/3"
	}
	return home
}

// command runs a program in a session of its own, out of reach of the terminal's Ctrl-C.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := baseCommand(ctx, program, args...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: a.other}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	return cmd
}

// inherit passes the files on as descriptors 3 and up.
func inherit(cmd *exec.Cmd, files ...*os.File) { cmd.ExtraFiles = files }

func tryInheritedLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// watchdog reads a process id, and interrupts that process's group when its input ends.
const watchdog = `trap '' HUP; read pid && { read _; kill -s INT -- "-$pid"; }`

// startTied starts a program that is interrupted when this process ends, however it ends: the
// kernel then closes the watchdog's pipe. Unlike Linux's parent-death signal, this works on every
// Unix and is not bound to a thread. Call untie once the program has exited.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	dog := account{}.command(context.Background(), "/bin/sh", "-c", watchdog)
	leash, err := dog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := dog.Start(); err != nil {
		return nil, err
	}
	untie = func() {
		_ = dog.Process.Kill()
		_ = dog.Wait()
	}
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	if _, err := fmt.Fprintln(leash, cmd.Process.Pid); err != nil {
		untie()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return untie, nil
}

func requestShutdown(cmd *exec.Cmd, how shutdown) error {
	if how == immediateShutdown {
		return cmd.Process.Signal(syscall.SIGQUIT)
	}
	return cmd.Process.Signal(syscall.SIGINT)
}

func syncDirs(paths ...string) error {
	for _, path := range paths {
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
