package service_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

func TestQueuedWorkLandsUnderTheGateThatHoldsNow(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.auto", "true")
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Finish("worse", "")
	testkit.Must(t, r.SetConfig(r.Ctx, "project.qualityGates", `["test ! -e worse"]`))
	r.Settle()
	equal(t, r.OnMain("worse"), false)
	contains(t, ann.BeginTurn(), "`test ! -e worse` exited with 1")
}

func TestAGateThatIsReplacedWhileItRunsDoesNotDecide(t *testing.T) {
	t.Parallel()
	for stricter, lands := range map[string]bool{"test ! -e a": false, "test -e README.md": true} {
		r := rig.New(t)
		r.Configure("project.qualityGates", fmt.Sprintf("[%q]", "cp "+proc.Quote(filepath.Join(r.Dir, ".git/next.yaml"), r.Layout.Config())))
		r.Write(".git/next.yaml", fmt.Sprintf("project:\n  qualityGates: [%q]\n", stricter))
		r.Sling(sling.Request{Name: "ann"}).Finish("a", "")
		results := rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))
		equal(t, len(results), 1)
		equal(t, fmt.Sprint(results[0].Gate), "["+stricter+"]")
		equal(t, results[0].Outcome, map[bool]merge.Outcome{true: merge.Landed, false: merge.GateFailed}[lands])
		equal(t, r.OnMain("a"), lands)
	}
}

func TestWhatAnotherProgramLandsIsRecorded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann, bob := r.Sling(sling.Request{Name: "ann"}), r.Sling(sling.Request{Name: "bob"})
	ann.Finish("a", "")
	bob.Finish("bad", "")
	outside := rig.Must(merge.Open(r.Ctx, r.Dir, merge.Options{}))
	rig.Must(outside.Land(r.Ctx, nil))
	testkit.Must(t, outside.Close())
	equal(t, r.OnMain("a"), true)
	contains(t, fmt.Sprint(r.Needs()), "landing t-1", "landing t-2")

	before := rig.Must(app.Examine(r.Ctx, r.Options(""), "merge", false, quiet))
	equal(t, before.Summary[doctor.Fail], 2)
	equal(t, rig.Must(app.Examine(r.Ctx, r.Options(""), "merge", true, quiet)).Summary[doctor.Fail], 0)
	equal(t, r.Card("t-1").Lane.LandedSHA, r.Git("rev-parse", "main"))
	equal(t, r.Card("t-1").Status, board.StatusDone)
	equal(t, len(r.Messages(mail.Filter{Type: mail.Merged})), 1)
	contains(t, bob.BeginTurn(), "Your work did not land")
	equal(t, len(r.Needs()), 0)
}

func TestTroubleWithTheDiskTurnsNoWorkAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Sling(sling.Request{Name: "ann"}).Finish("a", "")
	mend := failWrites(t, r, "UPDATE ON holds WHEN new.landed_sha != ''")
	if results, err := r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}); err == nil {
		t.Fatalf("no error, and %+v", results)
	}
	equal(t, r.Card("t-1").Pending, board.RequestDone)
	equal(t, len(r.Messages(mail.Filter{Type: mail.MergeFailed})), 0)
	mend()
	equal(t, rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))[0].Outcome, merge.Landed)
}

func TestAReviewerIsShownNoVerdictThatIsOutOfDate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{Review: true})
	r.Settle()
	verdict := func(trying func(tasks.Task)) string {
		gate := rig.Must(r.Review.Inbox(r.Ctx, trying)).Requests[0].Gate
		if gate == nil {
			return "none"
		}
		return fmt.Sprint(gate.Passed)
	}
	again := func(tasks.Task) {}
	equal(t, verdict(nil), "true")

	r.Write("bad", "")
	r.Git("add", "bad")
	r.Git("commit", "-qm", "Break main")
	equal(t, verdict(nil), "none")
	equal(t, verdict(again), "false")
	equal(t, verdict(nil), "false")

	r.Register("", board.RunSettings{Gate: []string{"true"}})
	equal(t, verdict(nil), "none")
	equal(t, verdict(again), "true")
}

// The dashboard and the MCP server merge without a Note.
func TestAMergeNeedsNobodyToTellItsWarnings(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	commitOn := func(branch, file string) {
		r.Git("switch", "-qC", branch)
		r.Write(file, branch+"\n")
		r.Git("add", file)
		r.Git("commit", "-qm", "Write "+file)
		r.Git("switch", "-q", "main")
	}
	land := func(branch string) {
		results := rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{Branches: []string{branch}, Into: "next"}))
		equal(t, results[0].Outcome, merge.Landed)
	}
	commitOn("first", "README.md")
	commitOn("second", "NOTES.md")
	land("first")
	commitOn("main", "README.md") // next cannot follow this, which is worth a warning
	land("second")
}

func TestAGateThatFailsAfterItWasReplacedTurnsNoWorkAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	replace := "cp " + proc.Quote(filepath.Join(r.Dir, ".git/next.yaml"), r.Layout.Config())
	r.Configure("project.qualityGates", fmt.Sprintf("[%q]", replace+" && test ! -e a"))
	r.Write(".git/next.yaml", "project:\n  qualityGates: [test -e README.md]\n")
	r.Sling(sling.Request{Name: "ann"}).Finish("a", "")
	results := rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))
	equal(t, len(results), 1)
	equal(t, results[0].Outcome, merge.Landed)
	equal(t, len(r.Messages(mail.Filter{Type: mail.MergeFailed})), 0)
}

func TestAnotherProgramsEntryKeepsItsGate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Git("switch", "-qc", "theirs")
	r.Write("theirs", "")
	r.Git("add", "theirs")
	r.Git("commit", "-qm", "Add theirs")
	r.Git("switch", "-q", "main")
	strict := "test ! -e theirs"
	rig.Must(r.Queue.Enqueue(r.Ctx, rig.Must(r.Queue.Verify(r.Ctx, merge.Entry{Branch: "theirs", Target: "main", Gate: []string{strict}}))))

	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Finish("a", "")
	rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{Branches: []string{ann.Record().Branch}}))
	equal(t, fmt.Sprint(rig.Must(r.Queue.List(r.Ctx, merge.Filter{Open: true}))[0].Gate), "["+strict+"]")

	result := rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))[0]
	equal(t, fmt.Sprint(result.Gate), "["+strict+" test ! -e bad]")
	equal(t, result.Outcome, merge.GateFailed)
}

func TestRecoveryLeavesARevertThatGitIsStillMaking(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{})
	r.Settle()
	landed := r.Git("rev-parse", "main")
	revert := rig.Must(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "unwanted"))
	r.Git("reset", "-q", "--hard", landed) // as before git has moved it
	r.Restart()

	git := exec.Command("/bin/sh", "-c", "read line") // stands for one that has outlived the command
	git.Env = []string{r.Layout.MergeMark(revert.Commit)}
	input := rig.Must(git.StdinPipe())
	testkit.Must(t, git.Start())
	testkit.Must(t, r.Status.Lifecycle.Recover(r.Ctx))
	equal(t, r.Card("t-2").Status, board.StatusTodo)

	testkit.Must(t, input.Close())
	equal(t, proc.ExitCode(git.Wait()), 1)
	testkit.Must(t, r.Status.Lifecycle.Recover(r.Ctx))
	equal(t, r.Card("t-2").Status, board.StatusDone)
}

func TestNothingIsRevertedWhoseRowCannotBeUnticked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{})
	r.Settle()
	plan := filepath.Join(r.Dir, "plan.md")
	testkit.Must(t, os.Remove(plan))
	testkit.Must(t, os.Mkdir(plan, 0o755))
	_, err := r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "unwanted")
	contains(t, fmt.Sprint(err), "the plan cannot be unticked")
	equal(t, r.OnMain("a"), true)
	equal(t, r.Card("t-2").Status, board.StatusDone)
}
