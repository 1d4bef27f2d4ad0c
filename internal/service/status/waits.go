package status

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/team"
)

// Wait is work that stands still, and goes on by itself at a known time.
type Wait struct {
	Subject string    `json:"subject"` // the provider, or the agent
	Text    string    `json:"text"`
	Detail  string    `json:"detail,omitempty"`
	Until   time.Time `json:"until"`
}

// longOutage is how long a provider may fail without saying until when, before a person
// is asked to look. It is still tried again.
const longOutage = time.Hour

// waits lists those that need nobody.
func (s Snapshot) waits() []Wait {
	waits := []Wait{}
	for _, o := range s.feltOutages() {
		if !o.Cause.NeedsPerson() {
			waits = append(waits, Wait{string(o.Provider), o.Describe(s.At), o.Message, o.Until})
		}
	}
	for _, a := range s.Agents {
		if until, what := s.ownWait(a); until.After(s.At) {
			waits = append(waits, Wait{a.Name, fmt.Sprintf("%s %s %s", a.Name, what, provider.Clock(until, s.At)), a.Detail, until})
		}
	}
	return waits
}

// ownWait returns when an agent's wait ends or has ended, and the words before that time,
// unless the wait is an outage's.
func (s Snapshot) ownWait(a agents.Agent) (until time.Time, what string) {
	if a.Done && !a.Persistent {
		return until, ""
	}
	if at, own := outages.RetryAt(a, s.outages, s.config.Watchdog.Backoff); own && a.TurnFailed() && !outages.IsGivenUp(a) {
		return at, "has had a turn fail; tries again at"
	}
	return team.CommandWaitEnds(a, s.config), a.Detail + ", at most until"
}

// feltOutages returns those that hold an agent or a run up, or may.
func (s Snapshot) feltOutages() (felt []provider.Outage) {
	hasRun := slices.ContainsFunc(s.Runs, func(r progress.Report) bool { return !r.Over() })
	for _, id := range slices.Sorted(maps.Keys(s.outages)) {
		inUse := slices.ContainsFunc(s.Agents, func(a agents.Agent) bool { return a.Running() && outages.ProviderOf(a) == id })
		if s.heldUpBy(id).Name != "" || (hasRun || inUse) && s.outages.JustDown(id, s.At) {
			felt = append(felt, s.outages[id])
		}
	}
	return felt
}

// isHeldByProvider reports whether an agent is left alone until its provider is back, or
// was until a moment ago.
func (s Snapshot) isHeldByProvider(a agents.Agent) bool {
	return s.outages.JustDown(outages.ProviderOf(a), s.At) || outages.NeedsRestart(a)
}

// heldUpBy returns an agent that a provider holds up, one that is not trying it now if it
// can, or the zero Agent.
func (s Snapshot) heldUpBy(id provider.ID) (found agents.Agent) {
	for _, a := range s.Agents {
		if outages.IsHeldUp(a) && outages.ProviderOf(a) == id && !found.AwaitsProvider() {
			found = a
		}
	}
	return found
}

// failingProviders are those that no wait will mend, and those that have failed for long.
func failingProviders(s Snapshot) (needs []Need) {
	for _, o := range s.feltOutages() {
		a := s.heldUpBy(o.Provider)
		n := Need{
			Kind: NeedProvider, Subject: string(o.Provider), Text: o.Describe(s.At), Detail: o.Message,
			Command: CommandLine("doctor"), Agent: a.Name, Since: o.Since,
		}
		if a.Name != "" {
			n.Detail = text.Paragraphs(o.Message, "To try again at once: "+CommandLine("resume", a.Name))
		}
		switch {
		case o.Cause == provider.Login:
			n.Kind, n.Command = NeedLogin, runtime.LoginCommand(o.Provider.Runtime())
			if !o.Watched && a.Name != "" {
				n.Command += " && " + CommandLine("resume", a.Name)
			}
		case o.Cause == provider.Unusable:
			n.Text = text.Summary(n.Text + ": " + o.Message)
		case min(s.At.Sub(o.Since), s.At.Sub(o.ResetAt)) > longOutage:
			n.Text = text.Summary(fmt.Sprintf("it has failed since %s: %s", provider.Clock(o.Since, s.At), o.Message))
		default:
			continue
		}
		needs = append(needs, n)
	}
	return needs
}
