package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// latch is a file that a worker's command waits for, so that a test decides when
// it goes on.
type latch struct {
	t    testing.TB
	path string
}

func newLatch(t testing.TB) latch { return latch{t, filepath.Join(t.TempDir(), "latch")} }

// Wait returns the shell command that says it has arrived, then waits.
func (l latch) Wait() string {
	return fmt.Sprintf("touch %[1]s.reached; until [ -e %[1]s ]; do sleep 0.05; done", proc.Quote(l.path))
}

func (l latch) AwaitReached() {
	l.t.Helper()
	testkit.Eventually(l.t, "a worker has reached the latch", func() bool { return os.Remove(l.path+".reached") == nil })
}

func (l latch) Open() { testkit.Must(l.t, os.WriteFile(l.path, nil, 0o644)) }

func (w *world) awaitNoProcess() {
	w.T.Helper()
	testkit.Eventually(w.T, "no process is left", func() bool { return len(w.Processes()) == 0 })
}

func TestRunLeavesThePersonsCheckoutAsItWas(t *testing.T) {
	t.Parallel()
	const gate = "! grep -rq BROKEN --include=*.txt ."
	w := newWorld(t)
	w.Write("staged.md", "old\n")
	w.Write("edited.md", "old\n")
	w.Write("CLAUDE.md", "The project's own.\n")
	w.Write(".gitignore", ".env\n")
	w.Commit("More files")
	w.Git("checkout", "-qb", "feature")
	main := w.Git("rev-parse", "main")

	w.Write("staged.md", "staged\n")
	w.Git("add", "staged.md")
	w.Write("staged.md", "staged, then edited\n")
	w.Write("edited.md", "edited\n")
	w.Write("untracked.md", "mine\n")
	w.Write(".env", "SECRET=1\n")
	var plan strings.Builder
	for i, text := range []string{"one", "two", "BROKEN", "four", "five", "six"} {
		fmt.Fprintf(&plan, "- [ ] Write %[1]d\n  - files: %[1]d.txt\n  - run: test -e .env && echo %[2]s > %[1]d.txt && git add -A\n", i, text)
	}
	w.Write("plan.md", plan.String())
	w.Run("init", "--gate", gate)
	w.Run("config", "set", "worktrees.copy", ".env")
	state := func() string {
		return w.Git("status", "--porcelain", "--branch") + w.Git("diff") + w.Git("diff", "--cached") + w.Git("stash", "list") + w.Read(".env")
	}
	before := state()

	w.Refused("5 of 6 tasks landed on feature", "run", "plan.md")
	equal(t, state(), before)
	equal(t, w.Git("rev-parse", "main"), main)
	equal(t, w.Git("diff", "--name-only", "main", "feature"), "0.txt\n1.txt\n3.txt\n4.txt\n5.txt")
	equal(t, w.Git("log", "--format=", "--name-only", "--branches", "--", ".overstory", ".claude", ".env"), "")
	everyTipPassed(t, w, "feature", gate)
	w.awaitNoProcess()
}

func TestAnInterruptedRunResumes(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "kill -9": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, slow := newWorld(t), newLatch(t)
			w.Write("plan.md", "- [ ] First\n  - run: echo 1 >> log\n- [ ] Second\n  - run: echo 2 >> log; "+slow.Wait()+"\n- [ ] Third\n  - run: echo 3 >> log\n")
			run := w.Start("run", "plan.md", "--gate", "true")
			slow.AwaitReached()
			run.Signal(sig)
			if o := run.Finish(); sig == syscall.SIGINT {
				equal(t, o.Status, 1)
				contains(t, o.Out, "1 of 3 tasks landed", "Go on with: overstory run plan.md --gate true")
				w.awaitNoProcess()
			}

			w.Git("checkout", "-qb", "elsewhere") // the run keeps the target that it began with
			slow.Open()
			contains(t, w.Run("run", "plan.md", "--gate", "true"), "3 of 3 tasks landed on main")
			equal(t, w.Git("show", "main:log"), "1\n2\n3")
			w.awaitNoProcess()
		})
	}
}

func TestTwoPlansShareOneLoop(t *testing.T) {
	t.Parallel()
	w, first, second := newWorld(t), newLatch(t), newLatch(t)
	w.Run("init", "--gate", "true")
	w.Write("a.md", "- [ ] A\n  - files: a\n  - run: "+first.Wait()+"; touch a\n")
	w.Write("b.md", "- [ ] B\n  - files: b\n  - run: "+second.Wait()+"; touch b\n- [ ] C\n  - files: b\n  - run: echo c > b\n")
	leader := w.Start("run", "a.md")
	first.AwaitReached()
	follower := w.Start("run", "b.md")
	second.AwaitReached()

	first.Open()
	equal(t, leader.Finish().Status, 0)
	second.Open()
	equal(t, follower.Finish().Status, 0)
	equal(t, w.Git("ls-tree", "--name-only", "main"), "README.md\na\nb")
	w.awaitNoProcess()
}

func TestRunInsideAHostileTmux(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	home := w.At(w.Env.Get("HOME"))
	home.Write("shell", "#!/bin/sh\necho 'this shell takes no scripts' >&2\nexit 1\n")
	shell := filepath.Join(home.Dir, "shell")
	testkit.Must(t, os.Chmod(shell, 0o755))
	home.Write(".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\nset -g remain-on-exit on\nset -g default-command 'exit 1'\nset -g default-shell "+shell+"\n")
	w.Write("sub dir/plan #1;.md", "- [ ] Say where\n  - run: echo \"$OVERSTORY_AGENT_NAME in ${PWD##*/} with $ODD\" > where.txt\n")

	const odd = `'a' "b" $c #(d) ; e`
	theirs := func(args ...string) string {
		cmd := proc.Cmd{Args: append([]string{"tmux", "-u", "-L", "theirs"}, args...), Dir: filepath.Join(w.Dir, "sub dir"), Env: w.Env.With("SHELL="+shell, "ODD="+odd)}
		out, err := cmd.Output(t.Context())
		testkit.Must(t, err)
		return string(out)
	}
	theirs("new-session", "-d", "-s", "mine", programPath(t), "run", "plan #1;.md", "--gate", "true")
	defer theirs("kill-server")
	testkit.Eventually(t, "the run has ended", func() bool { return theirs("list-panes", "-a", "-F", "#{pane_dead}") == "1\n" })

	screen := theirs("capture-pane", "-p", "-S", "-", "-t", "mine")
	contains(t, screen, "1 of 1 task landed on main")
	if strings.Contains(screen, "░") {
		t.Errorf("the progress bar was left on the screen:\n%s", screen)
	}
	equal(t, w.Read("where.txt"), "builder-2 in builder-2 with "+odd+"\n")
	equal(t, theirs("list-sessions", "-F", "#S"), "mine\n")
}
