package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/merge"
)

// BenchmarkGrowth compares a project that has finished 10,000 tasks with one that has
// finished 100. Both have budgets, and an agent at work.
func BenchmarkGrowth(b *testing.B) {
	young, old := benchWorld(b), benchWorld(b)
	for w, tasks := range map[*world]int{young: 100, old: 10_000} {
		w.Run("config", "set", "budget.maxUsd", "100000")
		w.Run("config", "set", "budget.agentMaxUsd", "10")
		w.finishTasks(tasks)
		w.idle(1)
		w.keepWaiting("w0")
		contains(b, w.Run("status", "--all"), fmt.Sprintf("%d/%[1]d landed", tasks/2))
	}
	text := func(w *world) func() { return w.process("", "overstory", "status") }
	b.Run("status", func(b *testing.B) { compare(b, 200, text(old), text(young)) })
	for _, name := range []string{"hook stop", "hook pre-tool-use"} {
		b.Run(name, func(b *testing.B) { compare(b, 200, calls(old)[name][0], calls(young)[name][0]) })
	}
	equal(b, len(ask[struct{ Agents []agent }](old, "status").Agents), 10_001)
}

// finishTasks stores what so many tasks leave that landed yesterday. Half are in plans of
// at most 100, and the others in the latest plan.
func (w *world) finishTasks(tasks int) {
	yesterday := time.Now().Add(-24 * time.Hour)
	p, err := app.Open(w.T.Context(), app.Options{Dir: w.Dir, Env: w.Env, Now: func() time.Time { return yesterday }})
	testkit.Must(w.T, err)
	defer func() { testkit.Must(w.T, p.Close()) }()
	stores, head := p.Status, w.Git("rev-parse", "HEAD")
	testkit.Must(w.T, stores.DB.Write(w.T.Context(), func(ctx context.Context) error {
		for left := tasks; left > 0; {
			size, path := left, fmt.Sprintf("plan-%d.md", left)
			if left > tasks/2 {
				size = min(100, left-tasks/2)
			}
			rows := make([]board.PlanRow, size)
			for i := range rows {
				rows[i] = board.PlanRow{Key: fmt.Sprint(i), Title: fmt.Sprint("Task ", i)}
			}
			epic := rig.Must(stores.Board.ApprovePlan(ctx, board.RunSettings{Plan: path, Target: "main", Parallel: 1})).ID.String()
			for _, id := range rig.Must(stores.Board.SyncRows(ctx, epic, "Plan", rows)) {
				w.finishTask(ctx, stores, epic, id, head, yesterday)
			}
			w.Write(path, "- [ ] Task\n")
			work := rig.Must(stores.Works.Start(ctx, boulder.Start{Plan: w.Dir + "/" + path}))
			rig.Must(stores.Works.Complete(ctx, work.ID))
			left -= size
		}
		return nil
	}))
}

func (w *world) finishTask(ctx context.Context, stores *status.View, epic string, id board.ID, head string, at time.Time) {
	name := fmt.Sprint("builder-", int(id))
	a := agents.Agent{
		Name: name, Session: name, Role: agents.Builder, Runtime: "claude", Run: epic, Task: id.String(), Branch: "overstory/" + name, Target: "main",
		Phase: agents.Finished, Done: true, Cleared: true, Landed: head, StartedAt: at, PhaseAt: at,
	}
	testkit.Must(w.T, stores.Agents.Add(ctx, a))
	rig.Must(stores.Board.StartRun(ctx, board.Program(), a.Task, name, board.Baseline{Head: head}, board.Lane{Branch: a.Branch}))
	request := rig.Must(stores.Board.FileRequest(ctx, board.Agent(name), a.Task, board.RequestInput{Kind: board.RequestDone, Comment: "Done"}))
	rig.Must(stores.Board.AcceptLanded(ctx, request.ID, head, "main", board.DecidedByProgram, ""))
	testkit.Must(w.T, stores.Spend.Record(ctx, budget.AccountOf(a), []runtime.Call{{ID: name, Model: "claude-fable-5", Input: 1000, Output: 100}}, "end"))
	for _, kind := range []event.Kind{event.Spawn, event.Done, event.Landed, event.SessionEnd} {
		testkit.Must(w.T, stores.Events.Add(ctx, event.Event{Kind: kind, Agent: name, Task: a.Task, Run: epic}))
	}
	entry := merge.Entry{Branch: a.Branch, Target: "main", Head: head, Task: a.Task, Agent: name, Status: merge.StatusMerged, Commit: head}
	rig.Must(stores.DB.Exec(ctx, `INSERT INTO merge_queue (branch, status, result, work) VALUES (?, 'merged', ?, '{}')`,
		a.Branch, sqlite.JSON(merge.Result{Entry: entry}))) // only a real landing has the queue settle one
}
