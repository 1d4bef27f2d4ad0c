package moveover

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// intake is the TypeScript overstory's state on its way into our stores. That
// tool had no board, so where each task stands is worked out from the rest.
type intake struct {
	*Service
	old legacy.State

	heads   map[string]string // of the branches
	team    []agents.Agent
	holders map[string]agents.Agent // by task: who has yet to finish or to land it
	tasks   []string
	done    map[string]bool
}

// prepare asks git and the tracker all that store needs.
func (in *intake) prepare(ctx context.Context) (err error) {
	if in.heads, err = in.Repo.Heads(ctx); err != nil {
		return err
	}
	if in.heads[in.old.Target] == "" {
		in.old.Target = in.Config.Project.CanonicalBranch
	}
	in.holders, in.done = map[string]agents.Agent{}, map[string]bool{}
	for _, e := range in.old.Queue {
		in.mention(e.Task, e.Status == merge.StatusMerged)
	}
	for _, session := range in.old.Sessions {
		if err := in.prepareAgent(ctx, session.Agent); err != nil {
			return err
		}
	}
	for _, g := range in.old.Groups {
		for _, task := range g.Members {
			in.mention(task, !g.Open())
		}
	}
	outside := in.Issues.Tracker()
	for _, task := range in.tasks {
		if _, held := in.holders[task]; outside == nil || in.done[task] && !held {
			continue
		}
		if issue, err := outside.Show(ctx, task); err == nil { // else its id has to do for a title
			if err := in.Issues.Import(ctx, issue); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *intake) mention(task string, done bool) {
	if _, known := in.done[task]; !known && task != "" {
		in.tasks = append(in.tasks, task)
	}
	in.done[task] = in.done[task] || done
}

func (in *intake) prepareAgent(ctx context.Context, a agents.Agent) (err error) {
	_, known, err := fault.Found(in.Agents.Get(ctx, a.Name))
	if known || err != nil || slices.ContainsFunc(in.team, func(other agents.Agent) bool { return other.Name == a.Name }) {
		return err
	}
	a.Target = in.old.Target
	if a, err = in.Slinger.Adopt(ctx, a); err != nil {
		return err
	}
	head := in.heads[a.Branch]
	a.Cleared = a.Cleared || a.Branch != "" && head == "" && a.Phase != agents.Inherited
	merged := in.done[a.Task]
	finished := a.Done
	if a.Done && !a.ReadOnly && head != "" {
		finished, _ = in.Repo.Contains(ctx, git.Branch(in.old.Target), head) // in doubt, it has work to land
	}
	in.mention(a.Task, finished)
	if other, held := in.holders[a.Task]; a.Branch != "" && !a.Cleared && !merged && !finished && (!held || other.ReadOnly && !a.ReadOnly) {
		in.holders[a.Task] = a
	}
	in.team = append(in.team, a)
	return nil
}

// store writes all but mail. Call it in a transaction.
func (in *intake) store(ctx context.Context) (err error) {
	for _, a := range in.team {
		err = errors.Join(err, in.Agents.Add(ctx, a))
	}
	for _, task := range in.tasks {
		err = errors.Join(err, in.storeTask(ctx, task))
	}
	for _, g := range in.old.Groups {
		if _, known, _ := fault.Found(in.Groups.Get(ctx, g.ID)); !known {
			err = errors.Join(err, in.Groups.Put(ctx, g))
		}
	}
	for _, e := range in.old.Queue {
		err = errors.Join(err, in.storeEntry(ctx, e))
	}
	for _, e := range in.old.Events {
		err = errors.Join(err, in.Events.Add(ctx, e))
	}
	for _, u := range in.old.Usage {
		err = errors.Join(err, in.storeUsage(ctx, u))
	}
	for _, r := range in.old.Runs {
		err = errors.Join(err, in.storeRun(ctx, r))
	}
	return err
}

func (in *intake) storeTask(ctx context.Context, task string) error {
	card, known, err := fault.Found(in.Board.Card(ctx, task))
	if err == nil && (!known || card.TaskID() != task) {
		card, err = in.Board.Create(ctx, board.Program(), board.NewCard{Key: task, Title: task})
	}
	holder, held := in.holders[task]
	switch {
	case err != nil || card.Status != board.StatusPlanned:
		return err
	case held:
		_, err = in.Board.Launch(ctx, board.Program(), task, holder.Name, board.Baseline{}, board.Lane{Branch: holder.Branch}, true)
	case in.done[task]:
		_, err = in.Board.SetStatus(ctx, board.Program(), task, board.StatusDone, "done under the TypeScript overstory", true)
	}
	if err != nil {
		return err
	}
	return in.Issues.MarkAgreed(ctx, task) // none of this is news to the tracker
}

func (in *intake) storeEntry(ctx context.Context, old merge.Entry) error {
	e, _, err := in.Landing.EntryOfBranch(ctx, old.Branch)
	if err != nil {
		return err
	}
	e.Task, e.Agent, e.Files, e.Target = old.Task, old.Agent, old.Files, in.old.Target
	e.Status, e.Tier, e.EnqueuedAt = old.Status, old.Tier, old.EnqueuedAt
	// The tool merged a branch as it then stood, and only when it was asked to.
	e.Auto = false
	if e.Status == merge.StatusConflict || e.Status == merge.StatusFailed {
		e.Head, e.Problem = cmp.Or(in.heads[e.Branch], "unknown"), "it did not merge under the TypeScript overstory"
	}
	return in.Queue.Import(ctx, e)
}

func (in *intake) storeUsage(ctx context.Context, u legacy.Usage) error {
	if err := in.Spend.Record(ctx, u.Account, []runtime.Call{u.Call}, ""); err != nil || u.StartedAt.IsZero() {
		return err
	}
	s := event.Session{Agent: u.Agent, Role: u.Role, TaskID: u.Task, BeadID: u.Task, Run: u.Run, StartedAt: u.StartedAt}
	if !u.CompletedAt.IsZero() {
		s.EndedAt, s.DurationMs = &u.CompletedAt, u.CompletedAt.Sub(u.StartedAt).Milliseconds()
	}
	return in.History.AddSession(ctx, s)
}

func (in *intake) storeRun(ctx context.Context, r legacy.Run) error {
	names := []string{}
	for _, session := range in.old.Sessions {
		if session.RunID == r.ID {
			names = append(names, session.Name)
		}
	}
	return in.History.AddRun(ctx, legacy.ImportedRun{Run: r, Agents: names})
}
