package workcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/warrenmq/warren/api/client"
)

const (
	// endGrace is how long a command has to clean up once it is told to end.
	endGrace = 2 * time.Second
	// outputPatience is how long to wait for the end of a command's output, which a process that it
	// left in the background may hold open for good.
	outputPatience = 500 * time.Millisecond
)

// program runs a shell command for each message.
type program struct {
	shell, script string
	out, errOut   io.Writer
	log           *slog.Logger
}

func newProgram(script string, out, errOut io.Writer, log *slog.Logger) (*program, error) {
	shell, err := exec.LookPath(systemShell())
	if err != nil {
		return nil, fmt.Errorf("--exec needs a shell: %w", err)
	}
	return &program{shell: shell, script: script, out: out, errOut: errOut, log: log}, nil
}

func (p *program) handle(ctx context.Context, source Source, delivery *client.Delivery) error {
	cmd := shellCommand(p.shell, p.script)
	fields := append(describe(source, delivery), failures(delivery)...)
	cmd.Env = environment(source, variables.carry(fields, delivery.MessageID, p.log))
	cmd.Stdout, cmd.WaitDelay = p.out, outputPatience

	var said tail
	running, err := start(cmd, delivery.Body(), io.MultiWriter(&said, unfailing{p.errOut}))
	if err != nil {
		return unfit{fmt.Errorf("cannot start the command: %w", err)}
	}
	switch err := running.wait(ctx); {
	case err == nil:
		return nil
	case hasNoReader(p.out): // as after "| head"
		return unfit{syscall.EPIPE}
	default:
		return withExcerpt(err, said.excerpt())
	}
}

// process is one run of the command.
type process struct {
	cmd   *exec.Cmd
	group group
	// drained is closed at the end of its standard error.
	drained chan struct{}
}

// start makes the pipes itself. Those of os/exec would be closed under a process left in the background, and kill it.
func start(cmd *exec.Cmd, input []byte, errOut io.Writer) (*process, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd.Stderr = writer
	p := &process{cmd: cmd, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		defer reader.Close()
		_, _ = io.Copy(errOut, reader)
	}()

	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if p.group, err = startGroup(cmd); err != nil {
		return nil, err
	}
	go func() {
		defer stdin.Close()
		_, _ = stdin.Write(input) // a command need not read it
	}()
	return p, nil
}

// wait returns nil if the command exits with 0 before the context ends. After that, its exit code is
// no sign that the work was done.
func (p *process) wait(ctx context.Context) (err error) {
	defer p.group.forget()
	var failure error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		failure = p.cmd.Wait()
	}()
	select {
	case <-exited:
		if !errors.Is(failure, exec.ErrWaitDelay) { // which stands for exit code 0, with the output held open
			err = failure
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
		p.group.end()
		<-exited
	}
	select {
	case <-p.drained:
	case <-time.After(outputPatience):
	}
	return err
}

// unfailing keeps a fault of the worker's log from failing the commands that write to it.
type unfailing struct{ io.Writer }

func (u unfailing) Write(p []byte) (int, error) {
	_, _ = u.Writer.Write(p)
	return len(p), nil
}
