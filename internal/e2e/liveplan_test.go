package e2e

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestARunFollowsItsPlan(t *testing.T) {
	t.Parallel()
	w, slow := newWorld(t), newLatch(t)
	first := "- [ ] 1. Slow\n  - run: echo 1 >> log; " + slow.Wait() + "\n"
	w.Write("plan.md", first+"- [ ] 2. Unwanted\n  - run: echo 2 >> log\n- [ ] 3. Old words\n  - run: echo 3 >> log\n")
	run := w.Start("run", "plan.md", "--gate", "true")
	slow.AwaitReached()

	// A second command can neither redirect the run nor, by its end, stop it.
	w.Refused("lands on main, not on try", "run", "plan.md", "--into", "try")
	second := w.Start("run", "plan.md", "--parallel", "2")
	second.awaitOutput(t, "parallel is 2")
	second.Signal(syscall.SIGINT)
	contains(t, second.Finish().Out, "The run goes on")

	w.Write("plan.md", first+"- [~] 2. Unwanted\n  - run: echo 2 >> log\n- [ ] 3. Old words\n  - run: echo three >> log\n")
	run.awaitOutput(t, "overstory plan accept")
	status := w.Run("status")
	contains(t, status, "run: echo three >> log")
	w.Run(strings.Fields(regexp.MustCompile(`plan accept .*`).FindString(status))...)

	edited := time.Now()
	w.Write("plan.md", strings.Replace(w.Read("plan.md"), "Old words", "New words", 1))
	slow.Open()
	o := run.Finish()
	equal(t, o.Status, 0)
	equal(t, time.Since(edited) >= 30*time.Second, true)
	contains(t, o.Out, "2 of 3 tasks landed", "New words")
	equal(t, w.Read("log"), "1\nthree\n")
	contains(t, w.Read("plan.md"), "[x] 1.", "[~] 2.", "[x] 3. New words")
	w.awaitNoProcess()
}
