package service_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/names"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func TestATaskOrAnAgentIsFoundByAnyOfItsNames(t *testing.T) {
	r := beginRun(t, "- [ ] 1. Think\n- [ ] 2. Write\n- [ ] T1.2a. Check\n- [ ] F1. Review\n")
	for _, other := range [][2]string{{"a/tasks.md", "- [ ] First\n- [ ] Second\n- [ ] F1. Look\n"}, {"b/tasks.md", "- [ ] 2. Zwei\n- [ ] 70. Siebzig\n"}} {
		r.Write(other[0], other[1])
		order := rig.Must(r.Survey().Order(r.Ctx, board.RunSettings{Plan: filepath.Join(r.Dir, other[0])}))
		rig.Must(r.Runs.Register(r.Ctx, r.Caller, order, quiet)) // t-6 with t-7 to t-9, and t-10 with t-11 and t-12
	}
	for ref, want := range map[string]string{
		"plan.md:1": "t-2", "./plan.md:2": "t-3", filepath.Join(r.Dir, "plan.md:f1"): "t-5", "t1.2A": "t-4", "plan.md": "t-1",
		"a/tasks.md:2": "t-8", "tasks.md:70": "t-12", "builder-2": "t-2", "t-3": "t-3", "#2": "#2", "9": "9", "r-7": "r-7", "PROJ:12": "PROJ:12",
	} {
		equal(t, rig.Must(r.Names.Task(r.Ctx, ref)), names.Match{ID: want})
	}
	for ref, want := range map[string]string{"plan.md:1": "builder-2", "t-2": "builder-2", "builder-2": "builder-2", "orchestrator": "orchestrator", "@all": "@all", "unborn": "unborn"} {
		equal(t, rig.Must(r.Names.Agent(r.Ctx, ref)), names.Match{ID: want})
	}
	for ref, want := range map[string]string{"plan.md:1": "overstory/builder-2/t-2", "builder-2": "overstory/builder-2/t-2", "main": "main"} {
		equal(t, rig.Must(r.Names.Branch(r.Ctx, ref)).ID, want)
	}

	// A bare number is an id, even one that no card has.
	two := rig.Must(r.Names.Agent(r.Ctx, "2"))
	equal(t, two.ID, "builder-2")
	contains(t, two.Note, `2 is taken as the id of t-2 (task 1), "Think"`, "plan.md:2", "a/tasks.md:2", "b/tasks.md:2")
	seventy := rig.Must(r.Names.Task(r.Ctx, "70"))
	equal(t, seventy.ID, "70")
	contains(t, seventy.Note, "no card has it", "b/tasks.md:70")

	for ref, ids := range map[string]string{"F1": "t-5 t-9", "tasks.md:2": "t-8 t-11", "tasks.md": "t-6 t-10"} {
		err := failure(r.Names.Task(r.Ctx, ref))
		refused(t, err, names.CodeAmbiguous)
		says(t, err, strings.Fields(ids)...)
		equal(t, len(fault.RefsOf(err)), 2)
	}
	says(t, failure(r.Names.Task(r.Ctx, "plan.md:3")), `has no task "3"`) // the third row has a label of its own
	says(t, failure(r.Names.Task(r.Ctx, "plna.md:1")), "no plan named plna.md")
	says(t, failure(r.Names.Agent(r.Ctx, "plan.md:2")), "t-3 (task 2) has no agent")
}

func TestATaskDoesNotLeadToAnAgentThatHasMovedOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Sling(sling.Request{Name: agents.Coordinator, Role: agents.Coordinator})
	says(t, failure(r.Names.Task(r.Ctx, agents.Coordinator)), "has no task")

	first := r.Sling(sling.Request{Name: "ann"})
	task := first.Record().Task
	first.Finish("a", "")
	mergeAll(r)
	stop(r, "ann")
	equal(t, rig.Must(r.Names.Agent(r.Ctx, task)).ID, "ann")
	rig.Must(r.Team.Clean(r.Ctx, r.Caller, team.Cleaning{Agent: "ann"}))
	r.Sling(sling.Request{Name: "ann", Task: r.Task("Another")})
	says(t, failure(r.Names.Agent(r.Ctx, task)), "has no agent")
}
