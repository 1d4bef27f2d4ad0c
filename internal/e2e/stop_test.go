package e2e

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestStoppingEndsProcessesAndKeepsEveryEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	for _, name := range []string{"b1", "b10"} {
		stuck := newLatch(t)
		// One child leaves its parent and its group, and one ignores SIGTERM.
		w.Run("sling", w.Task("Work of "+name), "--name", name, "--files", name, "--run",
			`mkdir `+name+` && cd `+name+` && echo kept > committed && git add . && git commit -qm Part &&
			echo edit >> committed && echo new > untracked
			(set -m; sleep 600 &); (trap '' TERM HUP; sleep 600) & `+stuck.Wait())
		stuck.AwaitReached()
	}

	contains(t, w.Run("stop", "b1"), "Stopped b1", "overstory/b1/t-1")
	contains(t, w.Run("stop", "b1"), "was not running")
	equal(t, w.Agent("b1").Phase, "stopped")
	equal(t, w.Agent("b10").State, "working")
	equal(t, w.Tmux("list-sessions", "-F", "#S"), w.Agent("b10").TmuxSession+"\n")
	contains(t, w.Run("worktree", "clean", "--all"), "Kept b1:", "Kept b10:")

	w.Run("mail", "send", "--to", "b10", "--subject", "Unread", "--body", "still here")
	w.Run("stop", "--all")
	if left := w.Processes(); len(left) > 0 {
		t.Fatalf("processes %v are left", left)
	}

	type detail struct{ AgentName, SavedRef string }
	cleaned := ask[struct{ Details []detail }](w, "worktree", "clean", "--all", "--force").Details
	equal(t, len(cleaned), 2)
	w.Git("gc", "-q", "--prune=now")
	for _, c := range cleaned {
		equal(t, w.Git("show", c.SavedRef+":"+c.AgentName+"/committed"), "kept\nedit")
		equal(t, w.Git("show", c.SavedRef+":"+c.AgentName+"/untracked"), "new")
	}
	equal(t, strings.Count(w.Git("worktree", "list"), "\n"), 0)
	contains(t, w.Run("mail", "check", "--agent", "b10"), "still here")

	// Their tasks and their files are free again.
	w.Run("sling", "t-1", "--name", "b1", "--files", "b1,b10", "--run", "true")
}

func TestStopAllEndsARunInAnotherTerminal(t *testing.T) {
	t.Parallel()
	w, stuck := newWorld(t), newLatch(t)
	w.Write("plan.md", "- [ ] Work\n  - run: touch work\n")
	run := w.Start("run", "plan.md", "--gate", "test ! -e work || { "+stuck.Wait()+"; }")
	stuck.AwaitReached()

	w.Run("stop", "--all")
	o := run.Finish()
	equal(t, o.Status, 1)
	contains(t, o.Out, "The run was stopped")
	w.awaitNoProcess()

	stuck.Open()
	w.Run("run", "plan.md", "--gate", "true")
	equal(t, w.Git("log", "--first-parent", "--format=%s"), "Work\nFirst commit")
}

func TestAttachShowsThePaneAndComesBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("Ask"), "--name", "asker", "--run", `echo 'What colour?'; read colour; echo "$colour" > colour; sleep 600`)

	theirs := func(args ...string) string {
		out, err := proc.Cmd{Args: append([]string{"tmux", "-L", "theirs", "-f", "/dev/null"}, args...), Dir: w.Dir, Env: w.Env}.Output(t.Context())
		testkit.Must(t, err)
		return string(out)
	}
	shows := func(text string) {
		testkit.Eventually(t, "the terminal shows "+text, func() bool { return strings.Contains(theirs("capture-pane", "-p"), text) })
	}
	theirs("new-session", "-d", "sh", "-c", "overstory attach asker && echo back again; sleep 600")
	defer theirs("kill-server")
	shows("What colour?")
	theirs("send-keys", "green", "Enter")
	testkit.Eventually(t, "the answer has arrived", func() bool { return strings.Contains(w.Run("diff", "asker"), "+green") })
	theirs("send-keys", "C-q")
	shows("back again")
	equal(t, w.Agent("asker").State, "working")
}

// macOS hides the environment of Apple's own programs. One without the mark stands in.
func TestStoppingEndsProcessesThatShowNoMark(t *testing.T) {
	t.Parallel()
	w, stuck := newWorld(t), newLatch(t)
	w.Run("init", "--gate", "true")
	hidden := `(trap '' HUP; set -m; sleep 600 &); trap '' HUP; ` + stuck.Wait()
	w.Run("sling", w.Task("Hide"), "--name", "b1", "--run", "exec env -u OVERSTORY_MARK bash -c "+proc.Quote(hidden))
	stuck.AwaitReached()
	w.Run("stop", "b1")
	w.awaitNoProcess()
}
