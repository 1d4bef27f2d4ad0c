package service_test

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/planner"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

// commission asks for a plan in plan.md, and has play act as the planner.
func commission(r *rig.Rig, play func(rig.Agent)) error {
	var once sync.Once
	c := planner.Commission{Goal: "Greet people", Path: filepath.Join(r.Dir, "plan.md")}
	return failure(r.Planner.Write(r.Ctx, r.Caller, c, func(a agents.Agent) { once.Do(func() { play(r.Agent(a.Name)) }) }))
}

func TestAPlannerIsHeldToAPlanThatCanRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const good = "- [ ] Greet\n  files: hello\n"
	submit := func(who access.Caller, text string) error { return failure(r.Planner.Submit(r.Ctx, who, []byte(text))) }
	testkit.Must(t, commission(r, func(a rig.Agent) {
		says(t, a.Close(tasks.Closing{}), "has handed in no plan")
		for text, why := range map[string]string{
			"- [ ] Greet\n": "no files: line", "- [x] Greet\n  files: hello\n": "box is not empty",
			good + "  after: 7\n": "7", good + "  role: wizard\n": "wizard",
		} {
			says(t, submit(a.Caller(), text), "the plan cannot run", why)
		}
		refused(t, submit(r.Caller, good), fault.Forbidden)
		testkit.Must(t, submit(a.Caller(), good))
	}))
	equal(t, r.Read("plan.md"), good)
	equal(t, r.Git("for-each-ref", "refs/overstory", "refs/heads/overstory"), "")
	refused(t, commission(r, nil), fault.Duplicate)
}

func TestAPlannerThatHandsInNothingLeavesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	says(t, commission(r, func(a rig.Agent) {
		a.EndTurn()
		r.Step()
		a.BeginTurn()
		a.EndTurn()
	}), "handed in no plan")
	equal(t, r.Card("t-1").Status, board.StatusCancelled)
	equal(t, r.Agent("planner-1").Record().Cleared, true)
	equal(t, safefile.Exists(filepath.Join(r.Dir, "plan.md")), false)
}
