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

func (e *Error) Error() string {
	if e.Next == "" {
		return e.Err.Error()
	}
	return e.Err.Error() + "; " + e.Next
}

func (e *Error) Unwrap() error { return e.Err }

// ErrorCode lets programs outside this module match on the code.
func (e *Error) ErrorCode() string { return string(e.Code) }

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
