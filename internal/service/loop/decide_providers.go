package loop

import (
	"maps"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/service/outages"
)

// The rules about providers.

// endOutages ends an outage once a later request has been answered. One that no agent
// is left to find out about is forgotten, when no provider is down any more.
func (d *decision) endOutages() {
	ids := slices.Sorted(maps.Keys(d.Outages))
	anyDown := slices.ContainsFunc(ids, func(id provider.ID) bool { return d.Outages.Down(id, d.now) })
	for _, id := range ids {
		o, inUse, answered := d.Outages[id], false, false
		for _, a := range d.Agents {
			if outages.ProviderOf(a) == id {
				inUse, answered = inUse || a.Running(), answered || !a.AnsweredAt.Before(o.At)
			}
		}
		if answered || !inUse && !anyDown {
			d.add(EndOutage{o, answered})
		}
	}
}

// afterFailure has an agent go on after a failed turn. If its provider is down it waits
// for that. If others get answers, it waits by the count of its own failures.
func (d *decision) afterFailure(a agents.Agent) {
	id := outages.ProviderOf(a)
	outage, known := d.Outages[id]
	due := a.PhaseAt.Add(provider.Backoff(a.Failures-1, d.config.Watchdog.Backoff))
	if known && a.AwaitsProvider() {
		due = outage.Until
	}
	switch standIn := d.standInFor(id); {
	case !a.AwaitsProvider() && a.Failures > outages.MaxRejections:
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

// standInFor returns the runtime that takes a provider's work over, or "". That is the
// first of failover.runtimes with no outage, while the provider is down for too long.
func (d *decision) standInFor(id provider.ID) string {
	if !d.Outages.Down(id, d.now) || d.Outages[id].Length(d.now) <= d.config.Failover.After {
		return ""
	}
	for _, runtime := range d.config.Failover.Runtimes {
		if _, failing := d.Outages[provider.Of(runtime, "")]; !failing && runtime != id.Runtime() {
			return runtime
		}
	}
	return ""
}
