// Package provider knows which model providers are down, why, and until when. That
// is on record, so a new loop goes on with the same wait.
package provider

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// ID names a provider: a runtime, and after a slash the provider that a model's own
// name begins with, as in pi/openai-codex.
type ID string

// Of returns the provider of a runtime's model.
func Of(runtime, model string) ID {
	if name, _, found := strings.Cut(model, "/"); found {
		return ID(runtime + "/" + name)
	}
	return ID(runtime)
}

// Runtime returns the runtime that reaches the provider.
func (id ID) Runtime() string {
	runtime, _, _ := strings.Cut(string(id), "/")
	return runtime
}

// Title returns the provider as a sentence names it.
func (id ID) Title() string { return strings.ToUpper(string(id[:1])) + string(id[1:]) }

// Cause is why a provider fails every turn.
type Cause string

// The causes.
const (
	Limit       Cause = "limit"
	Unreachable Cause = "outage"
	Login       Cause = "login"
	Unusable    Cause = "unusable" // its CLI cannot start
)

// NeedsPerson reports whether no wait would mend it.
func (c Cause) NeedsPerson() bool { return c == Login || c == Unusable }

// CauseOf returns the cause behind a runtime.Event's Failure, or "" if the provider is
// up and has turned down that one conversation. A failure that we do not know is waited
// out, since that loses nothing.
func CauseOf(failure string) Cause {
	switch failure {
	case runtime.FailureLimit:
		return Limit
	case runtime.FailureLogin, "billing_error", "oauth_org_not_allowed", "account_on_hold", "cloud_credential_error":
		return Login
	case runtime.FailureRejected, runtime.FailureRefusal, "max_output_tokens", "model_not_found":
		return ""
	}
	return Unreachable
}

// Failure is a turn that a provider has failed.
type Failure struct {
	Provider ID
	Cause    Cause
	Message  string // the CLI's
	At       time.Time
	ResetAt  time.Time // when the provider says that it will be back, if it does
}

// Outage is a row of failures of one provider. It lasts until a later request is
// answered.
type Outage struct {
	Failure           // the latest
	Since   time.Time // the first
	Tries   int       // how often it has been waited for without a time to go by
	Until   time.Time // when it is tried again

	// Watched says that a new login would be noticed, and end the wait. It is not stored.
	Watched bool
}

// resetMargin allows for a provider's clock that is behind ours.
const resetMargin = 3 * time.Second

// After returns the outage with one more failure. unit is the first wait.
func (o Outage) After(f Failure, unit time.Duration) Outage {
	waiting := o.Until.After(f.At)
	switch {
	case f.ResetAt.After(f.At):
		o.Tries, o.Until = 0, f.ResetAt.Add(resetMargin)
	case waiting && o.Announced() && !f.Cause.NeedsPerson(): // a straggler, which knows less
		f.Cause, f.Message, f.ResetAt = o.Cause, o.Message, o.ResetAt
	case waiting && f.Cause == o.Cause: // another agent has met the same
	case !f.ResetAt.IsZero(): // a reset that was rounded down is about to come
		o.Tries++
		o.Until = f.At.Add(Backoff(o.Tries, unit/4))
	default:
		if f.Cause != o.Cause {
			o.Tries = 0
		}
		o.Tries++
		o.Until = f.At.Add(Backoff(o.Tries, unit))
	}
	// The hours of a limit or of a refused login say nothing of how long this will last.
	if !o.ResetAt.IsZero() && f.ResetAt.IsZero() || o.Cause.NeedsPerson() && !f.Cause.NeedsPerson() {
		o.Since = f.At
	}
	o.Failure, o.Since = f, cmp.Or(o.Since, f.At)
	return o
}

// Announced reports whether Until is the provider's own word.
func (o Outage) Announced() bool { return o.ResetAt.After(o.At) }

// Length returns how long the outage will have lasted at least, once it is over.
func (o Outage) Length() time.Duration { return o.Until.Sub(o.Since) }

// Describe says in a line what is the matter, and what happens next.
func (o Outage) Describe(now time.Time) string {
	name := o.Provider.Title()
	what := name + " is failing"
	switch o.Cause {
	case Login:
		return name + "'s login is refused; work goes on once you have logged in"
	case Unusable:
		return name + " cannot be started"
	case Limit:
		what = name + "'s limit is reached"
	case Unreachable:
	}
	switch {
	case !o.Until.After(now):
		return what + "; trying again now"
	case o.Announced():
		return what + "; resumes at " + Clock(o.ResetAt, now)
	}
	return fmt.Sprintf("%s; tries again at %s", what, Clock(o.Until, now))
}

// Clock returns a time as a person reads it at now: with its day, if that is not plain.
func Clock(t, now time.Time) string {
	if t.Sub(now).Abs() < 20*time.Hour {
		return t.Local().Format("15:04")
	}
	return t.Local().Format("15:04 on Mon 2 Jan")
}

// Outages has the outage of each provider that has one.
type Outages map[ID]Outage

// Down reports whether nothing should be started, woken or reminded on a provider.
func (o Outages) Down(id ID, now time.Time) bool { return o[id].Until.After(now) }

// resumeGrace is how long the loop is given to take work up again once a wait is over.
const resumeGrace = 30 * time.Second

// JustDown reports whether a provider is down, or was until a moment ago.
func (o Outages) JustDown(id ID, now time.Time) bool { return o.Down(id, now.Add(-resumeGrace)) }

// Backoff is the wait after so many failures in a row: none, then 1, 2, 4, 8 and 15 units.
func Backoff(failures int, unit time.Duration) time.Duration {
	if failures <= 0 {
		return 0
	}
	return unit * min(1<<min(failures-1, 4), time.Duration(15))
}
