package pulls

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/merge"
)

// This file holds what commands and views ask of the pulls.

// Watch is the business that a loop has with forges.
type Watch struct {
	Pulls   []pull.Pull
	Closing bool // an issue is due to be closed
}

// Any reports whether there is any.
func (w Watch) Any() bool { return len(w.Pulls) > 0 || w.Closing }

// Due reports whether some of it should not wait for the next poll.
func (w Watch) Due() bool {
	return w.Closing || slices.ContainsFunc(w.Pulls, func(p pull.Pull) bool { return p.Due > 0 })
}

// Watch returns that business.
func (s *Service) Watch(ctx context.Context) (w Watch, err error) {
	closings, err := s.Store.Closings(ctx, "")
	if err != nil {
		return w, err
	}
	w.Closing = slices.ContainsFunc(closings, func(c pull.Closing) bool { return c.Problem == "" })
	open, err := s.Store.Open(ctx)
	if err != nil || len(open) == 0 {
		return w, err
	}
	epics, err := s.Board.Runs(ctx)
	w.Pulls = slices.DeleteFunc(open, func(p pull.Pull) bool { return !isWatched(p, epics) })
	return w, err
}

// Standing returns where a pull stands.
func (s *Service) Standing(p pull.Pull) pull.Standing {
	return p.Standing(s.Config.Forge.Merge == config.MergeAuto, s.Now())
}

// Result is what became of a branch, and the pull request that it is in, if any.
type Result struct {
	merge.Result
	Pull *pull.Standing
}

// Succeeded reports whether the branch is where it was to go.
func (r Result) Succeeded() bool {
	if r.Pull != nil && r.Pull.Number == 0 {
		return false
	}
	return r.Outcome == merge.Landed || r.Outcome == merge.Unchanged || r.Outcome == landing.Proposed
}

// Merge is landing's, and opens the pull requests that are due for it. An agent has no token,
// so it leaves that to the loop.
func (s *Service) Merge(ctx context.Context, who access.Caller, req landing.Request) ([]Result, error) {
	landed, err := s.Landing.Merge(ctx, who, req)
	if err != nil {
		return nil, err
	}
	if who.Name() == "" {
		if err := s.Flush(ctx); err != nil && req.Note != nil { // what has landed has landed
			req.Note("warning: %v", err)
		}
	}
	results := make([]Result, len(landed))
	for i, r := range landed {
		p, err := s.pullOf(ctx, r)
		if err != nil {
			return nil, err
		}
		results[i].Result = r
		if p.ID != 0 && (who.Name() == "" || p.Number != 0) {
			results[i].Pull = new(s.Standing(p))
		}
	}
	return results, nil
}

func (s *Service) pullOf(ctx context.Context, r merge.Result) (pull.Pull, error) {
	switch r.Outcome {
	case landing.Proposed:
		return s.Store.Find(ctx, cmp.Or(r.Task, r.Branch), false)
	case merge.Landed:
		return s.Store.OfBranch(ctx, r.Target)
	}
	return pull.Pull{}, nil
}
