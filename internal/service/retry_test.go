package service_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/service/loop"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func (r liveRun) retry(task, note string) runs.Decision {
	return rig.Must(r.Runs.Retry(r.Ctx, r.Caller, task, note))
}

func (r liveRun) skip(task string) runs.Decision { return rig.Must(r.Runs.Skip(r.Ctx, r.Caller, task)) }

func TestARetryTellsTheNoteToItsAgentAndToEverySuccessor(t *testing.T) {
	r, a, _ := parkHalfway(t)
	const note = "Use the `stool`; $(not run) {{TASK}}\n\n  It is in the shed."
	loops, opts := 0, r.Options("")
	opts.StartLoop = func() error { loops++; return nil }
	r.LoseLoop()
	p := rig.Must(app.Open(r.Ctx, opts))
	d := rig.Must(p.Runs.Retry(r.Ctx, p.Caller, "t-2", note))
	testkit.Must(t, p.Close())
	equal(t, loops, 1)
	contains(t, d.String(), "Retrying t-2 (task 1): Paint", "goes on in the background")

	r.Restart()
	r.Settle()
	equal(t, r.Card("t-2").HeldBy, a.Name)
	contains(t, a.BeginTurn(), "It was parked: No ladder", "Use the `stool`; $(not run) {{TASK}}", "It is in the shed.")
	says(t, failure(r.Runs.Retry(r.Ctx, r.Caller, "t-2", "")), "cannot retry t-2 (task 1), which is being worked on")

	r.giveUp(a, "No stool")
	r.retry("t-2", "Then use a chair.")
	r.Settle()
	heir := r.Holder("t-2")
	contains(t, overlay(r.Rig, heir), note, "Then use a chair.")
	heir.Finish("paint", "done")
	r.finish()
	says(t, failure(r.Runs.Retry(r.Ctx, r.Caller, "t-2", "")), "has landed", "overstory revert t-2")
}

func TestARetriedTaskHasAllItsTriesAgainAndOthersStayParked(t *testing.T) {
	r := beginRun(t, "- [ ] 1. Think\n  files: bad\n- [ ] 2. Fail\n  files: b\n  run: false\n")
	failTheGate := func(times int) {
		for i := range times {
			r.Holder("t-2").BeginTurn()
			r.Holder("t-2").Finish("bad", fmt.Sprint(times, i))
			r.Settle()
		}
	}
	failTheGate(3)
	equal(t, r.stages(), "parked parked")
	rig.Must(r.Runs.WindUp(r.Ctx, "t-1"))

	r.retry("t-2", "")
	r.Settle()
	failTheGate(2)
	equal(t, r.stages(), "working parked")
}

func TestARetryGoesOnWithAStoppedRunOnlyIfNothingElseWouldStart(t *testing.T) {
	mended := filepath.Join(t.TempDir(), "mended")
	r := beginRun(t, "- [ ] 1. Copy\n  files: a\n  run: cp "+mended+" a\n- [ ] 2. Think\n  files: b\n")
	r.Settle()
	equal(t, r.stages(), "parked working")
	testkit.Must(t, os.WriteFile(mended, nil, 0o600))

	testkit.Must(t, r.Editor.Pause(r.Ctx, r.Caller, "t-1"))
	contains(t, r.retry("t-2", "Hello").String(), "does not start yet", "overstory run plan.md --resume", "reads no note")
	r.Settle()
	equal(t, r.stages(), "ready working")

	r.skip("t-2")
	stop(r.Rig, "builder-3")
	r.retry("t-2", "")
	r.Settle()
	equal(t, r.stages(), "landed stopped")

	r.retry("t-3", "Think harder.")
	r.Settle()
	equal(t, r.stages()+" "+r.Card("t-3").HeldBy, "landed working builder-3")
	contains(t, r.Holder("t-3").BeginTurn(), "Think harder.")
}

func TestARetryTakesNewWordsButNoNewCommand(t *testing.T) {
	r, _, _ := parkHalfway(t)
	for row, why := range map[string]string{
		"- [ ] 1. Paint\n  run: touch owned\n": "it is to have run: touch owned; run the plan as it is now with: overstory run plan.md",
		"- [~] 1. Paint\n  The fence.\n":       "is marked as blocked",
		"- [x] 1. Paint\n  The fence.\n":       "is ticked",
	} {
		r.Write("plan.md", row)
		says(t, failure(r.Runs.Retry(r.Ctx, r.Caller, "t-2", "Lost")), why)
		equal(t, r.stages(), "parked")
	}

	r.Write("plan.md", "- [ ] 1. Paint\n  The gate.\n")
	contains(t, r.retry("t-2", "").String(), "as its row reads now")
	r.Step()
	equal(t, r.stages(), "waiting")
	r.Wait(planedit.Still)
	told := overlay(r.Rig, r.Holder("t-2"))
	contains(t, told, "The gate.")
	lacks(t, told, "Lost")
}

func TestASkippedTaskKeepsItsWorkAndItsOpenRowUntilItIsRetried(t *testing.T) {
	const text = "- [ ] 1. Think\n- [ ] 2. Log\n  run: echo 2 >> log\n- [ ] 3. Sum up\n  after: 1\n  run: echo 3 >> log\n"
	r := beginRun(t, text)
	a := r.Holder("t-2")
	a.Tree().Write("thought", "half")
	says(t, failure(r.Runs.Skip(r.Ctx, r.Caller, "t-2")), "overstory stop t-2")
	stop(r.Rig, a.Name)

	d := r.skip("t-2")
	contains(t, d.String(), "Skipped t-2 (task 1): Think", "stays open", "overstory diff t-2", "held back: t-4 (task 3).", "overstory retry t-2")
	r.Settle()
	equal(t, r.stages(), "skipped landed held")
	equal(t, r.report().Over() && !r.report().Complete(), true)

	r.skip("t-4")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.stages(), "skipped landed skipped")
	equal(t, rig.Must(r.Runs.WindUp(r.Ctx, "t-1")).Complete(), true)
	equal(t, r.Read("plan.md"), strings.Replace(text, "[ ] 2", "[x] 2", 1))
	equal(t, needs(r.Rig), "")

	contains(t, r.retry("t-4", "").String(), "does not start yet: it is held back behind t-2")
	r.retry("t-2", "")
	r.Settle()
	equal(t, r.Holder("t-2").Tree().Read("thought"), "half")
	r.Holder("t-2").Finish("thought", "whole")
	r.finish()
}

func TestOnlyTheOwnerRetriesATaskOutsideAnyRun(t *testing.T) {
	t.Parallel()
	r := liveRun{rig.New(t)}
	boss, a := r.Sling(sling.Request{Name: agents.Coordinator, Role: agents.Coordinator}), r.Sling(sling.Request{Name: "ann"})
	task := a.Record().Task
	testkit.Must(t, a.Close(tasks.Closing{Fail: true, Reason: "No ladder"}))
	r.Settle()
	refused(t, failure(r.Runs.Retry(r.Ctx, boss.Caller(), task, "")), fault.Forbidden)
	refused(t, failure(r.Runs.Skip(r.Ctx, boss.Caller(), task)), fault.Forbidden)

	r.skip(task)
	r.retry(task, "Here is one.")
	equal(t, r.Card(task).HeldBy, a.Name)
	equal(t, a.Record().Running(), true)
	contains(t, a.BeginTurn(), "Here is one.")

	free := r.Task("Never begun")
	r.skip(free)
	says(t, failure(r.Runs.Retry(r.Ctx, r.Caller, free, "")), "overstory sling "+free)
}

func TestARetryAsARunEndsHasThatRunGoOn(t *testing.T) {
	r, _, _ := parkHalfway(t)
	r.Settle()
	r.LoseLoop()
	ctx, leave := context.WithCancelCause(r.Ctx)
	defer leave(nil)
	retried := false
	report, err := r.Loop.Run(ctx, "t-1", 0, func(seen progress.Report, _ []event.Event) {
		if retried {
			leave(loop.ErrLeft)
		} else if retried = seen.Over(); retried {
			r.retry("t-2", "")
		}
	})
	equal(t, report.Over(), false)
	equal(t, errors.Is(err, loop.ErrLeft), true)
}

func TestANoteHasUnchangedWorkReviewedAgain(t *testing.T) {
	t.Parallel()
	r := liveRun{newTested(t)}
	r.Register("- [ ] Round the sum up\n", board.RunSettings{})
	r.Settle()
	bend(r.Holder("t-2"), "5")
	withReviewer(r.Rig, r.Settle, verdict(t, tasks.Closing{Fail: true, Reason: "5 is not round"}))
	r.Holder("t-2").BeginTurn()
	r.giveUp(r.Holder("t-2"), "It is")

	r.retry("t-2", "5 is round enough.")
	r.Settle()
	author := r.Holder("t-2")
	author.BeginTurn()
	testkit.Must(t, author.Close(tasks.Closing{}))
	author.EndTurn()
	withReviewer(r.Rig, r.Settle, func(reviewer rig.Agent) {
		contains(t, overlay(r.Rig, reviewer), "5 is round enough.")
		verdict(t, tasks.Closing{Reason: "the owner says so"})(reviewer)
	})
	equal(t, r.stages(), "landed")
}
