// Package model holds the broker's nouns, limits and coded errors.
package model

import (
	"errors"
	"fmt"
)

// Code says what kind of failure an Error is. Clients see it, so the values never change.
type Code string

// The codes, as openapi.yaml describes them.
const (
	InvalidRequest   Code = "invalid_request"
	Unauthenticated  Code = "unauthenticated"
	AccessRefused    Code = "access_refused"
	NotFound         Code = "not_found"
	MethodNotAllowed Code = "method_not_allowed"
	RequestTimeout   Code = "request_timeout"
	Conflict         Code = "conflict"
	LeaseLost        Code = "lease_lost"
	ChannelClosed    Code = "channel_closed"
	TooLarge         Code = "too_large"
	Unroutable       Code = "unroutable"
	KeyReused        Code = "idempotency_key_reused"
	Unsupported      Code = "unsupported"
	ResourceLocked   Code = "resource_locked"
	QueueFull        Code = "queue_full"
	TooManyRequests  Code = "too_many_requests"
	Internal         Code = "internal"
	Unavailable      Code = "unavailable"
	OutcomeUnknown   Code = "outcome_unknown"
)

// Error is a failure that a client may be told about.
type Error struct {
	Code Code
	// Detail says what happened and what to do.
	Detail string
	// Field points at the part of the request that is wrong.
	Field string
	// Queue names the queue that had no room.
	Queue string
	// WouldDiscard is how many messages a refused change to a queue would have discarded, and WouldErase how many of those are done.
	WouldDiscard, WouldErase int64
	// DeliveryTags are those that hold no lease.
	DeliveryTags []string
	// Unsupported lists what a definitions file asks for in vain.
	Unsupported []string
	// Cause is for the log only.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Detail + " (" + e.Cause.Error() + ")"
	}
	return e.Detail
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf makes an Error whose detail is formatted.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses one field of a request.
func Invalid(field, format string, args ...any) *Error {
	return &Error{Code: InvalidRequest, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// Missing reports that a named thing, such as a queue, does not exist.
func Missing(kind, name string) *Error {
	advice := "Declare it first."
	switch {
	case kind == "vhost" && name == "/":
		advice = `The default vhost is named "default".`
	case kind == "exchange" && name == "default":
		advice = `The default exchange is named "amq.default".`
	}
	return Errorf(NotFound, "There is no %s %q. %s", kind, name, advice)
}

// ErrChannelClosed answers any use of a channel that is not open.
var ErrChannelClosed = Errorf(ChannelClosed, "The channel is closed, has timed out or is unknown. Open a new one.")

// ErrBadCursor answers a cursor that no page gave.
var ErrBadCursor = Invalid("cursor", "cursor is not a next_cursor of this list.")

// ErrNoMemory answers a request that a node has no room to hold.
var ErrNoMemory = Errorf(TooManyRequests, "This node holds as many bytes as it allows. Try again.")

// ErrTooManyCopies answers a request that is past MaxCopies.
var ErrTooManyCopies = Errorf(TooLarge,
	"The request would make more than %d copies, counting each message once for each queue, or each CC or BCC key. Split it into smaller ones.", MaxCopies)

// Interrupted reports that work done in several transactions failed after the first. It passes on any other error.
func Interrupted(err error) error {
	if CodeOf(err) != Unavailable {
		return err
	}
	return &Error{Code: OutcomeUnknown, Cause: err, Detail: "The database went away part of the way through. Repeat the request."}
}

// LeasesLost reports tags that hold no lease.
func LeasesLost(tags []string) *Error {
	return &Error{
		Code: LeaseLost, DeliveryTags: tags,
		Detail: "The tags in delivery_tags hold no lease: each was settled already, has lapsed, or is not from this queue.",
	}
}

// CodeOf returns the code of an Error, Internal for any other error, and "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Internal
}

// Within places an error's field inside a part of the request, such as "messages[3]".
func Within(part string, err error) error {
	coded, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	placed := *coded
	placed.Field = part
	if coded.Field != "" {
		placed.Field += "." + coded.Field
	}
	placed.Detail = "In " + part + ": " + coded.Detail
	return &placed
}
