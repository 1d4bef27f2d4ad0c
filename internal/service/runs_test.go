package service_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

// register starts the run of plan.md, and returns what it says meanwhile.
func register(r *rig.Rig, wanted board.RunSettings) (said string, err error) {
	wanted.Plan = filepath.Join(r.Dir, "plan.md")
	_, err = r.Runs.Register(r.Ctx, r.Caller, rig.Must(r.Survey().Order(r.Ctx, wanted)), func(format string, args ...any) {
		said += fmt.Sprintf(format+"\n", args...)
	})
	return said, err
}

// interruptedRun leaves a run stopped with one task half done, and one whose work,
// a file named worse, is in the queue.
func interruptedRun(t *testing.T) (r *rig.Rig, epic string) {
	r = rig.New(t)
	epic = r.Register("## TODOs\n- [ ] 1. Slow\n  files: slow\n  run: echo 1 >> slow\n- [ ] 2. Queued\n  files: worse\n  run: touch worse\n", board.RunSettings{})
	r.Step()
	r.Holder("t-2").Tree().Write("slow", "draft\n")
	r.Holder("t-3").Finish("worse", "")
	rig.Must(r.Runs.WindUp(r.Ctx, epic))
	equal(t, r.Stages(epic), "stopped landing")
	return r, epic
}

func TestARerunWithAnotherTargetLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	r, epic := interruptedRun(t)
	main := r.Git("rev-parse", "main")
	contains(t, rig.Must(register(r, board.RunSettings{Target: "next"})), `"Queued" was begun for main`)
	r.Settle()
	equal(t, r.Stages(epic), "landed landed")
	equal(t, r.Git("rev-parse", "main"), main)
	equal(t, r.Git("show", "next:slow", "next:worse"), "1")
	equal(t, r.Git("show", "refs/overstory/saved/builder-2/1:slow"), "draft")
}

func TestARerunWithAnotherGateHoldsQueuedWorkToIt(t *testing.T) {
	t.Parallel()
	r, epic := interruptedRun(t)
	r.Register("", board.RunSettings{Gate: []string{"test ! -e worse"}})
	r.Settle()
	equal(t, r.Stages(epic), "landed parked")
	equal(t, r.Git("log", "main", "--", "worse"), "")
}

func TestWorkThatGoesBackAfterARerunBringsItsAgentBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Write\n", board.RunSettings{})
	r.Step()
	writer := r.Holder("t-2")
	writer.Finish("bad", "")
	rig.Must(r.Runs.WindUp(r.Ctx, epic))
	r.Register("", board.RunSettings{})
	equal(t, writer.Record().State(), "completed")
	r.Settle()
	equal(t, r.Stages(epic), "working")
	contains(t, writer.BeginTurn(), "Merge failed")
}

func TestARowThatIsEditedWhileStoppedRunsAsEdited(t *testing.T) {
	t.Parallel()
	r, epic := interruptedRun(t)
	r.Register(strings.Replace(r.Read("plan.md"), "echo 1 >>", "echo final >>", 1)+"- [ ] 3. New\n  files: new\n  run: touch new\n", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed landed landed")
	equal(t, r.Read("slow"), "final\n")
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 3)
	equal(t, r.Git("show", "refs/overstory/saved/builder-2/1:slow"), "draft")
}

func TestARerunKeepsItsReviewAndItsBudget(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Think\n", board.RunSettings{Review: true, BudgetUSD: 5})
	r.Register("", board.RunSettings{})
	equal(t, fmt.Sprint(r.Card(epic).Run.Review, r.Card(epic).Run.BudgetUSD), "true 5")
}

func TestARedTargetStartsNothingUnlessThePlanIsToMendIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	commitFile(r, "bad")
	r.Write("plan.md", "- [ ] Early\n  files: early\n  run: touch early\n- [ ] Mend\n  files: bad\n  run: rm bad\n")
	refused(t, failure(register(r, board.RunSettings{})), runs.CodeRedTarget)
	equal(t, len(rig.Must(r.Board.Runs(r.Ctx))), 0)

	// Work that waits gives up its slot to the task that mends.
	epic := r.Register("", board.RunSettings{AllowRed: true, Parallel: 1})
	r.Settle()
	equal(t, r.Stages(epic), "landed landed")
	equal(t, len(r.Site.Launches()), 2)
}

func TestWorkThatWasToMendARedTargetAndDoesNotGoesBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	commitFile(r, "bad")
	r.Register("- [ ] Mend\n", board.RunSettings{AllowRed: true})
	r.Step()
	r.Holder("t-2").Finish("aside", "")
	r.Wait(time.Minute)
	contains(t, r.Holder("t-2").BeginTurn(), "still does with this work")
	equal(t, r.OnMain("aside"), false)
}

func TestATargetThatTurnsRedPausesTheRunAndBlamesNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Late\n  run: touch late\n", board.RunSettings{})
	commitFile(r, "bad")
	r.Settle()
	contains(t, rig.Must(r.Progress.Report(r.Ctx, epic)).Reason, "main fails the gate by itself")
	contains(t, needs(r), "paused plan.md")

	r.Git("revert", "--no-edit", "HEAD")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed")
	equal(t, len(r.Site.Launches()), 1)
}

func TestOfTwoTasksThatFailTogetherOneLands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] A\n  files: a\n  run: touch a\n- [ ] B\n  files: b\n  run: touch b\n", board.RunSettings{Gate: []string{"! test -e a -a -e b"}})
	r.Settle()
	equal(t, r.Stages(epic), "landed parked")
	equal(t, r.Git("log", "--walk-reflogs", "main", "--", "b"), "")
}

func TestAnEpicRunsOnlyAsItWasShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := rig.Must(r.Editor.Create(r.Ctx, r.Caller, board.NewCard{Kind: board.KindEpic, Title: "Greetings"})).ID
	task := rig.Must(r.Editor.Create(r.Ctx, r.Caller, board.NewCard{ParentID: epic, Title: "Greet"})).ID
	preview := func() runs.Approval { return rig.Must(r.Runs.Preview(r.Ctx, r.Caller, epic, board.RunSettings{})) }
	shown := preview()
	rig.Must(r.Editor.Edit(r.Ctx, r.Caller, task, board.Patch{Title: new("Insult")}))
	refused(t, r.Runs.Approve(r.Ctx, r.Caller, shown, quiet), board.CodeStale)
	r.Settle()
	equal(t, len(r.Site.Launches()), 0)
	testkit.Must(t, r.Runs.Approve(r.Ctx, r.Caller, preview(), quiet))
	r.Settle()
	equal(t, r.Stages(epic), "working")
}
