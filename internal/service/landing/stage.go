package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// The queue knows no forge. An entry that is to reach its target by a pull request lands
// on a stage instead: a local branch at the target's tip. So it gets the gate, the tiers and
// the checks of any other, and what comes of it is what the forge's merge would make.

// Proposed is the outcome of an entry that has passed the gate for a pull request.
const Proposed merge.Outcome = "proposed"

// isUnstaged reports whether the queue, if it were given an entry now, would push it to its base.
func isUnstaged(e merge.Entry) bool {
	id, _ := pull.OfStage(e.Target)
	return e.Via != "" && id == 0
}

// stageEntries gives a stage to each entry that needs one, of those that pick accepts.
func (s *Service) stageEntries(ctx context.Context, pick func(merge.Entry) bool) error {
	due := func() ([]merge.Entry, error) {
		open, err := s.Queue.List(ctx, merge.Filter{Open: true})
		return slices.DeleteFunc(open, func(e merge.Entry) bool { return e.Via == "" || e.Status != merge.StatusPending || !pick(e) }), err
	}
	if entries, err := due(); err != nil || len(entries) == 0 {
		return err
	}
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("stage"))
	if err != nil {
		return err
	}
	defer lock.Release()
	entries, err := due()
	for _, e := range entries {
		if err == nil && isUnstaged(e) {
			err = s.stage(ctx, e)
		} else if err == nil && e.RedTarget { // the base may have been mended
			err = s.resetStage(ctx, e.Target, false)
		}
	}
	return err
}

// dropStages removes the stages of the entries that have come to nothing.
func (s *Service) dropStages(ctx context.Context, results []merge.Result) error {
	for _, r := range results {
		if r.Via == "" || r.Outcome == merge.Landed || r.Outcome == merge.Blocked {
			continue
		}
		if err := s.DropStage(ctx, r.Target); err != nil {
			return err
		}
	}
	return nil
}

// DropStage removes a stage, unless an entry is on its way there.
func (s *Service) DropStage(ctx context.Context, stage string) error {
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("stage"))
	if err != nil {
		return err
	}
	defer lock.Release()
	at, exists, err := fault.Found(s.Repo.Resolve(ctx, git.Branch(stage)))
	if id, _ := pull.OfStage(stage); !exists || id == 0 {
		return err
	}
	open, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil || slices.ContainsFunc(open, func(e merge.Entry) bool { return e.Target == stage }) {
		return err
	}
	return s.Repo.DeleteRef(ctx, git.Branch(stage), at)
}

// resetStage puts a stage at its base's tip. afresh drops its reflog, by which the queue
// would take the earlier heads for commits that were taken off the target.
func (s *Service) resetStage(ctx context.Context, stage string, afresh bool) error {
	_, base := pull.OfStage(stage)
	tip, err := s.Repo.Resolve(ctx, git.Branch(base))
	if err != nil {
		return err
	}
	at, exists, err := fault.Found(s.Repo.Resolve(ctx, git.Branch(stage)))
	if err != nil || at == tip {
		return err
	}
	if exists && afresh {
		if err := s.Repo.DeleteRef(ctx, git.Branch(stage), at); err != nil {
			return err
		}
		at = ""
	}
	return s.Repo.SetRef(ctx, git.Branch(stage), tip, at, "overstory: stage")
}

// stage moves an entry onto its pull's stage, with whatever people have pushed to that.
// A remote that cannot be reached holds nothing up: it is asked again before the push.
func (s *Service) stage(ctx context.Context, e merge.Entry) error {
	p, err := s.pullFor(ctx, e)
	if err != nil {
		return err
	}
	_ = s.Queue.Fetch(ctx, p.Base)
	staged, updating := e, p.Updating == e.Head
	var conflicts []string
	if published := p.Head; published != "" {
		if !updating {
			if head, err := s.FetchHead(ctx, p); err == nil && head != "" {
				published = head
			}
		}
		p.Touched = p.Touched || published != p.Head
		if p.Touched && !updating {
			if staged.Head, conflicts, err = s.join(ctx, p, e.Head, published); err != nil {
				return err
			}
		}
		if staged, err = s.sparePublished(ctx, staged, staged.Head, published); err != nil {
			return err
		}
	}
	staged.Target = p.Stage()
	if err := s.resetStage(ctx, p.Stage(), true); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		now, err := s.Queue.List(ctx, merge.Filter{Open: true, Branch: e.Branch})
		if err != nil || len(now) == 0 || now[0].Head != e.Head || now[0].Request != e.Request || now[0].Target != e.Target {
			return err // it has been withdrawn or replaced meanwhile
		}
		touched := p.Touched
		if _, err := s.Pulls.Update(ctx, p.ID, func(p *pull.Pull) {
			if updating {
				return
			}
			p.Source, p.Staged, p.Updating, p.Empty, p.Resting, p.Touched = e.Branch, e.Head, "", false, false, p.Touched || touched
			p.DropUnsent(pull.Diverged)
			if len(conflicts) > 0 {
				p.Fail(pull.Diverged, fmt.Sprintf("%s conflicts with what was pushed to %s, in %s", e.Branch, p.Branch, text.Summary(strings.Join(conflicts, ", "))), "")
			}
		}); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return s.Queue.Withdraw(ctx, e.Branch)
		}
		_, err = s.Queue.Enqueue(ctx, staged)
		return err
	})
}

// pullFor returns the open pull that an entry is for, which may be new.
func (s *Service) pullFor(ctx context.Context, e merge.Entry) (pull.Pull, error) {
	open, err := s.Pulls.Open(ctx)
	if i := slices.IndexFunc(open, func(p pull.Pull) bool { return p.Updating == e.Head && p.Lane() == e.Branch }); i >= 0 {
		return open[i], nil
	} else if err != nil {
		return pull.Pull{}, err
	}
	subject := cmp.Or(e.Task, e.Branch)
	p, err := s.Pulls.Find(ctx, subject, false)
	switch {
	case err != nil:
		return p, err
	case p.Base == e.Target && p.State != forge.Merged: // a closed one's branch may have a person's commits
		return s.Pulls.Update(ctx, p.ID, (*pull.Pull).Reopen)
	}
	a, err := s.Lifecycle.Author(ctx, e)
	if err != nil {
		return p, err
	}
	return s.addPull(ctx, pull.Pull{Base: e.Target, Subject: subject, Task: e.Task, Source: e.Branch, Run: a.Run}, cmp.Or(e.Title, e.Branch))
}

// join returns a commit that has both an agent's head and the one that its pull is at, or
// else head and the files in which they conflict.
func (s *Service) join(ctx context.Context, p pull.Pull, head, published string) (joined string, conflicts []string, err error) {
	newest, err := s.Repo.Newest(ctx, slices.Compact([]string{head, published}))
	if err != nil {
		return "", nil, err
	}
	if len(newest) == 1 {
		return newest[0], nil, nil
	}
	sides := []string{head, published}
	// Work that was done again from the start replaces its earlier self, and does not conflict with it.
	if continued, err := s.Repo.Contains(ctx, head, cmp.Or(p.Own, head)); err != nil {
		return "", nil, err
	} else if !continued {
		for i, side := range sides {
			if sides[i], err = s.Repo.DraftCommit(ctx, side+"^{tree}", "One side", p.Own); err != nil {
				return "", nil, err
			}
		}
	}
	merged, err := s.Repo.MergeTrees(ctx, sides[0], sides[1])
	if err != nil || len(merged.Clashes) > 0 {
		return head, merged.Conflicts(), err
	}
	joined, err = s.Repo.CommitTree(ctx, merged.Tree, fmt.Sprintf("Merge remote-tracking branch '%s'", strings.TrimPrefix(p.Branch, "remotes/")), head, published)
	return joined, nil, err
}

// sparePublished returns an entry whose terms hold only for what head changes of the pull
// request. The rest has passed them before, or is a person's, whom they do not bind.
func (s *Service) sparePublished(ctx context.Context, e merge.Entry, head, published string) (merge.Entry, error) {
	fork, err := s.Repo.MergeBase(ctx, git.Branch(e.Target), head)
	if err != nil {
		return e, err
	}
	all, err := s.Repo.Changed(ctx, fork, head)
	if err != nil {
		return e, err
	}
	since, err := s.Repo.Changed(ctx, published, head)
	if err != nil {
		return e, err
	}
	var own, spared []string
	for _, file := range all {
		if slices.Contains(since, file) {
			own = append(own, file)
		} else {
			spared = append(spared, file)
		}
	}
	e.Start = "" // the commits of the base and of people that it has taken in are to stay
	if e.Scope != nil {
		e.Scope = slices.Concat(e.Scope, slices.DeleteFunc(slices.Clone(spared), scope.Scope(e.Scope).Covers))
	}
	for _, barred := range []*[]string{&e.Forbidden, &e.Denied, &e.Omit} {
		if len(scope.Scope(*barred).Inside(spared)) > 0 {
			*barred = scope.Scope(*barred).Inside(own)
		}
	}
	return e, nil
}
