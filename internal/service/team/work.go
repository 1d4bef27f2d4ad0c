package team

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// touched returns the files that an agent has changed, committed or not. start is
// the commit that it began on, if that is known.
func touched(ctx context.Context, a agents.Agent, start string) ([]string, error) {
	if a.ReadOnly {
		return nil, nil
	}
	tree := git.Repo{Dir: a.Worktree}
	head, err := tree.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	base, err := tree.MergeBase(ctx, head, git.Branch(a.Target), cmp.Or(start, git.Branch(a.Target)))
	if err != nil {
		return nil, err
	}
	committed, err := tree.Changed(ctx, base, head)
	if err != nil {
		return nil, err
	}
	uncommitted, err := tree.Uncommitted(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(committed, uncommitted...)))), err
}

// HasWorked reports whether an agent has changed anything. In doubt, it has.
func HasWorked(ctx context.Context, a agents.Agent) bool {
	files, err := touched(ctx, a, "")
	return err != nil || len(files) > 0
}

// Diff returns an agent's work so far, committed or not, as a patch or as its
// summary.
func (s *Service) Diff(ctx context.Context, name string, stat bool) (string, error) {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return "", err
	}
	if a.ReadsInPlace() { // what is uncommitted there is its caller's
		return "", nil
	}
	diff := s.Repo.Patch
	if stat {
		diff = s.Repo.DiffStat
	}
	if a.Cleared {
		card, err := s.Board.Card(ctx, a.Task)
		if err != nil || !card.Landed() {
			return "", fault.New(fault.NotFound, "the worktree of %s has been cleaned away", name).
				Hint("any work that it held is under: git for-each-ref refs/overstory/saved")
		}
		return diff(ctx, card.Lane.LandedSHA+"^", card.Lane.LandedSHA)
	}
	work, err := s.workOf(ctx, a)
	if err != nil {
		return "", err
	}
	card, _, err := fault.Found(s.Board.Card(ctx, a.Task)) // a coordinator has none
	if err != nil {
		return "", err
	}
	start, err := s.Board.StartOf(ctx, a.Branch)
	if err != nil {
		return "", err
	}
	base, err := s.Queue.Base(ctx, merge.Entry{
		Branch: a.Branch, Head: work, Target: a.Target, Start: start, Task: a.Task, Title: card.Title, Description: card.Desc, Script: a.Command,
	})
	if err != nil {
		return "", err
	}
	return diff(ctx, base, work)
}

// workOf returns a commit with an agent's work. Once that is queued it is the
// commit that will land, so that the owner accepts what they have read.
func (s *Service) workOf(ctx context.Context, a agents.Agent) (string, error) {
	queue, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil {
		return "", err
	}
	for _, e := range queue {
		if e.Branch == a.Branch && e.Head != "" {
			return e.Head, nil
		}
	}
	return git.Repo{Dir: a.Worktree}.Snapshot(ctx, "Work so far")
}
