package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// latchedPlan writes a plan with a task for each latch, in a project whose gate passes.
func (w *world) latchedPlan(latches ...latch) {
	var plan strings.Builder
	for i, l := range latches {
		name := string(rune('a' + i))
		plan.WriteString("- [ ] Write " + name + "\n  - run: touch " + name + "; " + l.Wait() + "\n")
	}
	w.Write("plan.md", plan.String())
	w.Run("init", "--gate", "true")
}

func (w *world) awaitLanded(file string) {
	w.T.Helper()
	testkit.Eventually(w.T, file+" has landed", func() bool { return w.Git("ls-tree", "main", "--", file) != "" })
}

func TestADetachedRunIsResumedAfterEverythingWasKilled(t *testing.T) {
	t.Parallel()
	w, first, second := newWorld(t), newLatch(t), newLatch(t)
	w.latchedPlan(first, second)
	contains(t, w.Run("run", "plan.md", "--detach", "--gate", "touch $HOME/gated"), "in the background", "overstory run plan.md --resume")
	contains(t, w.Run("status"), "Nothing needs you")
	first.AwaitReached()

	testkit.Eventually(t, "all is killed", func() bool {
		pids := w.Processes()
		for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} { // none sees another go
			for _, pid := range pids {
				_ = syscall.Kill(pid, sig)
			}
		}
		return len(pids) == 0
	})
	contains(t, w.Run("status"), "1 thing needs you", "overstory run plan.md --resume", "0/2 landed, 1 stopped")

	first.Open()
	w.Run("run", "plan.md", "--resume", "--detach")
	second.AwaitReached()
	back := w.Start("run", "plan.md")
	testkit.Eventually(t, "it follows the run", func() bool { return strings.Contains(back.Output(), "Checking") })
	contains(t, back.Output(), "touch $HOME/gated") // neither command has changed the run
	second.Open()
	contains(t, back.Finish().Out, "2 of 2 tasks landed")
	w.awaitNoProcess()
}

func TestARunGoesOnAtCtrlZAndWhenItsTerminalCloses(t *testing.T) {
	t.Parallel()
	w, first, second, third := newWorld(t), newLatch(t), newLatch(t), newLatch(t)
	w.latchedPlan(first, second, third)
	win := w.openWindow(100, 50, "bash --norc --noprofile")
	win.press("overstory run plan.md", "Enter")
	first.AwaitReached()
	win.shows("0/3 landed")
	win.press("C-z")
	win.shows("goes on in the background", "Stopped")
	first.Open()
	second.AwaitReached()

	win.press("fg", "Enter")
	win.shows("landed   Write a", "1/3 landed")
	win.tmux("kill-server")
	second.Open()
	third.AwaitReached()
	contains(t, w.Run("status"), "Nothing needs you")
	third.Open()
	w.awaitLanded("c")
	w.awaitNoProcess()
}

func TestARunThatIsSuspendedNeedsThePersonAndCanBeStopped(t *testing.T) {
	t.Parallel()
	w, stuck := newWorld(t), newLatch(t)
	w.latchedPlan(stuck)
	run := w.Start("run", "plan.md")
	stuck.AwaitReached()
	run.Signal(syscall.SIGSTOP)
	testkit.Eventually(t, "it is suspended", func() bool { return proc.Suspended(run.PID()) })
	contains(t, w.Run("status"), "its process is suspended", "kill -CONT")
	w.Run("stop", "--all")
	contains(t, run.Finish().Out, "The run was stopped")
	w.awaitNoProcess()
}
