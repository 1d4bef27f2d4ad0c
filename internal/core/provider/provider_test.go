package provider

import (
	"testing"
	"time"
)

var midnight = time.Date(2030, 1, 7, 0, 0, 0, 0, time.Local)

func TestHowLongAProviderIsLeftAlone(t *testing.T) {
	var o Outage
	for _, step := range []struct {
		at, reset time.Duration
		cause     Cause
		want      string
	}{
		{0, 0, Unreachable, "Claude is failing; tries again at 00:01"},
		{30 * time.Second, 0, Unreachable, "Claude is failing; tries again at 00:01"},
		{time.Minute, 0, Unreachable, "Claude is failing; tries again at 00:03"},
		{3 * time.Minute, 0, Unreachable, "Claude is failing; tries again at 00:07"},
		{7 * time.Minute, 0, Unreachable, "Claude is failing; tries again at 00:15"},
		{15 * time.Minute, 0, Unreachable, "Claude is failing; tries again at 00:30"},
		{30 * time.Minute, 0, Unreachable, "Claude is failing; tries again at 00:45"},
		{31 * time.Minute, 70 * time.Minute, Limit, "Claude's limit is reached; resumes at 01:10"},
		{32 * time.Minute, 0, Unreachable, "Claude's limit is reached; resumes at 01:10"},
		{71 * time.Minute, 71 * time.Minute, Limit, "Claude's limit is reached; tries again at 01:11"},
		{72 * time.Minute, 50 * time.Hour, Limit, "Claude's limit is reached; resumes at 02:00 on Wed 9 Jan"},
		{73 * time.Minute, 0, Login, "Claude's login is refused; work goes on once you have logged in"},
	} {
		f := Failure{Provider: "claude", Cause: step.cause, At: midnight.Add(step.at)}
		if step.reset > 0 {
			f.ResetAt = midnight.Add(step.reset)
		}
		o = o.After(f, time.Minute)
		if got := o.Describe(f.At); got != step.want || o.Since.Equal(midnight) == (step.cause == Login) || !o.Until.After(f.At) {
			t.Errorf("after %s: got %q of %+v, want %q", step.at, got, o, step.want)
		}
	}
}

func TestAnErrorAfterALimitOrALoginHasOnlyJustBegun(t *testing.T) {
	morning := midnight.Add(5 * time.Hour)
	for _, night := range []Failure{{Cause: Limit, At: midnight, ResetAt: morning.Add(-time.Minute)}, {Cause: Login, At: midnight}} {
		o := Outage{}.After(night, time.Minute).After(Failure{Cause: Unreachable, At: morning}, time.Minute)
		if got := o.Length(); got != time.Minute {
			t.Errorf("after a %s, it lasts %s", night.Cause, got)
		}
	}
}
