package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func (r running) awaitOutput(t testing.TB, text string) {
	t.Helper()
	testkit.Eventually(t, "it has said "+text, func() bool { return strings.Contains(r.Output(), text) })
}

// stalledRun leaves a run stopped with one task at work, and one in the queue
// behind an edit that has been undone since.
func stalledRun(t *testing.T) *world {
	w, slow := newWorld(t), newLatch(t)
	w.Write("plan.md", "- [ ] Slow\n  - files: slow\n  - run: echo 1 >> slow; "+slow.Wait()+"\n- [ ] Queued\n  - files: README.md\n  - run: echo BROKEN > README.md\n")
	w.Write("README.md", "mine\n")
	run := w.Start("run", "plan.md", "--gate", "true")
	slow.AwaitReached()
	run.awaitOutput(t, "would overwrite")
	run.Signal(syscall.SIGINT)
	run.Finish()
	w.Git("checkout", "README.md")
	slow.Open()
	return w
}

func TestARerunWithAnotherTargetLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	w := stalledRun(t)
	main := w.Git("rev-parse", "main")
	o := w.Try("run", "plan.md", "--into", "next")
	contains(t, o.String(), "2 of 2 tasks landed on next", `"Queued" was begun for main`)
	equal(t, w.Git("rev-parse", "main"), main)
	equal(t, w.Git("show", "next:slow", "next:README.md"), "1\nBROKEN")
	equal(t, w.Git("show", "refs/overstory/saved/builder-2/1:slow"), "1")
}

func TestARerunKeepsItsReviewAndItsBudgetUntilTheyAreChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("plan.md", "- [ ] Fail\n  - run: false\n")
	rerun := func(flags ...string) board.RunSettings {
		w.Refused("0 of 1 task landed", append([]string{"run", "plan.md", "--gate", "true"}, flags...)...)
		return ask[struct{ Run board.RunSettings }](w, "task", "show", "t-1").Run
	}
	rerun("--review", "--budget", "5")
	kept := rerun()
	equal(t, kept.Review, true)
	equal(t, kept.BudgetUSD, 5)
	changed := rerun("--review=false", "--budget", "9")
	equal(t, changed.Review, false)
	equal(t, changed.BudgetUSD, 9)
}

func TestARunOutlivesItsReader(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("plan.md", "- [ ] One\n  - run: echo 1 >> log\n- [ ] Two\n  - run: echo 2 >> log\n")
	pipe := proc.Shell(w.Dir, proc.Quote(programPath(t))+" run plan.md --gate true 2>&1 | head -n 1")
	pipe.Env = w.Env
	testkit.Must(t, pipe.Run(t.Context()))
	equal(t, w.Read("log"), "1\n2\n")
}

func TestARunSaysWhoseFilesItWaitsFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("First"), "--name", "early", "--files", "log", "--run", "echo 1 >> log")
	w.Await("early", "completed")
	w.Write("plan.md", "- [ ] Second\n  - files: log\n  - run: echo 2 >> log\n")
	run := w.Start("run", "plan.md")
	run.awaitOutput(t, "early owns its files")
	w.Run("merge", "--all")
	equal(t, run.Finish().Status, 0)
	equal(t, w.Read("log"), "1\n2\n")
}

func TestARunShowsWhatItsAgentsAsk(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Write("plan.md", "- [ ] Paint\n  - run: overstory mail send --to orchestrator --type question --subject 'Which colour?' --body Body; overstory mail wait; touch painted\n")
	run := w.Start("run", "plan.md")
	run.awaitOutput(t, "Which colour?")
	w.Run("mail", "reply", w.AwaitLetters(1, "--type", "question")[0].ID, "--body", "White")
	contains(t, run.Finish().String(), "1 of 1 task landed")
}
