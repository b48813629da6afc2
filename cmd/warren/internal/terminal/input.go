package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/warrenmq/warren/server/text"
)

// Interruptible returns when the context ends even if read does not, as a read of standard input cannot be cancelled.
func Interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var (
		data []byte
		err  error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = read()
	}()
	select {
	case <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Keyboard returns the descriptor of input that a person types.
func Keyboard(in io.Reader) (fd int, ok bool) {
	file, ok := in.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// NewPassword asks twice, without echo, on a terminal. Any other input must be the password on one line.
func NewPassword(ctx context.Context, in io.Reader, prompts io.Writer) (string, error) {
	const longest = 64 << 10
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(text.Reader(in), longest)) }
	if fd, ok := Keyboard(in); ok {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, state) }() // an interrupt would leave the echo off
		read = func() ([]byte, error) { return askTwice(fd, prompts) }
	}
	data, err := Interruptible(ctx, read)
	password := strings.TrimRight(string(data), "\r\n")
	switch {
	case err != nil:
		return "", err
	case password == "":
		return "", errors.New("the password is empty")
	case !text.IsValid(data):
		return "", errors.New("the password is not UTF-8 text, so save it as UTF-8")
	case strings.ContainsAny(password, "\r\n"):
		return "", errors.New("standard input has several lines, and should hold only the password")
	}
	return password, nil
}

func askTwice(fd int, prompts io.Writer) ([]byte, error) {
	var answers [2][]byte
	for i, prompt := range []string{"New password: ", "Once more: "} {
		fmt.Fprint(prompts, prompt)
		answer, err := term.ReadPassword(fd)
		fmt.Fprintln(prompts)
		if err != nil {
			return nil, err
		}
		answers[i] = answer
	}
	if string(answers[0]) != string(answers[1]) {
		return nil, errors.New("the two passwords differ")
	}
	return answers[0], nil
}

// Confirm asks a person a question. Any answer but yes is a no.
func Confirm(ctx context.Context, keyboard io.Reader, prompts io.Writer, question string) (bool, error) {
	fmt.Fprint(prompts, Line(question), " [y/N] ")
	// A terminal gives one line to each read, so the buffer takes nothing that is typed after the answer.
	typed, err := Interruptible(ctx, func() ([]byte, error) { return bufio.NewReader(keyboard).ReadBytes('\n') })
	if err != nil {
		fmt.Fprintln(prompts)
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	answer := strings.ToLower(strings.TrimSpace(string(typed)))
	return answer == "y" || answer == "yes", err
}
