// Package provider keeps work away from a model provider whose turns are failing.
// It is pure.
package provider

import "time"

// Outage is a row of failed turns on one provider.
type Outage struct {
	Failures int
	Since    time.Time // the last failure that counted
	Until    time.Time // when the provider may be tried again
}

// Outages has the outage of each provider, by the name of its runtime. A provider
// without one is up.
type Outages map[string]Outage

// Down reports whether nothing should be started, woken or reminded on a provider.
func (o Outages) Down(name string, now time.Time) bool { return o[name].Until.After(now) }

// Fail counts a failed turn, and returns how long the provider is now down. A
// failure while it is down already is the same outage, and returns 0.
func (o Outages) Fail(name string, now time.Time, unit time.Duration) time.Duration {
	if o.Down(name, now) {
		return 0
	}
	failures := o[name].Failures + 1
	wait := Backoff(failures, unit)
	o[name] = Outage{Failures: failures, Since: now, Until: now.Add(wait)}
	return wait
}

// Succeed ends a provider's outage, if a turn was completed after its last failure.
func (o Outages) Succeed(name string, completed time.Time) {
	if completed.After(o[name].Since) {
		delete(o, name)
	}
}

// Backoff is the wait after so many failures in a row: 1, 2, 4, 8, then 15 units.
func Backoff(failures int, unit time.Duration) time.Duration {
	return unit * min(1<<min(max(failures-1, 0), 4), time.Duration(15))
}
