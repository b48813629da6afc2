package client

import (
	"errors"
	"fmt"
	"time"

	"github.com/warrenmq/warren/api"
)

// The kinds of [Error], for [errors.Is].
var (
	ErrInvalidRequest       = kind(api.ProblemCodeInvalidRequest)
	ErrUnauthenticated      = kind(api.ProblemCodeUnauthenticated)
	ErrAccessRefused        = kind(api.ProblemCodeAccessRefused)
	ErrNotFound             = kind(api.ProblemCodeNotFound)
	ErrConflict             = kind(api.ProblemCodeConflict)
	ErrLeaseLost            = kind(api.ProblemCodeLeaseLost)
	ErrChannelClosed        = kind(api.ProblemCodeChannelClosed)
	ErrTooLarge             = kind(api.ProblemCodeTooLarge)
	ErrUnroutable           = kind(api.ProblemCodeUnroutable)
	ErrIdempotencyKeyReused = kind(api.ProblemCodeIdempotencyKeyReused)
	ErrUnsupported          = kind(api.ProblemCodeUnsupported)
	ErrResourceLocked       = kind(api.ProblemCodeResourceLocked)
	ErrQueueFull            = kind(api.ProblemCodeQueueFull)
	ErrTooManyRequests      = kind(api.ProblemCodeTooManyRequests)
	// ErrUnavailable means that the call was certainly not applied: no node could be reached or could serve it.
	ErrUnavailable = kind(api.ProblemCodeUnavailable)
	// ErrOutcomeUnknown means that some try of the call may have been applied. The error may also
	// match whatever ended the later tries, such as ErrLeaseLost or the context's error.
	ErrOutcomeUnknown = kind(api.ProblemCodeOutcomeUnknown)
)

var (
	// ErrUnsubscribed ends [Client.Subscribe] when someone deletes its consumer.
	ErrUnsubscribed = errors.New("the consumer was unsubscribed")
	// ErrNotStarted is for a [Handler] to return. Its message is released, with no delivery spent and no backoff.
	ErrNotStarted = errors.New("the work was not started")
	// ErrClosed is returned by a [Publisher] after Close.
	ErrClosed = errors.New("the publisher is closed")
)

// Error is the server's refusal, or the lack of an answer. Status is 0 if there was none.
type Error struct {
	api.Problem
	// RetryAfter is how long the server asked us to wait, if it did.
	RetryAfter time.Duration

	cause error
}

func (e *Error) Error() string { return e.Detail }

// Unwrap returns the network's or the context's error, if one lies beneath.
func (e *Error) Unwrap() error { return e.cause }

// Is matches an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

func kind(code api.ProblemCode) error { return newError(code, nil, "%s", code) }

func newError(code api.ProblemCode, cause error, format string, args ...any) *Error {
	return &Error{Problem: api.Problem{Code: code, Detail: fmt.Sprintf(format, args...)}, cause: cause}
}

func invalid(format string, args ...any) error {
	return newError(api.ProblemCodeInvalidRequest, nil, format, args...)
}

// isAny reports whether err matches one of the targets.
func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
