package executor

import (
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/merge"
)

func TestTheLoopRestsOnlyWhileNothingIsDue(t *testing.T) {
	team := func(phase agents.Phase) []agents.Agent {
		return []agents.Agent{{Name: "a", Phase: agents.Idle}, {Name: "b", Phase: phase}}
	}
	for name, c := range map[string]struct {
		facts project.Facts
		rests bool
	}{
		"all wait":         {project.Facts{Agents: team(agents.AwaitsMail)}, true},
		"one has ended":    {project.Facts{Agents: team(agents.Finished)}, true},
		"one works":        {project.Facts{Agents: team(agents.Busy)}, false},
		"one is to retry":  {project.Facts{Agents: team(agents.RateLimited)}, false},
		"one is suspended": {project.Facts{Agents: team(agents.Suspended)}, false},
		"work is to land":  {project.Facts{Queue: []merge.Entry{{Auto: true}}}, false},
		"a task is ready":  {project.Facts{Runs: []project.RunReport{{Tasks: []project.TaskReport{{Stage: project.Ready}}}}}, false},
	} {
		if got := isAtRest(c.facts); got != c.rests {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
