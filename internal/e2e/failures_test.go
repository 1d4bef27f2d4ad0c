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

// Each of the first eight tests has a supervisor make one of the mistakes that
// supervisors make.

// stay is the command of an agent that only has to be there.
const stay = "sleep 600"

// newTeam returns a world in which sup supervises t-1, and the same as sup sees it.
func newTeam(t *testing.T, settings ...string) (w, sup *world) {
	w = newWorld(t)
	w.Run("init", "--gate", "true")
	for i := 0; i < len(settings); i += 2 {
		w.Run("config", "set", settings[i], settings[i+1])
	}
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

func TestAFileCannotHaveTwoOwners(t *testing.T) {
	_, sup := newTeam(t)
	first := sup.Sling("b1", stay, "--files", "api/")
	sup.Sling("b2", stay, "--files", "web/a.go")
	task := sup.Task("Another")
	for _, files := range []string{"api/server.go", "**/*.go", "web"} {
		sup.Refused("overlaps what", "sling", task, "--name", "b3", "--files", files, "--run", stay)
	}
	sup.Refused("overlaps what b1 owns", "scope", "add", "b2", "api/x.go")
	sup.Refused("already has an agent", "sling", first, "--name", "b3", "--files", "c", "--run", stay)
	sup.Run("sling", "--takeover", "b1", "--name", "b3", "--run", stay)
	contains(t, sup.Run("agents", "discover", "--capability", "builder"), "b3", "api")
}

func TestMergeReadyCannotComeEarly(t *testing.T) {
	w, sup := newTeam(t)
	task := sup.Sling("b1", stay, "--files", "a")
	ready := []string{"mail", "send", "--to", "coordinator", "--subject", "Merge ready: overstory/b1/" + task, "--body", "Verified", "--type", "merge_ready"}
	done := []string{"mail", "send", "--to", "sup", "--subject", "Done", "--body", "Done", "--type", "worker_done"}
	b1 := w.As("b1").In(".overstory/worktrees/b1")
	b1.Refused("no commits", done...)
	b1.Write("a", "a\n")
	b1.Write("b", "b\n")
	b1.Refused("uncommitted", done...)
	b1.Commit("Too much")
	b1.Refused("b", done...)
	b1.Git("rm", "-q", "b")
	b1.Commit("Only a")
	b1.Refused("exitCode is 1", append(done, "--payload", `{"beadId":"`+task+`","exitCode":1}`)...)
	sup.Refused("has not finished", ready...)
	equal(t, len(w.Letters("--to", "coordinator")), 0)

	b1.Run(done...)
	sup.Run(ready...)
	contains(t, w.Run("merge", "--dry-run"), "overstory/b1/"+task)
}

func TestAWorkerCannotFailInSilence(t *testing.T) {
	w, sup := newTeam(t, "watchdog.silence", "300ms")
	sup.Sling("dying", "overstory mail wait")
	testkit.Must(t, syscall.Kill(w.Await("dying", "awaits-mail").PID, syscall.SIGKILL))
	contains(t, w.AwaitLetters(1, "--type", "worker_died", "--to", "sup")[0].Subject, "dying")
	contains(t, sup.Refused("not running", "nudge", "dying", "--json").Out, `"delivered":false`)

	sup.Sling("quiet", stay)
	var alarms []letter
	testkit.Eventually(t, "the ladder has ended", func() bool {
		alarms = w.Letters("--type", "escalation", "--to", "sup")
		return len(alarms) > 0 && alarms[len(alarms)-1].Subject == "Worker failure: quiet"
	})
	equal(t, len(alarms), 2)
	equal(t, alarms[0].Subject+" "+alarms[0].Priority+" "+alarms[1].Priority, "Worker unresponsive: quiet high urgent")
	contains(t, alarms[0].Payload, `"severity":"warning"`)
	contains(t, alarms[1].Payload, `"severity":"error"`)
	equal(t, len(w.Letters("--to", "quiet")), 3)
	equal(t, w.Agent("quiet").State, "stalled") // and neither killed nor replaced
}

func TestNudgingCannotGoOn(t *testing.T) {
	w, sup := newTeam(t)
	sup.Sling("b1", "while overstory mail wait; do :; done")
	nudge := []string{"nudge", "b1", "Report, please", "--from", "sup", "--force"}
	for range 3 {
		sup.Run(nudge...)
	}
	sup.Refused("escalate instead", nudge...)
	w.Run("nudge", "b1") // the owner is not limited
	sup.Run("mail", "send", "--to", "coordinator", "--subject", "Worker failure: b1", "--body", "Silent", "--type", "escalation", "--priority", "urgent")
	contains(t, w.Letters("--type", "escalation")[0].Payload, `"severity":"error"`, `"beadId":"t-1"`, `"context":"Silent"`)
	sup.Run(nudge...)
}

func TestAWorkerCannotBeOrphaned(t *testing.T) {
	_, sup := newTeam(t)
	first, second := sup.Sling("b1", stay), sup.Sling("b2", stay)
	members := func() (lists []string) {
		for _, g := range ask[[]struct {
			Owner          string
			MemberIssueIds []string
		}](sup, "group", "list") {
			if g.Owner == "sup" {
				lists = append(lists, strings.Join(g.MemberIssueIds, " "))
			}
		}
		return lists
	}
	equal(t, fmt.Sprintf("%q", members()), `["t-2 t-3"]`)
	sup.Run("group", "create", "batch", first, second)
	equal(t, fmt.Sprintf("%q", members()), `["t-2 t-3"]`)
	sup.Run("group", "remove", "batch", second)
	equal(t, fmt.Sprintf("%q", members()), `["t-2" "t-3"]`)
}

func TestATeamCannotExplode(t *testing.T) {
	w, sup := newTeam(t, "agents.maxConcurrent", "3")
	sup.Sling("b1", stay)
	task := sup.Task("More")
	w.As("b1").Refused("may not start agents", "sling", task, "--name", "b2", "--run", stay)
	w.Refused("starts no agents", "sling", task, "--name", "b2", "--parent", "b1", "--run", stay)
	sup.Refused("at depth 2", "sling", task, "--name", "b2", "--depth", "1", "--run", stay)
	sup.Refused("cannot start a supervisor", "supervisor", "start", "--task", task, "--name", "s2", "--run", stay)
	sup.Sling("b2", stay)
	sup.Refused("agents.maxConcurrent", "sling", task, "--name", "b3", "--run", stay)
}

func TestABatchCannotCloseIncomplete(t *testing.T) {
	w, sup := newTeam(t)
	sup.Sling("b1", "echo a > a")
	w.Await("b1", "completed")
	next := w.Task("The next batch")
	dispatch := []string{"mail", "send", "--to", "sup", "--type", "dispatch", "--subject", next + ": more", "--body", "Go"}
	sup.Refused("is open", "task", "close", "t-1", "--reason", "All done") // finished is not landed
	w.Refused("still on t-1", append(dispatch, "--payload", `{"taskId":"`+next+`"}`)...)
	sup.Run("merge", "--all")
	sup.Run("task", "close", "t-1", "--reason", "All done")
	sup.Run("worktree", "clean", "--all", "--force")
	w.Try("worktree", "clean", "--all", "--force")
	equal(t, len(w.Letters("--to", "sup", "--type", "result")), 1)

	// It outlives its batch, and starts the next on what has landed.
	w.Run(dispatch...)
	equal(t, w.Agent("sup").TaskID, next)
	contains(t, sup.Read(".claude/CLAUDE.md"), "The next batch")
	contains(t, w.Run("task", "show", next, "--json"), `"status":"in_progress"`)
	testkit.Eventually(t, "its worktree is at the tip", func() bool { return sup.Git("rev-parse", "HEAD") == w.Git("rev-parse", "main") })
	sup.Run("task", "close", next, "--reason", "Nothing to do")
}

func TestNothingStartsUnderACriticalEscalation(t *testing.T) {
	w, sup := newTeam(t)
	task := sup.Task("More")
	id := ask[letter](sup, "mail", "send", "--to", "coordinator", "--subject", "CRITICAL: a leak", "--body", "A key", "--type", "escalation").ID
	sup.Refused("nothing new starts under sup", "sling", task, "--name", "b1", "--run", stay)
	w.Refused("nothing new starts under sup", "sling", task, "--name", "b1", "--parent", "sup", "--run", stay)
	w.Sling("elsewhere", stay)
	sup.Run("mail", "reply", id, "--body", "Never mind")
	sup.Refused(id, "sling", task, "--name", "b1", "--run", stay)
	w.Run("mail", "reply", id, "--body", "The key is revoked")
	sup.Run("sling", task, "--name", "b1", "--run", stay)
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
	for _, limit := range []int{3, 8} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) {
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
			trees, err := filepath.Glob(w.Dir + "/.overstory/worktrees/b*")
			testkit.Must(t, err)
			branches := strings.Fields(w.Git("for-each-ref", "--format=%(refname)", "refs/heads/overstory"))
			equal(t, [...]int{8 - len(failed), len(ask[[]agent](w, "agents", "--all")), len(trees), len(branches)}, [...]int{limit, limit, limit, limit})
		})
	}
}

func TestATaskThatIsTakenOverTwiceHasOneOwner(t *testing.T) {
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

func TestCleaningLeavesALiveAgentWhoseWorkHasLanded(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Sling("b1", "echo a > a && git add a && git commit -qm A && overstory task close t-1 && "+stay)
	w.AwaitLetters(1, "--type", "worker_done")
	w.Run("merge", "--all")
	contains(t, w.Run("worktree", "clean"), "Kept b1: b1 is running")
	contains(t, w.Run("worktree", "clean", "--all"), "Kept b1: b1 is running")
}
