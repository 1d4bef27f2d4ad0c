package service_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func TestAPlanWithAReturnAParkedTaskAndARerun(t *testing.T) {
	t.Parallel()
	if _, found := proc.Env(os.Environ()).LookPath("tmux"); found {
		t.Fatal("tmux is on PATH")
	}
	r := rig.New(t)
	epic := r.Register(`# Greeter
- [ ] 1. Write the greeting
  files: hello, bad
- [ ] 2. Write the farewell
  files: bye
- [ ] 3. Put them together
  files: both
  after: 1, 2
  run: cat hello bye > both
`, board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "working working waiting")
	greeter, leaver := r.Holder("t-2"), r.Holder("t-3")

	// Work that fails the gate goes back to its agent, and main stays as it is.
	greeter.Finish("bad", "")
	r.Settle()
	equal(t, r.OnMain("bad"), false)
	equal(t, fmt.Sprint(r.Site.Woken()), "[builder-2]")
	contains(t, greeter.BeginTurn(), "Merge failed", rig.Gate, "Tries left: 2")
	greeter.Tree().Git("rm", "-q", "bad")
	greeter.Finish("hello", "hello\n")
	r.Settle()
	equal(t, r.Stages(epic), "landed working waiting")
	contains(t, r.Read("plan.md"), "- [x] 1.", "- [ ] 2.")

	// An agent that ends its turn again after a reminder is parked, with its work kept.
	leaver.Tree().Write("bye", "bye\n")
	leaver.EndTurn()
	r.Settle()
	contains(t, leaver.BeginTurn(), "Your task is not finished")
	leaver.EndTurn()
	r.Settle()
	report := rig.Must(r.Runs.WindUp(r.Ctx, epic))
	equal(t, r.Stages(epic), "landed parked held")
	equal(t, report.Complete(), false)
	equal(t, fmt.Sprint(r.Needs()), "[parked t-3]")

	// The same plan again goes on from that work.
	r.Restart()
	equal(t, r.Register("", board.RunSettings{}), epic)
	r.Settle()
	heir := r.Holder("t-3")
	equal(t, heir.Name, "builder-3-2")
	equal(t, heir.Tree().Read("bye"), "bye\n")
	contains(t, heir.Record().Note, "it ended its turn again without finishing")
	heir.Finish("bye", "bye!\n")
	r.Settle()
	equal(t, rig.Must(r.Runs.WindUp(r.Ctx, epic)).Complete(), true)
	equal(t, r.Git("show", "main:both"), "hello\nbye!")
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 3)
	equal(t, len(r.Needs()), 0)
	equal(t, len(rig.Must(r.Team.Worktrees(r.Ctx))), 0)
}

func TestATaskThatCanNeverStartIsParkedAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	codex := rig.Must(runtime.Configured(r.Config, "codex"))
	r.Site.Vet = func(l site.Launch) error { // as far as Codex's own launch gets before it looks for the program
		spec := runtime.Spec{Root: r.Dir, Dir: l.Agent.Worktree, Instructions: filepath.Join(t.TempDir(), "instructions.md")}
		testkit.Must(t, os.WriteFile(spec.Instructions, []byte(l.Instructions), 0o600))
		if _, err := codex.Launch(spec); fault.CodeOf(err) == fault.Limit {
			return err
		}
		return nil
	}
	r.Write(".overstory/agent-defs/builder.md", strings.Repeat("Be careful. ", 11_000))
	epic := r.Register("- [ ] Think\n  files: a\n- [ ] Touch\n  files: b\n  run: touch b\n", board.RunSettings{Parallel: 1})
	r.Settle()
	equal(t, r.Stages(epic), "parked landed")
	logged := rig.Must(r.Events.List(r.Ctx, event.Filter{Level: event.Error}))
	equal(t, len(logged), 1)
	contains(t, logged[0].Text, "cannot be started", "120 KiB")
	equal(t, fmt.Sprint(r.Needs()), "[parked t-2]")
}

func TestStartsThatKeepFailingPauseTheRunAndAreLogged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Site.Vet = func(site.Launch) error { return fault.New(fault.Unavailable, "claude is not installed") }
	epic := r.Register("- [ ] Think\n", board.RunSettings{})
	for range 4 {
		r.Settle()
	}
	contains(t, rig.Must(r.Progress.Report(r.Ctx, epic)).Reason, "its agents fail to start: claude is not installed")
	contains(t, rig.Must(r.Events.List(r.Ctx, event.Filter{Level: event.Error}))[0].Text, "claude is not installed")
}

func TestAnAgentThatHasGoneBackToWorkIsNotRetired(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	for name, act := range map[string]func(context.Context, agents.Agent) error{
		"retire": r.Loop.Upkeep.Retire, "carry on": r.Loop.Outages.CarryOn,
		"remind": func(ctx context.Context, a agents.Agent) error { return r.Loop.Upkeep.Remind(ctx, a, "") },
	} {
		ann.EndTurn()
		seen := ann.Record()
		ann.BeginTurn()
		refused(t, act(r.Ctx, seen), agentstate.CodeStale)
		ann.EndTurn() // idle again, but after a turn that the loop has not seen
		refused(t, act(r.Ctx, seen), agentstate.CodeStale)
		if now := ann.Record(); !now.Running() || now.Reminders > 0 || r.Card(now.Task).HeldBy != "ann" {
			t.Fatalf("after %s: %+v", name, now)
		}
		ann.BeginTurn()
	}
	ann.EndTurn()
	testkit.Must(t, r.Loop.Upkeep.Retire(r.Ctx, ann.Record()))
	equal(t, r.Card(ann.Record().Task).Standing(), "parked")
}

func TestTroubleWithTheDiskIsNotBlamedOnACommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{})
	r.Step()
	mend := failWrites(t, r, "INSERT ON requests")
	r.Site.RunCommands()
	equal(t, r.Stages(epic), "working")
	contains(t, r.Holder("t-2").Record().Detail, "could not be handed in")
	mend()
	r.Settle()
	equal(t, r.Stages(epic), "landed")
}

func TestACommandWhoseCommitAHookRejectsIsParked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{})
	testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, ".git/hooks/pre-commit"), []byte("#!/bin/sh\necho no lint; exit 3\n"), 0o755))
	r.Settle()
	equal(t, r.Stages(epic), "parked")
	contains(t, r.Card("t-2").Parked, "no lint")
	equal(t, len(r.Site.Launches()), 1)
}

// failWrites makes SQLite fail a kind of write to board.db, until mend is called.
func failWrites(t *testing.T, r *rig.Rig, write string) (mend func()) {
	t.Helper()
	db := r.Status.DB
	rig.Must(db.Exec(r.Ctx, `CREATE TRIGGER broken BEFORE `+write+` BEGIN SELECT raise(FAIL, 'disk I/O error'); END`))
	return func() { rig.Must(db.Exec(r.Ctx, `DROP TRIGGER broken`)) }
}

// The loop may have seen an agent between its exit and the undoing of its start.
func TestToDiscardAnAgentThatIsGoneIsNoFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	testkit.Must(t, r.Team.Discard(r.Ctx, agents.Agent{Name: "ann", Phase: agents.Exited}))
}
