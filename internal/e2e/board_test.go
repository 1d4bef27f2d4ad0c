package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func submitPlan(text string) model.Step {
	return model.Bash("overstory plan submit <<'PLAN'\n" + text + "PLAN")
}

func TestClaudeWritesAPlanThatRuns(t *testing.T) {
	t.Parallel()
	const good = "# Greeting\n\n## TODOs\n- [ ] 1. Greet\n  - files: hello.txt\n  - accept: grep -q hello hello.txt\n"
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"planner-1": model.Steps(
			model.Read("README.md"), model.Write("hello.txt", "too soon\n"),
			model.Bash(`overstory task close "$OVERSTORY_TASK_ID" --reason Done`),
			submitPlan("## TODOs\n- [ ] 1. Greet\n  - after: 7\n"), submitPlan(good)),
		"builder": model.Steps(model.Write("hello.txt", "hello\n"), finish("Greet")),
	}), "true", "claude")
	w.Write("plan.md", "mine\n")
	w.Refused("plan.md exists", "plan", "new", "Greet people", "--out", "plan.md")

	contains(t, w.Run("plan", "new", "Greet people"), "1. Greet", "overstory run plan-2.md")
	equal(t, w.Read("plan.md"), "mine\n")
	equal(t, w.Read("plan-2.md"), good)
	for _, text := range []string{"Greet people", "has handed in no plan", "the plan cannot run", "no files: line"} {
		if !server.Heard(text, "planner-1") {
			t.Errorf("the planner was never told %q", text)
		}
	}
	equal(t, w.Git("for-each-ref", "refs/overstory", "refs/heads/overstory"), "") // it wrote nothing
	contains(t, w.Run("run", "plan-2.md"), "1 of 1 task landed")

	w.Refused("handed in no plan", "plan", "new", "Something that it has nothing to say about")
	equal(t, w.Run("task", "list"), "No tasks.\n")
}

func TestClaudeMendsWhatTheOwnerRejects(t *testing.T) {
	t.Parallel()
	w, _ := newModelWorld(t, model.Steps(model.Write("a.txt", "colour\n"), finish("Write")).
		On("Spell it color", model.Bash("echo color > a.txt"), finish("Respell")), "true", "claude")
	w.Write("plan.md", "- [ ] Write a\n")
	run := w.Start("run", "plan.md", "--review")
	waits := func(request string) {
		testkit.Eventually(t, request+" waits", func() bool { return strings.Contains(w.Run("board", "inbox"), "board accept "+request) })
	}
	waits("r-1")
	w.Run("board", "reject", "r-1", "--reason", "Spell it color")
	waits("r-2")
	equal(t, w.Git("ls-tree", "--name-only", "main", "a.txt"), "")
	w.Run("board", "accept", "t-2")
	contains(t, run.Finish().String(), "1 of 1 task landed")
	equal(t, w.Read("a.txt"), "color\n")
}

func TestARunWaitsOutARateLimit(t *testing.T) {
	t.Parallel()
	var limited atomic.Bool
	limited.Store(true)
	work := func(file string) model.Script { return model.Steps(model.Write(file, "text\n"), finish("Write")) }
	first, second := work("a.txt"), work("b.txt")
	w, _ := newModelWorld(t, func(c model.Conversation) model.Step {
		switch {
		case limited.Load():
			return model.Fail(429)
		case strings.HasPrefix(c.Agent, "builder-2"):
			return first(c)
		}
		return second(c)
	}, "true", "claude")
	w.Run("config", "set", "watchdog.backoff", "1s")
	w.Write("plan.md", "- [ ] Write a\n  - files: a.txt\n- [ ] Write b\n  - files: b.txt\n")

	run := w.Start("run", "plan.md", "--parallel", "1")
	testkit.Eventually(t, "it waits", func() bool { return strings.Contains(run.Output(), "limit is reached; tries again at") })
	limited.Store(false)
	testkit.Eventually(t, "the run finishes", func() bool { return strings.Contains(run.Output(), "2 of 2 tasks landed") })
	equal(t, run.Finish().Status, 0)
}

func TestAnAgentThatAlwaysExitsIsGivenUp(t *testing.T) {
	t.Parallel()
	w, _ := newModelWorld(t, model.Steps(), "true", "claude")
	starts, cli := filepath.Join(t.TempDir(), "starts"), filepath.Join(t.TempDir(), "claude")
	testkit.Must(t, os.WriteFile(cli, []byte("#!/bin/sh\necho start >> "+starts+"\necho 'Not logged in' >&2\nexit 1\n"), 0o755))
	w.Run("config", "set", "runtime.claude.path", cli)
	w.Write("plan.md", "- [ ] Write a\n")

	o := w.Refused("Not logged in", "run", "plan.md")
	equal(t, strings.Count(o.Out, "The run was paused"), 1)
	contains(t, w.Run("task", "show", "t-2"), "Not logged in")
	tried, err := os.ReadFile(starts)
	testkit.Must(t, err)
	equal(t, strings.Count(string(tried), "start"), 3)

	w.Run("watch") // a new loop ends at once, and starts nothing
	again, err := os.ReadFile(starts)
	testkit.Must(t, err)
	equal(t, string(again), string(tried))
}

func TestFailedStartsAreCountedAcrossLoops(t *testing.T) {
	t.Parallel()
	w, second := newWorld(t), newLatch(t)
	w.Write("plan.md", twoSteps)
	w.Run("init", "--gate", "true")
	starts := w.At(t.TempDir())
	w.Run("config", "set", "worktrees.setup", fmt.Sprintf(
		`case $PWD in */scratch/*) exit; esac; cd %s; echo >> count; [ $(wc -l < count) -ne 2 ] || { %s; }; exit 1`, proc.Quote(starts.Dir), second.Wait()))
	first := w.Start("run", "plan.md")
	second.AwaitReached()
	first.Signal(syscall.SIGKILL)
	first.Finish()

	w.Refused("its agents fail to start", "run", "plan.md")
	equal(t, len(starts.Read("count")), 3+1) // nobody saw how the second ended
}

func TestOneOfManyGetsADeadAgentsTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	task := w.Task("Contested")
	w.Run("sling", task, "--name", "first", "--run", "exit 1")
	w.Await("first", "exited")

	rivals := [][]string{
		{"sling", task, "--name", "heir", "--takeover", "first", "--run", "sleep 600"},
		{"sling", task, "--name", "second", "--run", "sleep 600"},
		{"sling", task, "--name", "third", "--run", "sleep 600"},
	}
	outcomes := make([]outcome, len(rivals))
	var racing sync.WaitGroup
	for i, args := range rivals {
		racing.Go(func() { outcomes[i] = w.Try(args...) })
	}
	racing.Wait()
	holder := ask[struct{ HeldBy string }](w, "task", "show", task).HeldBy
	for i, o := range outcomes {
		if won := slices.Contains(rivals[i], holder); won != (o.Status == 0) {
			t.Errorf("%s holds the task, and %v exited with %d: %s", holder, rivals[i], o.Status, o)
		} else if !won {
			contains(t, o.Err, "already has an agent, "+holder)
		}
	}
}

func TestAKBBoardIsImportedOnce(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(testkit.Reference(t, "kb/kb.db"))
	w := newWorld(t)
	w.Run("init")
	contains(t, w.Run("board", "import-kb", dir, "--as", "shop", "--json"), `"imported":8,"updated":0,"unassigned":3,"comments":4,"links":1`)
	contains(t, w.Run("board", "import-kb", dir, "--as", "shop"), "Imported 0 tasks", "Skipped")
	contains(t, w.Run("board"), "Build the checkout form")
}
