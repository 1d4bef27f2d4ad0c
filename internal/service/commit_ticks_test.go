package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

const threeCommands = "- [ ] 1. A\n  files: a\n  run: touch a\n- [ ] 2. B\n  files: b\n  run: touch b\n- [ ] 3. Look\n  after: 1, 2\n  run: true\n"

// boxes returns what is in the boxes of plan.md at a commit, such as "xx ".
func (r liveRun) boxes(commit string) (marks string) {
	for _, row := range strings.Split(r.Git("show", commit+":plan.md"), "- [")[1:] {
		marks += row[:1]
	}
	return marks
}

func (r liveRun) finish() {
	r.T.Helper()
	r.Settle()
	equal(r.T, rig.Must(r.Runs.WindUp(r.Ctx, "t-1")).Complete(), true)
}

func (r liveRun) changes() string { return r.Git("status", "--porcelain", "--untracked-files=no") }

func TestTicksAreInTheCommitsThatAreGated(t *testing.T) {
	const ticksAreTrue = `{ test ! -e a || grep -q 'x. 1' plan.md; } && { test ! -e b || grep -q 'x. 2' plan.md; }`
	r := beginRun(t, threeCommands, "run.commitTicks", "true", "project.qualityGates", `["`+ticksAreTrue+`"]`)
	r.finish()
	equal(t, r.changes(), "")
	equal(t, strings.Count(r.boxes("main~2"), "x"), 1) // though the two landed in one batch
	equal(t, r.boxes("main~1"), "xx ")
	equal(t, r.boxes("main"), "xxx")
	equal(t, r.Git("log", "-1", "--format=%s"), "Tick what is done in plan.md")

	rig.Must(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "no"))
	equal(t, r.changes(), "")
	equal(t, r.boxes("main"), " x ")
	r.Register("", board.RunSettings{})
	r.finish()
	equal(t, r.boxes("main")+r.changes(), "xxx")

	r.Git("reset", "-q", "--hard", "HEAD~2")
	r.Register("", board.RunSettings{})
	r.finish()
	equal(t, r.boxes("main")+r.changes(), "xxx")
	equal(t, r.OnMain("a"), true)
}

func TestUncommittedEditsOfAPlanHoldNoLandingUp(t *testing.T) {
	r := beginRun(t, thinkThenLog, "run.commitTicks", "true")
	r.edit("# Work\n", "# Work\nA note.\n")
	r.Holder("t-2").Finish("a", "")
	r.Step()
	equal(t, r.boxes("main"), "  ")
	contains(t, r.Read("plan.md"), "A note.", "[x] 1.")

	r.Git("checkout", "plan.md")
	r.finish()
	equal(t, r.boxes("main")+r.changes(), "xx")
	equal(t, r.Git("log", "-1", "--format=%s"), "Log")
}

func TestCommittedTicksGoToTheTargetAndOnlyToATrackedPlan(t *testing.T) {
	t.Parallel()
	r := liveRun{rig.New(t, "run.commitTicks", "true")}
	r.Register("- [ ] 1. A\n  files: a\n  run: touch a\n", board.RunSettings{})
	r.finish()
	equal(t, r.OnMain("plan.md"), false)
	contains(t, r.Read("plan.md"), "[x]")

	r.add("- [ ] 2. B\n  run: touch b\n")
	r.Commit("Plan")
	for range 2 {
		r.Register("", board.RunSettings{Target: "next"})
		r.finish()
		equal(t, r.boxes("next")+r.boxes("main")+r.changes(), "xx"+"x ")
		equal(t, len(r.Site.Launches()), 2)
	}
}

func TestCommitTicksIsSuggestedOnceForATrackedPlan(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	suggested := func() bool { return strings.Contains(rig.Must(register(r, board.RunSettings{})), "run.commitTicks") }
	r.Write("plan.md", "- [ ] Think\n")
	equal(t, suggested(), false)
	r.Commit("Plan")
	equal(t, suggested(), true)
	equal(t, suggested(), false)
}

func TestEachCommitOfARevertUnticksItsOwnRow(t *testing.T) {
	r := beginRun(t, "- [ ] 1. A\n  run: touch a\n- [ ] 2. B\n  run: touch b\n", "run.commitTicks", "true")
	r.finish()
	rig.Must(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "no"))
	equal(t, r.boxes("main^")+r.boxes("main"), "x "+"  ")

	// So to bring one back with git does not tick the other.
	r.Git("revert", "--no-edit", "HEAD")
	r.Register("", board.RunSettings{})
	r.Settle()
	report := rig.Must(r.Runs.WindUp(r.Ctx, "t-1"))
	equal(t, r.OnMain("b"), true)
	equal(t, report.Tasks[0].NoChange, false)
}
