// Package fault is the one error type that users see. A fault says what
// happened and what to do next, and has a code for programs to match on.
package fault

import (
	"cmp"
	"errors"
	"fmt"
)

// Code classifies a fault. Codes appear in JSON output and never change.
// A package with refusals of its own declares their codes itself.
type Code string

// The codes that every package shares.
const (
	Usage       Code = "usage"       // the command line is wrong
	Invalid     Code = "invalid"     // a value or a starting state is wrong
	NotFound    Code = "not_found"   // the thing named does not exist
	Forbidden   Code = "forbidden"   // the caller may not do this
	Limit       Code = "limit"       // a cap would be exceeded
	Duplicate   Code = "duplicate"   // the name or the thing is taken
	Unavailable Code = "unavailable" // something outside is missing or in the way
	Failed      Code = "failed"      // anything else
)

// Error is a refusal or a failure.
type Error struct {
	Code Code
	Err  error    // what happened
	Next string   // what to do about it; agents run the command in it as written
	Refs []string // the cards, agents or files concerned

	retryable, trouble bool
}

// New returns a fault whose message is formatted as by fmt.Errorf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

// Hint sets what to do next.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Next = fmt.Sprintf(format, args...)
	return e
}

// About sets what the fault concerns.
func (e *Error) About(refs ...string) *Error {
	e.Refs = refs
	return e
}

// ForNow marks a refusal that passes by itself, such as that no slot is free.
func (e *Error) ForNow() *Error {
	e.retryable = true
	return e
}

// AsTrouble marks a failure of the machine, such as a full disk. It says nothing
// of what was asked, so nobody's work is turned away for it.
func (e *Error) AsTrouble() *Error {
	e.trouble = true
	return e
}

func (e *Error) Error() string {
	if e.Next == "" {
		return e.Err.Error()
	}
	return e.Err.Error() + "; " + e.Next
}

func (e *Error) Unwrap() error { return e.Err }

// ErrorCode lets programs outside this module match on the code.
func (e *Error) ErrorCode() string { return string(e.Code) }

// Sentinel returns an error that errors.Is finds in every fault with the code.
// The public packages export such errors, since other modules cannot name a Code.
func Sentinel(code Code) error { return sentinel(code) }

type sentinel Code

func (s sentinel) Error() string { return string(s) }

// Is reports whether target is the Sentinel of the fault's code.
func (e *Error) Is(target error) bool { return target == sentinel(e.Code) }

// Refused reports whether err turns down what was asked. Any other error is a
// failure of git, the disk or the like.
func Refused(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.trouble
}

// Trouble reports whether err was marked as a failure of the machine.
func Trouble(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.trouble
}

// Retryable reports whether err is a refusal that passes by itself.
func Retryable(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.retryable
}

// Found turns the NotFound of a lookup into an answer:
//
//	a, known, err := fault.Found(registry.Get(ctx, name))
func Found[T any](value T, err error) (T, bool, error) {
	if CodeOf(err) == NotFound {
		return value, false, nil
	}
	return value, err == nil, err
}

// CodeOf returns the code of the first fault in err's chain, or "".
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// RefsOf returns what the first fault in err's chain concerns.
func RefsOf(err error) []string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Refs
	}
	return nil
}

// JSON returns any error in the shape in which programs are shown it.
func JSON(err error) map[string]any {
	return map[string]any{"error": map[string]any{
		"code": cmp.Or(CodeOf(err), Failed), "message": err.Error(), "refs": append([]string{}, RefsOf(err)...),
	}}
}
