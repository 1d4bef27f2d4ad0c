package loop

import (
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// The rules about providers.

// endOutages ends an outage once a later request has been answered. One that no agent
// is left to find out about is forgotten, when no provider is down any more.
func (d *decision) endOutages() {
	ids := slices.Sorted(maps.Keys(d.Outages))
	anyDown := slices.ContainsFunc(ids, func(id provider.ID) bool { return d.Outages.JustDown(id, d.now) })
	for _, id := range ids {
		o, tried, answered := d.Outages[id], false, false
		for _, a := range d.Agents {
			if outages.ProviderOf(a) == id {
				tried = tried || outages.IsHeldUp(a) || a.Phase == agents.Starting || a.Phase == agents.Busy
				answered = answered || !a.AnsweredAt.Before(o.At)
			}
		}
		if answered || !tried && !anyDown {
			d.add(EndOutage{o, answered})
		}
	}
}

// afterFailure has an agent go on after a failed turn, when that is due.
func (d *decision) afterFailure(a agents.Agent) {
	id := outages.ProviderOf(a)
	due, _ := outages.RetryAt(a, d.Outages, d.config.Watchdog.Backoff)
	switch standIn := d.standInFor(id, d.config.Failover, d.now); {
	case outages.IsGivenUp(a):
		if !a.Persistent { // which has no task to park, and is left to its superior
			d.add(Retire{a})
		}
	case standIn != "" && !a.Remote():
		d.add(FailOver{a, standIn})
	case d.now.Before(due), d.Outages.Down(id, d.now):
	case outages.NeedsRestart(a), d.Unread[a.Name].Count == 0 && !d.Posted[a.Name]: // else it is about to be woken
		d.add(CarryOn{a})
	}
}

// standInFor returns the runtime that takes over the work of a provider that is down for
// too long, or "". That is the first of failover.runtimes with no outage, or else one
// whose limit has been reset, or that could not start and is due for another look.
func (f Facts) standInFor(id provider.ID, c config.Failover, now time.Time) (standIn string) {
	if !f.Outages.Down(id, now) || f.Outages[id].Length() <= c.After {
		return ""
	}
	for _, runtime := range c.Runtimes {
		switch o, failing := f.Outages[provider.Of(runtime, "")]; {
		case runtime == id.Runtime():
		case !failing:
			return runtime
		case standIn == "" && !o.Until.After(now) && (o.Announced() || o.Cause == provider.Unusable):
			standIn = runtime
		}
	}
	return standIn
}

// isHeldBack reports whether an agent is neither woken nor reminded, as its provider is
// down. One that would be failed over is let try, since only a failed turn leads to that.
func (f Facts) isHeldBack(a agents.Agent, c config.Failover, now time.Time) bool {
	id := outages.ProviderOf(a)
	mayTry := !a.TurnFailed() && !a.Remote() && f.Outages[id].Cause != provider.Unusable && f.standInFor(id, c, now) != ""
	return f.Outages.Down(id, now) && !mayTry
}
