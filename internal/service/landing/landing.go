// Package landing takes work from "finished" to "landed": it verifies an agent's
// claim, sets the terms on which a branch lands, and drives the merge queue. The
// loop and the commands both land through it.
package landing

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Service is the landings of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Events    *event.Log
	Queue     *merge.Queue
	Pulls     pull.Store
	Trees     *worktree.Manager
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Guard     *team.Guard
	Checks    *checks.Service

	// Forge returns the forge of a remote.
	Forge func(ctx context.Context, remote string) (forge.Forge, error)
	// Omitted returns the files whose changes never land, besides the running plans.
	Omitted func() []string
	// GeneratedOnNode returns what set-up has left in a remote agent's worktree.
	GeneratedOnNode func(agent string) []string
	// Changes returns a channel that receives when the project may have changed.
	Changes func(context.Context) <-chan struct{}
}

// Land lands the queued entries that pick accepts, each under the gate and the
// accept command that hold at that moment.
func (s *Service) Land(ctx context.Context, pick func(merge.Entry) bool) ([]merge.Result, error) {
	if _, err := s.refreshChecks(ctx, pick); err != nil {
		return nil, err
	}
	var final []merge.Result
	for {
		if err := s.stageEntries(ctx, pick); err != nil {
			return final, err
		}
		results, err := s.Queue.Land(ctx, func(e merge.Entry) bool { return !isUnstaged(e) && pick(e) })
		if err == nil {
			err = s.dropStages(ctx, results)
		}
		isBlocked := func(r merge.Result) bool { return r.Outcome == merge.Blocked }
		if err != nil || !slices.ContainsFunc(results, isBlocked) {
			return append(final, results...), err
		}
		// What blocks them may be a gate that was replaced while it ran.
		if changed, err := s.refreshChecks(ctx, pick); err != nil || !changed {
			return append(final, results...), err
		}
		final = append(final, slices.DeleteFunc(results, isBlocked)...)
	}
}

// LandEntries lands the entries with these ids. It has a result for those too that
// the loop or another merge got to first.
func (s *Service) LandEntries(ctx context.Context, ids ...int64) ([]merge.Result, error) {
	results, err := s.Land(ctx, func(e merge.Entry) bool { return slices.Contains(ids, e.ID) })
	if err == nil && len(results) < len(ids) {
		var all []merge.Entry
		all, err = s.Queue.List(ctx, merge.Filter{})
		for _, e := range all {
			if slices.Contains(ids, e.ID) && !slices.ContainsFunc(results, func(r merge.Result) bool { return r.ID == e.ID }) {
				results = append(results, lifecycle.ResultOf(e))
			}
		}
	}
	for i, r := range results {
		results[i] = lifecycle.Unstaged(r)
		if r.Via != "" && r.Outcome == merge.Landed {
			results[i].Outcome = Proposed
		}
	}
	return results, err
}

// Follow makes the branch that --into names, or brings it up with its base. A
// branch that cannot follow is still a good target.
func (s *Service) Follow(ctx context.Context, target, base string, gate []string, warn func(string, ...any)) error {
	if git.IsRemote(target) { // it is the remote's to make
		return nil
	}
	err := s.Queue.Follow(ctx, target, base, gate)
	if !fault.Refused(err) || !s.hasBranch(ctx, target) {
		return err
	}
	warn("warning: %s stays behind its base: %v", target, err)
	return nil
}

// checkRemote fetches a target that is a remote's branch, and refuses if that or a push
// fails. Of any target, it warns if the person may take it to have commits that it lacks.
func (s *Service) checkRemote(ctx context.Context, target string, warn func(string, ...any)) error {
	if !git.IsRemote(target) {
		if upstream := s.Repo.Upstream(ctx, target); upstream != "" && s.Repo.Behind(ctx, target, upstream) > 0 {
			warn("warning: %s is behind %s. Pull first, or land there with --via push.", target, upstream)
		}
		return nil
	}
	if err := s.Queue.Fetch(ctx, target); err != nil {
		return err
	}
	if err := s.Repo.CheckPush(ctx, target); err != nil {
		return fault.New(fault.Unavailable, "nothing can be pushed to %s: %w", target, err).Hint("log in, so that git push works with no prompt")
	}
	current, err := git.Repo{Dir: s.Layout.Checkout}.CurrentBranch(ctx)
	if current != "" && s.Repo.Upstream(ctx, current) == target && s.Repo.Behind(ctx, target, current) > 0 {
		warn("warning: %s has commits that are not on %s. Work lands without them, unless you push them first.", current, target)
	}
	return err
}

func (s *Service) hasBranch(ctx context.Context, branch string) bool {
	_, err := s.Repo.Resolve(ctx, git.Branch(branch))
	return err == nil
}
