package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// stay is the command of an agent that only has to be there.
const stay = "sleep 600"

// newTeam returns a world in which sup supervises t-1, and the same as sup sees it.
func newTeam(t *testing.T) (w, sup *world) {
	w = newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("supervisor", "start", "--task", w.Task("The batch"), "--name", "sup", "--run", "while overstory mail wait; do :; done")
	return w, w.As("sup").In(".overstory/worktrees/sup")
}

// Sling starts a command on a new task, and returns the task.
func (w *world) Sling(name, command string, flags ...string) (task string) {
	w.T.Helper()
	task = w.Task("The task of " + name)
	w.Run(append([]string{"sling", task, "--name", name, "--run", command}, flags...)...)
	return task
}

func TestASupervisorCannotModifyCode(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(
		model.Write("main.go", "package main\n"),
		model.Bash("echo more >> README.md"),
		model.Bash(`overstory task create Push && overstory sling t-2 --name pusher --run 'git push origin HEAD:main'`),
		model.Write(".overstory/specs/t-2.md", "A spec\n"),
		model.Read(".overstory/agents/sup/overlay.md"),
	), "true", "claude")
	w.Run("supervisor", "start", "--task", w.Task("The batch"), "--name", "sup")
	w.Await("sup", "idle")
	requests := server.Requests("sup")
	results := requests[len(requests)-1].Texts(model.Result)
	contains(t, results[0], "does not change the repository")
	contains(t, results[1], "does not change the repository")
	contains(t, results[2], "Created t-2", "push")
	contains(t, results[3], "created")
	contains(t, results[4], "The batch")
	equal(t, w.Agent("pusher"), agent{})
	equal(t, w.In(".overstory/worktrees/sup").Git("status", "--porcelain"), "")
	equal(t, w.Read(".overstory/specs/t-2.md"), "A spec\n")

	sup := w.As("sup")
	sup.Refused("outside your worktree", "sling", "t-2", "--name", "stray", "--run", "echo x > /etc/overstory-stray")
	sup.Run("sling", "t-2", "--name", "fine", "--files", "a", "--run", "echo a > a")
}

func TestAWorkerCannotDieInSilence(t *testing.T) {
	t.Parallel()
	w, sup := newTeam(t)
	sup.Sling("dying", "overstory mail wait")
	testkit.Must(t, syscall.Kill(w.Await("dying", "awaits-mail").PID, syscall.SIGKILL))
	contains(t, w.AwaitLetters(1, "--type", "worker_died", "--to", "sup")[0].Subject, "dying")
	contains(t, sup.Refused("not running", "nudge", "dying", "--json").Out, `"delivered":false`)

}

// race runs n commands at once, and returns the outcomes of those that failed.
func (w *world) race(n int, args func(i int) []string) (failed []outcome) {
	outcomes := make([]outcome, n)
	var racing sync.WaitGroup
	for i := range n {
		racing.Go(func() { outcomes[i] = w.Try(args(i)...) })
	}
	racing.Wait()
	for _, o := range outcomes {
		if o.Status != 0 {
			failed = append(failed, o)
		}
	}
	return failed
}

func TestParallelGroupAddsAreAllKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("group", "create", "batch", w.Task("The first"))
	failed := w.race(16, func(i int) []string {
		return []string{"group", "add", "batch", fmt.Sprint("x-", i), "--skip-validation"}
	})
	equal(t, fmt.Sprint(failed), "[]")
	equal(t, ask[struct{ Total int }](w, "group", "status", "batch").Total, 1+16)
}

func TestEightSlingsRace(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{3, 8} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Git("remote", "add", "origin", w.Dir)
			w.Git("fetch", "-q", "origin")
			w.Git("checkout", "-q", "-b", "work", "--track", "origin/main")
			w.Git("config", "branch.autoSetupMerge", "always") // which would make each write .git/config
			w.Run("init", "--gate", "true")
			w.Run("config", "set", "agents.maxConcurrent", fmt.Sprint(limit))
			failed := w.race(8, func(i int) []string {
				return []string{"sling", fmt.Sprint("x-", i), "--skip-task-check", "--name", fmt.Sprint("b", i), "--run", stay}
			})
			for _, o := range failed {
				contains(t, o.Err, "agents.maxConcurrent")
			}
			trees, err := filepath.Glob(w.trees().Worktrees() + "/b*")
			testkit.Must(t, err)
			branches := strings.Fields(w.Git("for-each-ref", "--format=%(refname)", "refs/heads/overstory"))
			equal(t, [...]int{8 - len(failed), len(ask[[]agent](w, "agents", "--all")), len(trees), len(branches)}, [...]int{limit, limit, limit, limit})
		})
	}
}

func TestATaskThatIsTakenOverTwiceHasOneOwner(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Sling("old", stay)
	w.Run("stop", "old")
	failed := w.race(2, func(i int) []string {
		return []string{"sling", "--takeover", "old", "--name", fmt.Sprint("new", i), "--run", stay}
	})
	equal(t, len(failed), 1)
	contains(t, failed[0].Err, "already has an agent")
	equal(t, len(ask[[]agent](w, "agents")), 1)
}
