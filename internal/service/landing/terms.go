package landing

import (
	"context"
	"path/filepath"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/merge"
)

// EntryFor returns the terms on which an agent's branch lands. They come from the
// project and the run, and never from the branch.
func (s *Service) EntryFor(ctx context.Context, a agents.Agent, card board.Card) (merge.Entry, error) {
	start, err := s.Board.StartOf(ctx, a.Branch)
	if err != nil {
		return merge.Entry{}, err
	}
	generated := append(s.Trees.Generated(ctx, a.Worktree), s.GeneratedOnNode(a.Name)...)
	e := merge.Entry{
		Branch: a.Branch, Target: a.Target, Start: start, Task: a.Task, Agent: a.Name,
		Title: card.Title, Description: card.Desc, Request: card.Request, Scripted: a.Command != "", Script: a.Command,
		Auto: s.Config.Merge.Auto, Omit: s.Omitted(),
		Forbidden: generated, Denied: append(s.Guard.DeniedPaths(a), scope.Scope(s.Config.Worktrees.Copy).Inside(generated)...),
	}
	if len(a.Files) > 0 {
		e.Scope = a.Files
	}
	others, err := s.Guard.OthersFiles(ctx, a)
	if err != nil {
		return e, err
	}
	for _, files := range others {
		e.Forbidden = append(e.Forbidden, files...)
	}
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return e, err
	}
	for _, epic := range epics {
		ours := epic.ID.String() == a.Run
		e.Auto = e.Auto || ours
		if filepath.IsLocal(epic.Run.Plan) && (ours || epic.Going()) {
			e.Omit = append(e.Omit, epic.Run.Plan)
		}
	}
	if e, err = s.withWay(ctx, a, e, epics); err != nil {
		return e, err
	}
	e, _, err = s.Lifecycle.WithCurrentChecks(ctx, e)
	return e, err
}

// EntryOfBranch returns the terms on which a local branch lands, and its agent. A
// branch that is no agent's has one with no name.
func (s *Service) EntryOfBranch(ctx context.Context, branch string) (merge.Entry, agents.Agent, error) {
	authors, err := s.Agents.List(ctx, agents.Filter{Branch: branch})
	if err != nil {
		return merge.Entry{}, agents.Agent{}, err
	}
	if len(authors) == 0 || authors[0].Task == "" {
		e, err := s.entryOfPerson(ctx, branch)
		return e, agents.Agent{Branch: branch}, err
	}
	a := authors[0]
	card, err := s.Board.Card(ctx, a.Task)
	if err != nil {
		return merge.Entry{}, a, err
	}
	e, err := s.EntryFor(ctx, a, card)
	return e, a, err
}

// entryOfPerson returns the terms of a branch that is no agent's.
func (s *Service) entryOfPerson(ctx context.Context, branch string) (e merge.Entry, err error) {
	e = merge.Entry{Branch: branch, Via: s.Config.PullWay(""), Gate: s.Config.Gate(), Auto: s.Config.Merge.Auto}
	p, err := s.Pulls.Find(ctx, branch, false)
	if p.InUse() {
		e.Target, e.Via, e.Auto = p.Base, config.ViaPRs, true
	} else if err == nil {
		e.Target, err = s.Config.DefaultTarget(ctx, s.Layout)
	}
	return e, err
}

// RefreshChecks puts the tasks that wait to land under the gate and the accept
// command that hold now. Else a gate that replaces a broken one would never be
// tried, and a stricter one would be skipped.
func (s *Service) RefreshChecks(ctx context.Context) error {
	_, err := s.refreshChecks(ctx, func(e merge.Entry) bool { return e.Request != "" })
	return err
}

// refreshChecks does that for the entries that pick accepts, and reports whether it
// changed any.
func (s *Service) refreshChecks(ctx context.Context, pick func(merge.Entry) bool) (changed bool, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		open, err := s.Queue.List(ctx, merge.Filter{Open: true})
		if err != nil {
			return err
		}
		for _, e := range open {
			if e.Status != merge.StatusPending || !pick(e) {
				continue
			}
			current, outdated, err := s.Lifecycle.WithCurrentChecks(ctx, e)
			if err != nil {
				return err
			}
			if !outdated {
				continue
			}
			if _, err := s.Queue.Enqueue(ctx, current); err != nil {
				return err
			}
			changed = true
		}
		return nil
	})
	return changed, err
}
