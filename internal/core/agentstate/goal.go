package agentstate

import (
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// The events of a coordinator's goals.

// GoalGiven adds a goal, unless that is open already. Those that were reached make way.
type GoalGiven struct{ Text string }

func (e GoalGiven) apply(a *agents.Agent, now time.Time) {
	text := proc.Redact(strings.TrimSpace(e.Text))
	if text == "" || slices.Contains(a.OpenGoals(), text) {
		return
	}
	a.Goals = slices.DeleteFunc(slices.Clone(a.Goals), func(g agents.Goal) bool { return !g.Open() })
	a.Goals = append(a.Goals, agents.Goal{Text: text, GivenAt: now})
}

// GoalReached closes the oldest goal that is open.
type GoalReached struct{ Result string }

func (e GoalReached) apply(a *agents.Agent, now time.Time) {
	a.Goals = slices.Clone(a.Goals)
	if i := slices.IndexFunc(a.Goals, agents.Goal.Open); i >= 0 {
		a.Goals[i].ReachedAt, a.Goals[i].Result = now, proc.Redact(e.Result)
	}
}
