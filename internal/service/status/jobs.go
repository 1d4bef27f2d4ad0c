package status

import (
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/merge"
)

// Jobs is what a loop has to do besides watching the agents that run. The loop stays
// while there are any, and they need the person while there is no loop.
type Jobs struct {
	Runs   []progress.Report
	Agents []agents.Agent
	Queue  []merge.Entry // the open entries
	Forge  pulls.Watch
	// InPausedRun reports whether an agent works for a run that is paused.
	InPausedRun func(agents.Agent) bool
}

// Any reports whether anything has yet to start or land, or would under a higher budget.
func (j Jobs) Any() bool {
	return slices.ContainsFunc(j.Runs, func(r progress.Report) bool { return !r.Over() || len(r.OverBudget) > 0 }) ||
		slices.ContainsFunc(j.Agents, func(a agents.Agent) bool { return a.Phase == agents.Suspended && !a.Cleared && !j.InPausedRun(a) }) ||
		len(j.Automatic()) > 0 || j.Forge.Any()
}

// Automatic returns the entries that land without anyone asking.
func (j Jobs) Automatic() []merge.Entry {
	return slices.DeleteFunc(slices.Clone(j.Queue), func(e merge.Entry) bool {
		i := slices.IndexFunc(j.Agents, func(a agents.Agent) bool { return a.Name == e.Agent })
		return !e.Auto || i >= 0 && j.InPausedRun(j.Agents[i])
	})
}
