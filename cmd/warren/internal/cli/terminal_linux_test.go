package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/storage/storagetest"
)

// newTerminal returns the two ends of a pseudo-terminal: the person's, and the program's.
func newTerminal(t *testing.T) (person, program *os.File) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { _ = person.Close() })
	check(unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	check(err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { _ = program.Close() })
	return person, program
}

func TestPayloadsAreEscapedOnlyOnATerminal(t *testing.T) {
	s := withJobs(t, "")
	const hostile = "\x1b]0;title\a\u009b"
	s.reading(strings.Repeat(hostile+"\n", 4)).ok("publish jobs --lines")
	s.ok("get jobs").prints(hostile + "\n")

	person, program := newTerminal(t)
	s.out = program
	for _, line := range []string{"peek jobs -n 1", "get jobs", "get jobs --raw", "get jobs --json"} {
		s.ok(line)
	}
	_ = program.Close()
	shown, _ := io.ReadAll(person) // which ends in EIO
	if text := string(shown); strings.ContainsAny(text, "\x1b\a\u009b") || strings.Count(text, `\x1b]0;title\a\u009b`) != 3 ||
		!strings.Contains(text, `\u001b]0;title\u0007\u009b`) {
		t.Errorf("the terminal got %q", text)
	}
}

func TestATerminalIsAskedForThePasswordTwice(t *testing.T) {
	s := newShell(t)
	person, program := newTerminal(t)
	s.in = program
	fmt.Fprint(person, "one secret\nanother secret\nsame secret\nsame secret\n")
	s.fails(exit.Failed, "user add bob --password-stdin", "the two passwords differ")
	s.ok("user add bob --password-stdin --json").remarks("Once more").shows(`"has_password":true`)
}

func TestATerminalIsAskedBeforeMessagesAreDestroyed(t *testing.T) {
	script := newShell(t).with("--vhost shop")
	script.ok("vhost add shop")
	person, program := newTerminal(t)
	s := script
	s.in = program
	for _, c := range []struct{ line, question string }{
		{"purge jobs", `Discard 2 messages from the queue "jobs"?`},
		{"message delete jobs --state ready", `Delete 2 messages of the queue "jobs"?`},
		{"queue delete jobs", `Delete the queue "jobs" and its 2 messages?`},
		{"vhost delete shop", `Delete the vhost "shop", with 1 queue and 2 messages?`},
	} {
		fill := func() {
			script.ok("vhost add shop")
			script.ok("queue add jobs")
			script.reading("a\nb\n").ok("publish jobs --lines")
		}
		fill()
		for _, refusal := range []string{"\n", "no\n", "\x04"} {
			fmt.Fprint(person, refusal)
			s.exits(exit.Failed, c.line).remarks(c.question).remarks("nothing was changed")
		}
		fmt.Fprint(person, "Y\n")
		s.ok(c.line).remarks(c.question).shows("^(Purged 2|Deleted)")
		fill()
		s.ok(c.line + " --yes").shows("^(Purged 2|Deleted)")
		fill()
		script.ok(c.line).shows("^(Purged 2|Deleted)")
	}
}

func TestATerminalIsAskedAboutHistory(t *testing.T) {
	s := withJobs(t, "--retain 1h")
	s.ok("publish jobs a")
	s.ok("get jobs")
	person, program := newTerminal(t)
	s.in = program
	for line, question := range map[string]string{
		"message replay jobs":     `Replay 1 message of the queue "jobs"?`,
		"purge jobs --state done": `Discard 1 message from the queue "jobs"?`,
		"queue delete jobs":       "and a history of 1 done message?",
	} {
		fmt.Fprint(person, "no\n")
		s.exits(exit.Failed, line).remarks(question)
	}
	s.ok("message replay jobs --dry-run").shows("^Would replay 1 message")
	s.ok("queue list").shows("^jobs 0 .* 1$")
}

func TestARandomPasswordIsShownOnATerminal(t *testing.T) {
	t.Parallel()
	person, program := newTerminal(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan int)
	args := []string{"serve", "--listen", "127.0.0.1:0", "--database-url", storagetest.URL(t)}
	go func() {
		code := Run(ctx, "test", args, nil, program, t.Output())
		_ = program.Close()
		ended <- code
	}()
	defer func() { stop(); <-ended }()

	var url, password string
	for lines := bufio.NewScanner(person); password == "" && lines.Scan(); {
		if rest, found := strings.CutPrefix(lines.Text(), "Warren is listening on "); found {
			url = rest
		}
		_, password, _ = strings.Cut(lines.Text(), "only this once: ")
	}
	shell{t: t, global: []string{"--url", url, "--user", "admin", "--password", password}}.ok("whoami").shows("administrator")
}

// The reader is "head -n 2", but slower than a lease.
func TestOnlyWhatAPipesReaderHasReadIsAcked(t *testing.T) {
	for _, line := range []string{"consume jobs", "consume jobs --count 5", "get jobs --all"} {
		t.Run(line, func(t *testing.T) {
			s := withJobs(t, "--max-deliveries 1 --lease 2s")
			s.reading("1\n2\n3\n4\n5\n").ok("publish jobs --lines")
			reader, writer, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			ended := make(chan int)
			go func() { ended <- Run(t.Context(), "test", append(split(line), s.global...), nil, writer, t.Output()) }()

			buffer := make([]byte, 4096)
			for i, want := range []string{"1\n", "2\n"} {
				if n, err := reader.Read(buffer); string(buffer[:n]) != want {
					t.Fatalf("the pipe held %q (%v), want only %q", buffer[:n], err, want)
				}
				s.await("queue show jobs --json", fmt.Sprintf(`"unacked":%d`, 4-i))
			}
			leases := s.ok("peek jobs --state unacked --json").out
			for began := time.Now(); s.ok("peek jobs --state unacked --json").out == leases; time.Sleep(50 * time.Millisecond) {
				if time.Since(began) > time.Minute {
					t.Fatal("the leases of the unread messages were not extended")
				}
			}
			_ = reader.Close()
			if code := <-ended; code != 141 {
				t.Errorf("it exited with %d, want that of a closed pipe", code)
			}
			s.ok("get jobs --all").prints("3\n4\n5\n")
		})
	}
}
