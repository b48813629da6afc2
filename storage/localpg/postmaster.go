package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// shutdown is one of PostgreSQL's ways to stop, named by its signal.
type shutdown string

const (
	fastShutdown      shutdown = "INT"
	immediateShutdown shutdown = "QUIT"

	// shutdownPatience is how long a shutdown may take before a harsher one follows.
	shutdownPatience = time.Minute
	// startPatience allows for a long crash recovery.
	startPatience = time.Hour
)

// postmaster is one run of PostgreSQL's main process.
type postmaster struct {
	cmd *exec.Cmd
	// wanted is true from when it is ready until it is told to stop.
	wanted atomic.Bool
	exited chan struct{}
	// exitErr may be read once exited is closed.
	exitErr error
}

// launch starts PostgreSQL and waits until it is ready. The claim is released when it exits.
func (s *Server) launch(ctx context.Context, held *claim) (*postmaster, error) {
	cmd := held.command(context.WithoutCancel(ctx), s.program("postgres"), s.arguments(held, runtime.GOOS)...)
	untie, err := startLogged(cmd, s.folder.logFile())
	if err != nil {
		held.release()
		return nil, fmt.Errorf("cannot start PostgreSQL: %w", err)
	}
	pid := strconv.Itoa(cmd.Process.Pid)
	err = held.recordPostmaster(pid)

	p := &postmaster{cmd: cmd, exited: make(chan struct{})}
	go func() {
		if err := cmd.Wait(); err != nil {
			p.exitErr = s.folder.explainExit(err)
		}
		untie()
		held.release()
		close(p.exited)
		if p.wanted.Load() {
			select {
			case s.died <- fmt.Errorf("PostgreSQL stopped unexpectedly (%s): see %s", cmd.ProcessState, s.folder.logFile()):
			default:
			}
		}
	}()

	if err == nil {
		err = p.awaitReady(ctx, s.folder, pid)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start PostgreSQL: %w", err), p.halt(immediateShutdown))
	}
	return p, nil
}

// flushingMethods are for the systems where PostgreSQL's own choice leaves a commit in the drive's cache, for a power cut to lose.
var flushingMethods = map[string]string{"darwin": "fsync_writethrough", "windows": "fsync"}

func (s *Server) arguments(held *claim, system string) []string {
	settings := map[string]string{
		"port":             strconv.Itoa(cmp.Or(s.options.Port, socketPort)),
		"listen_addresses": "",
	}
	if s.options.Port != 0 {
		settings["listen_addresses"] = loopback
	}
	if hasUnixSockets {
		// Relative to the data directory, so that it is short whatever the folder's path.
		settings["unix_socket_directories"] = ".."
		settings["unix_socket_permissions"] = "0700"
	}
	if method, needed := flushingMethods[system]; needed {
		settings["wal_sync_method"] = method
	}
	maps.Copy(settings, s.options.Settings)
	args := []string{"-D", held.pathFor(dataName)}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	return args
}

func startLogged(cmd *exec.Cmd, logFile string) (untie func(), err error) {
	_ = os.Rename(logFile, logFile+".old") // there is none on the first run
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	return startTied(cmd)
}

// awaitReady watches the pid file, as pg_ctl does: unlike a trial connection, it cannot be answered
// by some other server.
func (p *postmaster) awaitReady(ctx context.Context, f folder, pid string) error {
	ready, err := poll(ctx, startPatience, func() (bool, error) {
		ready := f.readPidFile() == pidRecord{pid: pid, status: "ready"}
		p.wanted.Store(ready)
		if !p.running() {
			return false, cmp.Or(p.exitErr, errors.New("it was shut down"))
		}
		return ready, nil
	})
	if err == nil && !ready {
		return fmt.Errorf("it is not ready after %s: see %s", startPatience, f.logFile())
	}
	return err
}

func (p *postmaster) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *postmaster) halt(how shutdown) error {
	p.wanted.Store(false)
	if !p.running() {
		return nil
	}
	if err := requestShutdown(p.cmd, how); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("cannot stop PostgreSQL: %w", err)
	}
	select {
	case <-p.exited:
		if how == fastShutdown && p.exitErr != nil {
			return fmt.Errorf("PostgreSQL did not stop cleanly: %w", p.exitErr)
		}
		return nil
	case <-time.After(shutdownPatience):
		_ = p.cmd.Process.Kill() // its children notice, and quit
		<-p.exited
		return fmt.Errorf("PostgreSQL did not stop within %s and was killed; it will recover at the next start", shutdownPatience)
	}
}

func (f folder) explainExit(exit error) error {
	const tailBytes = 8 << 10
	log, err := os.Open(f.logFile())
	if err != nil {
		return exit
	}
	defer func() { _ = log.Close() }()
	tail := make([]byte, tailBytes)
	n := 0
	if info, err := log.Stat(); err == nil {
		n, _ = log.ReadAt(tail, max(0, info.Size()-tailBytes))
	}
	return fmt.Errorf("%w (see %s)", explain(string(tail[:n]), exit), f.logFile())
}

var fatalLine = regexp.MustCompile(`(?:FATAL|PANIC|error): +(.+)`)

// explain picks the cause of a program's failure from what it printed.
func explain(output string, exit error) error {
	if match := fatalLine.FindStringSubmatch(output); match != nil {
		return errors.New(strings.TrimSpace(match[1]))
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(output), "\n"); first != "" && !strings.Contains(first, "LOG:") {
		return errors.New(first)
	}
	return exit
}

// baseCommand runs a program without the PG variables, which are meant for some other database.
func baseCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}
