package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// branchWith makes a branch off main that adds one file.
func branchWith(w *world, name, file string) {
	w.Git("switch", "-qc", name, "main")
	w.Write(file, name+"\n")
	w.Commit("Add " + file)
	w.Git("switch", "-q", "main")
}

func gatedWorld(t *testing.T, gate string) *world {
	t.Helper()
	w := newWorld(t)
	w.Run("init", "--gate", gate)
	w.Commit("Set up")
	return w
}

func TestSixteenBranchesShareTheirGateRuns(t *testing.T) {
	t.Parallel()
	for culprit, want := range map[string]struct{ landed, runs int }{"none": {16, 2}, "f11": {15, 10}} {
		runs := testkit.Repo{T: t, Dir: t.TempDir()}
		w := gatedWorld(t, fmt.Sprintf("printf x >> %s/count; test ! -e %s", runs.Dir, culprit))
		args := []string{"merge"}
		for i := range 16 {
			branchWith(w, fmt.Sprint("b", i), fmt.Sprint("f", i))
			args = append(args, "--branch", fmt.Sprint("b", i))
		}
		o := w.Try(args...)
		equal(t, strings.Count(o.Out, "Landed "), want.landed)
		equal(t, o.Status, 16-want.landed)
		if got := len(runs.Read("count")); got > want.runs {
			t.Errorf("with the culprit %s the gate ran %d times", culprit, got)
		}
	}
}

func TestTwoMergesAtOnceLandEachBranchOnce(t *testing.T) {
	t.Parallel()
	w := gatedWorld(t, "true")
	for _, name := range []string{"a", "b", "c"} {
		branchWith(w, name, name)
	}
	first, second := w.Start("merge", "--branch", "a", "--branch", "b"), w.Start("merge", "--branch", "b", "--branch", "c")
	for _, o := range []outcome{first.Finish(), second.Finish()} {
		if o.Status != 0 {
			t.Errorf("a merge failed:\n%s", o)
		}
	}
	equal(t, w.Git("rev-list", "--merges", "--count", "main"), "3")
}

// pauseAt makes a git hook of that name wait, the first time that it runs for
// main. It returns what waits until the hook does, and what lets it go on.
func pauseAt(t *testing.T, w *world, hook, condition string) (reached, release func()) {
	t.Helper()
	flag := filepath.Join(t.TempDir(), "flag")
	script := fmt.Sprintf("#!/bin/sh\n%s && mkdir %s 2>/dev/null || exit 0\nwhile [ -d %[2]s ] && [ ! -e %[2]s/go ]; do sleep 0.02; done\n", condition, flag)
	testkit.Must(t, os.MkdirAll(filepath.Join(w.Dir, ".git/hooks"), 0o755))
	testkit.Must(t, os.WriteFile(filepath.Join(w.Dir, ".git/hooks", hook), []byte(script), 0o755))
	reached = func() {
		testkit.Eventually(t, hook+" runs", func() bool { _, err := os.Stat(flag); return err == nil })
	}
	return reached, func() { testkit.Must(t, os.WriteFile(filepath.Join(flag, "go"), nil, 0o644)) }
}

const mainIsMoving = `[ "$1" = prepared ] && grep -q refs/heads/main`

func TestAKilledMergeIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for hook, condition := range map[string]string{"commit-msg": "true", "reference-transaction": mainIsMoving, "post-merge": "true"} {
		t.Run(hook, func(t *testing.T) {
			t.Parallel()
			w := gatedWorld(t, "true")
			branchWith(w, "a", "a")
			reached, release := pauseAt(t, w, hook, condition)
			merging := w.Start("merge", "--branch", "a")
			reached()
			merging.Signal(syscall.SIGKILL)
			merging.Finish()
			release()

			w.Run("merge", "--all")
			equal(t, w.Git("rev-list", "--merges", "--count", "main"), "1")
			equal(t, w.Read("a"), "a\n")
			equal(t, w.Git("status", "--porcelain"), "")
		})
	}
}

func TestStoppingAnAgentDoesNotCutItsMergeInHalf(t *testing.T) {
	t.Parallel()
	w := gatedWorld(t, "true")
	branchWith(w, "a", "a")
	reached, release := pauseAt(t, w, "reference-transaction", mainIsMoving)
	w.Run("sling", w.Task("Land a"), "--name", "lander", "--capability", "merger", "--run", "overstory merge --branch a")
	reached()
	w.Run("stop", "lander")
	release()

	testkit.Eventually(t, "the landing is on record", func() bool {
		return strings.Contains(w.Try("merge", "--all").Out, "Nothing is queued")
	})
	equal(t, w.Git("reflog", "-1", "--format=%gs", "main"), "overstory: Fast-forward")
	equal(t, w.Git("rev-list", "--merges", "--count", "main"), "1")
	equal(t, w.Git("status", "--porcelain"), "")
}
