package service_test

import (
	"os"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func TestAgentsGoOnUnderTheLastValidConfiguration(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".overstory/config.yaml", r.Read(".overstory/config.yaml")+"guards:\n  deny:\n    - command: make deploy\n")
	r.Restart()
	epic := r.Register("- [ ] A\n", board.RunSettings{})
	r.Step()
	valid, worker := r.Read(".overstory/config.yaml"), r.Holder("t-2")
	r.Write(".overstory/config.yaml", "guards: [\n")

	equal(t, needs(r), "config config.yaml")
	says(t, r.As("", func(*app.App) error { return nil }), "not valid YAML")
	bash := func(command string) string {
		return worker.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: worker.Record().Worktree, Tool: runtime.Tool{Name: "Bash", Command: command}}).Reason
	}
	equal(t, bash("make test"), "")
	contains(t, bash("make deploy"), "make deploy")
	worker.Finish("a", "")
	r.Settle()
	equal(t, r.Stages(epic), "landed")

	r.Write(".overstory/config.yaml", valid)
	equal(t, needs(r), "")
}

func TestABranchNamedOverstoryIsRefusedWithTheWayOut(t *testing.T) {
	t.Parallel()
	const wayOut = "git branch -m overstory overstory-work"
	r := rig.New(t)
	epic := r.Register("- [ ] A\n  run: touch a\n", board.RunSettings{})
	r.Git("branch", "overstory")
	says(t, failure(app.Inspect(r.Ctx, r.Options(""))), wayOut)
	says(t, failure(r.TrySling(r.Caller, sling.Request{Name: "ann"})), wayOut)
	checkup := rig.Must(app.Examine(r.Ctx, r.Options(""), "structure", false, quiet))
	equal(t, checkup.Summary[doctor.Fail], 1)

	r.Wait(3 * time.Minute) // the run had begun before there was such a branch
	equal(t, needs(r), "paused plan.md")
	contains(t, rig.Must(r.Progress.Report(r.Ctx, epic)).Reason, wayOut)

	r.Git("branch", "-m", "overstory", "overstory-work")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed")
}

func TestASetUpThatHangsPausesItsRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] A\n", board.RunSettings{})
	r.Configure("worktrees.setup", "sleep 600", "merge.gateTimeout", "300ms")
	r.Wait(3 * time.Minute)
	equal(t, needs(r), "paused plan.md")
	contains(t, rig.Must(r.Progress.Report(r.Ctx, epic)).Reason, "not ready in 300ms", "merge.gateTimeout")
}

func TestADeletedBoardIsNotTakenForAMove(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	testkit.Must(t, r.Loop.Relocate.CheckStillThere())
	testkit.Must(t, os.Remove(r.Layout.BoardDB()))
	says(t, r.Loop.Relocate.CheckStillThere(), "board.db has been deleted")
	r.Write(".git/overstory/board.db", "") // as the next hook does
	says(t, r.Loop.Relocate.CheckStillThere(), "board.db has been deleted")
}
