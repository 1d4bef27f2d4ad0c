package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

func (p *Project) queueOptions() merge.Options {
	c := p.Config.Merge
	return merge.Options{
		Env: p.env, GateTimeout: c.GateTimeout, Strategy: c.Strategy, SharedFiles: c.SharedFiles,
		AutoResolve: c.AutoResolveEnabled, Regenerate: c.Regenerate,
		Resolver: resolver{p}, ResolveTimeout: c.ResolveTimeout, RedoTimeout: c.ReimagineTimeout,
		Prepare:  func(ctx context.Context, dir string) error { return p.Trees.Prepare(ctx, dir) },
		Ledger:   ledger{p},
		Progress: p.recordProgress,
		Now:      p.Now,
	}
}

func (p *Project) recordProgress(progress merge.Progress) {
	if progress.Stage == merge.StageMerging || progress.Stage == merge.StageLanding {
		return
	}
	_ = p.db.Write(context.Background(), func(ctx context.Context) (err error) { // a landing does not depend on its log
		for _, e := range progress.Entries {
			a, _ := p.author(ctx, e)
			err = errors.Join(err, p.record(ctx, a, stageEvent(progress.Stage, e)))
		}
		return err
	})
}

func stageEvent(stage merge.Stage, e merge.Entry) event.Event {
	conflict := summary("conflict in " + strings.Join(e.Conflicts, ", "))
	switch stage {
	case merge.StageResolving:
		return event.Event{Kind: event.Resolving, Text: conflict}
	case merge.StageRedoing:
		return event.Event{Kind: event.Redoing, Text: conflict}
	case merge.StageWaiting:
		return event.Event{Kind: event.Blocked, Level: event.Warn, Text: e.Problem}
	}
	return event.Event{Kind: event.Gating, Level: event.Debug}
}

// entryFor returns the terms on which an agent's branch lands. They come from
// the project and the run, and never from the branch.
func (p *Project) entryFor(ctx context.Context, a agents.Agent, card board.Card) (merge.Entry, error) {
	e := merge.Entry{
		Branch: a.Branch, Target: a.Target, Task: a.Task, Agent: a.Name,
		Title: card.Title, Description: card.Desc, Request: card.Request, Scripted: a.Command != "",
		Gate: p.Config.Gate(), Auto: p.Config.Merge.Auto,
		Forbidden: append(p.Trees.Generated(ctx, a.Worktree), p.Cluster().Generated(a.Name)...), Omit: p.trackerData(),
	}
	settings, err := p.Board.ProjectSettings(ctx)
	if err != nil {
		return e, err
	}
	if e.Accept = settings.AcceptCmd; card.AcceptCmd != nil {
		e.Accept = *card.AcceptCmd
	}
	if len(a.Files) > 0 {
		e.Scope = a.Files
	}
	others, err := p.othersFiles(ctx, a)
	if err != nil {
		return e, err
	}
	for _, files := range others {
		e.Forbidden = append(e.Forbidden, files...)
	}
	runs, err := p.Board.Runs(ctx)
	for _, epic := range runs {
		ours := epic.ID.String() == a.Run
		if ours {
			e.Gate, e.Auto = epic.Run.Gate, true
		}
		if plan := epic.Run.Plan; filepath.IsLocal(plan) && (ours || isGoing(epic)) {
			e.Omit = append(e.Omit, plan)
		}
	}
	return e, err
}

// author returns the agent whose branch an entry is. For anyone else's branch
// it returns one with no name.
func (p *Project) author(ctx context.Context, e merge.Entry) (agents.Agent, error) {
	a, known, err := found(p.Agents.Get(ctx, e.Agent))
	if !known || a.Branch != e.Branch {
		return agents.Agent{Task: e.Task, Branch: e.Branch}, err
	}
	return a, nil
}

// ledger keeps the board, the registry and the mail in step with the queue,
// inside the queue's own transactions.
type ledger struct{ *Project }

func (l ledger) Landing(ctx context.Context, e merge.Entry) error {
	if e.Request == "" {
		return nil
	}
	return l.Board.MarkLanding(ctx, e.Request, e.Commit)
}

func (l ledger) NotLanded(ctx context.Context, e merge.Entry) error {
	if e.Request == "" {
		return nil
	}
	return l.Board.ClearLanding(ctx, e.Request)
}

func (l ledger) Settled(ctx context.Context, r merge.Result) error {
	a, err := l.author(ctx, r.Entry)
	if err != nil {
		return err
	}
	request, exists, err := found(l.Board.Request(ctx, r.Request))
	if err != nil {
		return err
	}
	awaited := exists && request.Status == board.RequestPending // else the task was cancelled meanwhile
	if r.Outcome == merge.Landed || r.Outcome == merge.Unchanged {
		return l.landed(ctx, a, r, awaited)
	}
	return l.turnedAway(ctx, a, r, awaited)
}

func (l ledger) landed(ctx context.Context, a agents.Agent, r merge.Result, awaited bool) (err error) {
	how := fmt.Sprintf("%.7s on %s", r.Commit, r.Target)
	if r.Outcome == merge.Unchanged {
		how = r.Target + " already has it"
	} else if r.Tier != merge.TierClean {
		how += " by " + string(r.Tier)
	}
	switch {
	case awaited && r.Outcome == merge.Unchanged:
		_, err = l.Board.AcceptUnchanged(ctx, r.Request, how)
	case awaited:
		_, err = l.Board.AcceptLanded(ctx, r.Request, r.Commit, r.Target, board.DecidedByProgram, "")
	}
	if err != nil || a.Name == "" {
		return errors.Join(err, l.settled(ctx, a, r.Branch+": "+how))
	}
	if _, err := l.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Landed = r.Head
		return nil
	}); err != nil {
		return err
	}
	return errors.Join(l.report(ctx, a, mail.Draft{
		Type: mail.Merged, Subject: "Merged: " + r.Branch, Body: r.Task + " has landed: " + how + ".",
		Payload: mail.Payload{Branch: r.Branch, TaskID: r.Task, Tier: string(r.Tier)}.JSON(),
	}), l.settled(ctx, a, how))
}

// maxReturns is how often work that does not land goes back to its agent.
const maxReturns = 2

// turnedAway sends work that did not land back to its agent, or parks the task
// if it has been back often enough.
func (l ledger) turnedAway(ctx context.Context, a agents.Agent, r merge.Result, awaited bool) error {
	returned := event.Event{Kind: event.Returned, Level: event.Warn, Text: summary(r.Problem)}
	if !awaited || a.Name == "" {
		return l.record(ctx, a, returned)
	}
	if _, err := l.Board.LandFailed(ctx, r.Request, clip(r.Problem), true); err != nil {
		return err
	}
	_, attempt, err := l.Board.LaneHold(ctx, a.Branch)
	if err != nil {
		return err
	}
	failure := mail.Draft{
		Type: mail.MergeFailed, Priority: mail.High, Subject: "Merge failed: " + r.Branch, Body: join(r.Problem, r.Output),
		Payload: mail.Payload{Branch: r.Branch, TaskID: r.Task, ConflictFiles: r.Conflicts, ErrorMessage: r.Problem}.JSON(),
	}
	if err := l.report(ctx, a, failure); err != nil {
		return err
	}
	if attempt.Failures > maxReturns {
		return l.park(ctx, a, failure.Body)
	}
	if _, err := l.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Done, a.Reminders = false, 0
		return nil
	}); err != nil {
		return err
	}
	failure.To = a.Name
	failure.Body = join(failure.Body, fmt.Sprintf(
		"Your work did not land. Fix it (merge %s into your branch first if that has moved), commit, and close %s again. Tries left: %d.",
		r.Target, r.Task, maxReturns+1-attempt.Failures))
	return errors.Join(l.post(ctx, failure), l.record(ctx, a, returned))
}
