package project

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// Diff returns an agent's work so far, committed or not, as a patch or as its
// summary.
func (p *Project) Diff(ctx context.Context, name string, stat bool) (string, error) {
	a, err := p.Agents.Get(ctx, name)
	if err != nil {
		return "", err
	}
	diff := p.Repo.Patch
	if stat {
		diff = p.Repo.DiffStat
	}
	if a.Cleared {
		card, err := p.Board.Card(ctx, a.Task)
		if err != nil || !card.Landed() {
			return "", fault.New(fault.NotFound, "the worktree of %s has been cleaned away", name).
				Hint("any work that it held is under: git for-each-ref refs/overstory/saved")
		}
		return diff(ctx, card.Lane.LandedSHA+"^", card.Lane.LandedSHA)
	}
	work, err := p.workOf(ctx, a)
	if err != nil {
		return "", err
	}
	base, err := p.Repo.MergeBase(ctx, git.Branch(a.Target), work)
	if err != nil {
		return "", err
	}
	return diff(ctx, base, work)
}

// workOf returns a commit with an agent's work. Once that is queued it is the
// commit that will land, so that the owner accepts what they have read.
func (p *Project) workOf(ctx context.Context, a agents.Agent) (string, error) {
	queue, err := p.Queue.List(ctx, merge.Filter{Open: true})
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
