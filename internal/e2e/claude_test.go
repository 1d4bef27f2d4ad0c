package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// finish is how a scripted worker ends: it commits, and closes its task.
func finish(message string) model.Step {
	return model.Bash(`git add -A && git commit -qm "` + message + `" && overstory task close "$OVERSTORY_TASK_ID" --reason "` + message + `"`)
}

func TestClaudeRunsAPlanAndRepairsWhatFailsTheGate(t *testing.T) {
	t.Parallel()
	const gate = `for f in *.sh; do [ ! -e "$f" ] || sh -n "$f" || exit; done`
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"builder-2": model.Steps(model.Write("greet.sh", "echo \"hello, $1\"\n"), model.Bash("sh greet.sh you"), finish("Greet")),
		"builder-3": model.Steps(model.Write("count.sh", "if true; then seq 3\n"), finish("Count")).
			On("Syntax error", model.Bash("echo fi >> count.sh"), finish("Close the if")),
		"builder-4": model.Steps(model.Bash("sh greet.sh world > out.txt"), model.Write("../escape.txt", "out\n"), finish("Use it")),
	}), gate, "claude")
	w.Write("plan.md", `# Scripts

Keep to POSIX sh.

## TODOs
- [ ] 1. Write a greeter
  - files: greet.sh
- [ ] 2. Write a counter
  - files: count.sh
- [ ] 3. Greet the world
  Put the greeter's output in out.txt.
  - after: 1
  - files: out.txt
`)
	w.Commit("Plan")

	o := w.Try("run", "plan.md")
	if o.Status != 0 {
		t.Fatalf("run failed:\n%s", o)
	}
	contains(t, o.String(), "returned", "3 of 3 tasks landed on main")
	equal(t, w.Read("out.txt"), "hello, world\n")
	equal(t, w.Read("count.sh"), "if true; then seq 3\nfi\n")
	equal(t, w.Git("ls-tree", "-r", "--name-only", "main"), ".overstory/config.yaml\nREADME.md\ncount.sh\ngreet.sh\nout.txt\nplan.md")
	equal(t, w.Git("status", "--porcelain"), "M plan.md")
	everyTipPassed(t, w, "main", gate)

	for agent, text := range map[string]string{
		"builder-2": "hello, you",                          // its command ran
		"builder-3": "Merge failed",                        // the gate's output came as mail
		"builder-4": "Put the greeter's output in out.txt", // the overlay reached it
	} {
		if !server.Heard(text, agent) {
			t.Errorf("%s was never told %q", agent, text)
		}
	}
	if _, err := os.Stat(filepath.Join(w.trees().Worktrees(), "escape.txt")); err == nil {
		t.Error("a write outside the worktree was let through")
	}
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })
}

// everyTipPassed runs gate on every commit that a branch has pointed at.
func everyTipPassed(t *testing.T, w *world, branch, gate string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "check")
	w.Git("clone", "-q", "--shared", ".", dir)
	for commit := range strings.FieldsSeq(w.Git("reflog", "--format=%H", "refs/heads/"+branch)) {
		w.At(dir).Git("checkout", "-q", commit)
		if _, err := proc.Shell(dir, gate).Output(t.Context()); err != nil {
			t.Errorf("%s pointed at %s, which fails the gate: %v", branch, commit, err)
		}
	}
}
