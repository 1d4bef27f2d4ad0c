package forge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// The codes of a forge's faults, beside fault.NotFound. The first three are trouble: they
// say nothing of what was asked.
const (
	Down        fault.Code = "forge_down"         // no answer, or none that makes sense
	RateLimited fault.Code = "forge_rate_limited" // see LimitedUntil
	Denied      fault.Code = "forge_denied"       // the token is missing, wrong or short of rights
	Refused     fault.Code = "forge_refused"      // the forge's no, in its own words
	HeadMoved   fault.Code = "head_moved"         // a pull request's head is not the commit to merge
	Behind      fault.Code = "behind"             // that head lacks the tip of the base
)

type limit struct {
	host  string
	until time.Time
}

func (l limit) Error() string {
	return fmt.Sprintf("the rate limit of %s is used up until %s", l.host, l.until.Local().Format(time.TimeOnly))
}

// Limited returns the fault of a host that takes no request until a time.
func Limited(host string, until time.Time) error {
	return fault.New(RateLimited, "%w", limit{host, until}).AsTrouble()
}

// LimitedUntil returns when the rate limit behind err ends, or the zero time.
func LimitedUntil(err error) time.Time {
	l, _ := errors.AsType[limit](err)
	return l.until
}

// Cause returns the fault behind the error of a call through a Transport, without what
// the libraries have put around it. Any other error is a reply that they could not read,
// such as a proxy's page.
func Cause(err error) error {
	if cause, ok := errors.AsType[*fault.Error](err); ok {
		return cause
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New(Down, "cannot read the forge's reply: %w", err).AsTrouble()
}

// Hidden reports whether err says that the token may not see something. Forges often
// say instead that it does not exist.
func Hidden(err error) bool {
	code := fault.CodeOf(err)
	return code == Denied || code == fault.NotFound
}

// NoPull is the fault of FindPull when it finds none.
func NoPull(branch, base string) error {
	return fault.New(fault.NotFound, "there is no pull request from %s into %s", branch, base)
}

// NoIssue is the fault for a number that is no issue's.
func NoIssue(number int) error { return fault.New(fault.NotFound, "there is no issue #%d", number) }
