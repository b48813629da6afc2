package remotecmd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
	"github.com/warrenmq/warren/server/text"
)

// fullBatchBytes is how much is read ahead for the next batch.
const fullBatchBytes = 1 << 20

// errMixedLines catches a comment or a heading among JSON records, which would become a message.
var errMixedLines = errors.New("some lines are JSON and some are not: remove the odd ones, or send all as text with --format text")

const splitAnArray = "To publish each of its items, pipe it through jq -c '.[]'"

// line is one message of the input, or why the input ends early.
type line struct {
	number, size int
	payload      any
	err          error
}

// scanLines yields the lines that are not blank, and stops after a faulty one.
func scanLines(input io.Reader, format payloadFormat) iter.Seq[line] {
	return func(yield func(line) bool) {
		buffered := bufio.NewReader(input)
		input = buffered
		// text.Reader waits for three bytes, which would hold up a first line of one character from a pipe.
		if first, _ := buffered.Peek(1); format != formatBytes && !text.IsValid(first) {
			input = text.Reader(buffered)
		}
		scanner := bufio.NewScanner(input)
		scanner.Buffer(nil, largestInput)
		scanner.Split(splitAnyLineEnd())
		number, wasText, wasJSON := 0, false, false
		for scanner.Scan() {
			number++
			if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
				continue
			}
			payload, err := format.parse(bytes.Clone(scanner.Bytes()))
			switch payload.(type) {
			case string:
				wasText = true
			case json.RawMessage:
				wasJSON = true
			case []byte:
				if format != formatBytes {
					err = notText(scanner.Bytes())
				}
			}
			if err == nil && wasText && wasJSON {
				err = errMixedLines
			}
			if err != nil {
				err = faultOfLine(number, scanner.Bytes(), err)
			}
			if !yield(line{number, len(scanner.Bytes()), payload, err}) || err != nil {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(line{number: number + 1, err: fmt.Errorf("cannot read line %d: %w", number+1, withoutPath(err))})
		}
	}
}

func faultOfLine(number int, content []byte, err error) error {
	bad, isSyntax := errors.AsType[*text.JSONError](err)
	switch {
	case !isSyntax:
		return fmt.Errorf("line %d: %w", number, err)
	case bad.Unfinished && bytes.HasPrefix(bytes.TrimSpace(content), []byte("[")):
		return fmt.Errorf("line %d begins a JSON array, and --lines takes one message on each line. %s", number, splitAnArray)
	case bad.Unfinished:
		bad.Cause += ", and --lines takes one whole message on each line"
	}
	return fmt.Errorf("line %d is not valid JSON at column %d: %s. To send each line as it is, use --format text", number, bad.Column, bad.Cause)
}

// splitAnyLineEnd ends lines at LF, CRLF or a lone CR, and never waits to see which.
func splitAnyLineEnd() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		if length := bytes.IndexAny(data[start:], "\r\n"); length >= 0 {
			end := start + length
			afterCR = data[end] == '\r'
			return end + 1, data[start:end], nil
		}
		if atEOF && len(data) > start {
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}

// checkLines reads a regular file through and rewinds it, so that a faulty line stops the whole.
func checkLines(ctx context.Context, input io.Reader, format payloadFormat) error {
	file, ok := input.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	for each := range scanLines(file, format) {
		if err := errors.Join(each.err, ctx.Err()); err != nil {
			return err
		}
	}
	_, err = file.Seek(start, io.SeekStart)
	return err
}

// lineCounts is the outcome of publishing lines.
type lineCounts struct {
	Published int64 `json:"published"`
	// Unrouted of those reached no queue.
	Unrouted int64 `json:"unrouted"`
}

// linePublisher sends lines in order, one batch at a time, so that it can say exactly where it stopped.
type linePublisher struct {
	*session
	exchange string
	template client.Message

	published, unrouted atomic.Int64
	lastLine            int
	lastWasArray        bool
}

func (p *linePublisher) publishFile(name string, format payloadFormat) error {
	input, done, err := p.openFile(name)
	if err != nil {
		return err
	}
	defer done()
	stop := func() {}
	if _, typed := terminal.Keyboard(input); !typed {
		stop = terminal.Progress(p.errOut, func() string { return "Published " + plural(p.published.Load(), "message") })
	}
	if err = checkLines(p.ctx, input, format); err == nil {
		err = p.publishAll(input, format)
	}
	stop()
	counts := lineCounts{p.published.Load(), p.unrouted.Load()}
	switch {
	case err != nil && counts.Published > 0:
		return fmt.Errorf("stopped after line %d, with %s confirmed: %w", p.lastLine, plural(counts.Published, "message"), err)
	case err != nil:
		return fmt.Errorf("stopped with no message confirmed: %w", err)
	case counts.Unrouted > 0:
		p.remark("Warning: %s reached no queue.", plural(counts.Unrouted, "message"))
	case counts.Published == 1 && p.lastWasArray:
		p.remark("Warning: the input is one JSON array, and so became one message. %s.", splitAnArray)
	}
	return p.report(counts, "Published %s.", plural(counts.Published, "message"))
}

// publishAll sends whatever has been read while the last batch was in flight, so a slow pipe's lines go at once.
func (p *linePublisher) publishAll(input io.Reader, format payloadFormat) error {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	// A batch's worth of lines is read ahead, whether that is many small ones or one large.
	lines, room := make(chan line, pageSize), semaphore.NewWeighted(fullBatchBytes)
	go func() {
		defer close(lines)
		for each := range scanLines(input, format) {
			if room.Acquire(ctx, each.weight()) != nil {
				return
			}
			lines <- each
		}
	}()
	for {
		var batch []line
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, open := <-lines:
			if !open {
				return ctx.Err()
			}
			batch = append(batch, first)
		}
		for range len(lines) {
			batch = append(batch, <-lines)
		}
		for _, each := range batch {
			room.Release(each.weight())
		}
		if err := p.publishBatch(batch); err != nil {
			return err
		}
	}
}

// weight has a floor, so that the room for bytes also bounds the number of lines.
func (l line) weight() int64 {
	return int64(min(max(l.size, fullBatchBytes/pageSize+1), fullBatchBytes))
}

func (p *linePublisher) publishBatch(batch []line) error {
	fault := batch[len(batch)-1].err
	if fault != nil {
		batch = batch[:len(batch)-1]
	}
	messages := make([]client.Message, len(batch))
	for i, each := range batch {
		messages[i] = p.template
		messages[i].Payload = each.payload
	}
	results, err := p.client.PublishBatch(p.ctx, p.exchange, messages)
	// A queue with a limit may have room for these lines only a few at a time.
	if half := len(batch) / 2; half > 0 && errors.Is(err, client.ErrTooLarge) && !errors.Is(err, client.ErrOutcomeUnknown) {
		if err := p.publishBatch(batch[:half]); err != nil {
			return err
		}
		return cmp.Or(p.publishBatch(batch[half:]), fault)
	}
	if err != nil {
		fate := "was not published"
		if errors.Is(err, client.ErrOutcomeUnknown) {
			fate = "may or may not have been published"
		}
		return fmt.Errorf("the batch of lines %d to %d %s: %w", batch[0].number, batch[len(batch)-1].number, fate, err)
	}
	for i, result := range results {
		record, _ := batch[i].payload.(json.RawMessage)
		p.lastLine, p.lastWasArray = batch[i].number, bytes.HasPrefix(record, []byte("["))
		p.published.Add(1)
		if result.QueueCount == 0 && !result.Duplicate {
			p.unrouted.Add(1)
		}
	}
	return fault
}
