package merge

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// This file tells what of the queue's may be cleared away.

// Scratch is a worktree in which the queue merges, runs gates or has conflicts resolved.
type Scratch struct {
	Dir   string
	InUse bool
}

// Scratches returns the scratch worktrees that there are.
func (q *Queue) Scratches() (all []Scratch) {
	for _, dir := range q.trees.Dirs() {
		all = append(all, Scratch{dir, q.trees.InUse(filepath.Base(dir))})
	}
	return all
}

// RemoveScratch removes a scratch worktree. It refuses with CodeBlocked if that is in use, or
// may hold what an interrupted resolver wrote, which Recover saves.
func (q *Queue) RemoveScratch(ctx context.Context, dir string) error {
	name := filepath.Base(dir)
	if !slices.Contains(q.trees.Dirs(), dir) {
		return nil
	}
	inUse := fault.New(CodeBlocked, "the scratch worktree %s is in use", name)
	s, err := q.trees.TryNamed(name)
	if err != nil {
		return err
	} else if s == nil {
		return inUse
	}
	defer s.Release()
	open, err := q.List(ctx, Filter{Open: true})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(open, func(e Entry) bool { return e.work.Scratch == name }) {
		return inUse
	}
	s.Dir = dir // there may be one of its name in the old place too
	return s.Remove(ctx)
}

// LandedWork returns commits all of whose work has landed: the tips of the targets, and the
// heads and resolutions of the entries that those have, which git cannot tell after a squash.
func (q *Queue) LandedWork(ctx context.Context) (commits []string, err error) {
	landings, err := q.results(ctx, `status = 'merged' AND result ->> '$.entry.commit' != ''`)
	if err != nil {
		return nil, err
	}
	byTarget := map[string][]Entry{}
	for _, r := range landings {
		if stage, _ := pull.OfStage(r.Target); stage == 0 && !r.Dropped {
			byTarget[r.Target] = append(byTarget[r.Target], r.Entry)
		}
	}
	for target, entries := range byTarget {
		tip, exists, err := fault.Found(q.repo.Resolve(ctx, git.Branch(target)))
		if err != nil {
			return nil, err
		} else if !exists {
			continue
		}
		there, err := q.thoseOn(ctx, tip, entries)
		if err != nil {
			return nil, err
		}
		commits = append(commits, tip)
		for _, e := range there {
			commits = append(commits, e.Head, e.work.Resolved)
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" }), nil
}

// thoseOn returns the landed entries whose commits a tip has.
func (q *Queue) thoseOn(ctx context.Context, tip string, entries []Entry) ([]Entry, error) {
	var commits []string
	for _, e := range entries {
		commits = append(commits, e.Commit)
	}
	existing, err := q.repo.Notes(ctx, commits)
	if err != nil {
		return nil, err
	}
	lost, err := q.repo.Span(ctx, commits, []string{tip})
	return slices.DeleteFunc(entries, func(e Entry) bool {
		return slices.Contains(lost.Commits, e.Commit) || !slices.ContainsFunc(existing, func(n git.Note) bool { return n.SHA == e.Commit })
	}), err
}
