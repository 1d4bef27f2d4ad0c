package landing

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// This file says which work goes into which pull request.

// Destination is where work is to land.
type Destination struct {
	Target string
	Via    string // pr, prs or ""
	// Subject is the plan or the epic that the work is of, and "" for all work outside a run.
	Subject string
}

// PrepareTarget refuses a destination that work could not reach, before any is done. It
// returns the branch that the queue lands that work on, which under pr is not the target.
func (s *Service) PrepareTarget(ctx context.Context, who access.Caller, d Destination, warn func(string, ...any)) (string, error) {
	if err := who.May(access.Work, "prepare a target"); err != nil {
		return "", err
	}
	base := d.Target
	if d.Via != "" {
		var err error
		if base, err = s.BaseOf(ctx, d.Target); err != nil {
			return "", err
		}
	}
	if err := s.checkRemote(ctx, base, warn); err != nil || d.Via == "" {
		return base, err
	}
	if who.Name() == "" { // an agent has no token
		if err := s.checkForge(ctx, base, warn); err != nil {
			return "", err
		}
	}
	if d.Via == config.ViaPRs {
		return base, nil
	}
	return s.sharedBranch(ctx, d.Target, d.Subject)
}

// checkForge refuses if no pull request for a target could be opened, and warns of what
// its protection lets through.
func (s *Service) checkForge(ctx context.Context, target string, warn func(string, ...any)) error {
	remote, base, err := s.Repo.SplitRemote(ctx, target)
	if err != nil {
		return err
	}
	f, err := s.Forge(ctx, remote)
	if err != nil {
		return err
	}
	warnings, err := forge.Preflight(ctx, f, base)
	for _, warning := range warnings {
		warn("warning: %s", warning)
	}
	return err
}

// BaseOf returns the branch that work for a target is meant for in the end: the base of a
// pull's branch or stage, and else the target itself.
func (s *Service) BaseOf(ctx context.Context, target string) (string, error) {
	p, err := s.Pulls.OfBranch(ctx, target)
	_, base := pull.OfStage(target)
	return cmp.Or(p.Base, base), err
}

// sharedBranch returns the branch that work for a target lands on under --via pr, and sees
// that the remote has it. The target may be that branch already.
func (s *Service) sharedBranch(ctx context.Context, target, subject string) (string, error) {
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("shared-branch"))
	if err != nil {
		return "", err
	}
	defer lock.Release()
	p, err := s.sharedPull(ctx, target, subject)
	if err == nil && p.ID == 0 {
		name := strings.TrimSuffix(filepath.Base(cmp.Or(subject, "work")), filepath.Ext(subject))
		p, err = s.addPull(ctx, pull.Pull{Base: target, Shared: true, Subject: subject}, name)
	}
	if err != nil {
		return "", err
	}
	p, err = s.Pulls.Update(ctx, p.ID, func(p *pull.Pull) {
		if p.State == forge.Closed || p.Exhausted() != "" && subject != "" { // the owner asks for another try
			p.Reopen()
			p.Due, p.Failures, p.Rounds = p.Due+1, 0, 0
		}
	})
	if err != nil || p.Number != 0 && p.Open() {
		return p.Branch, err
	}
	return p.Branch, s.EnsureBranch(ctx, p)
}

// sharedPull returns the pull that work for a target goes on with. Its ID is 0 if there is none.
func (s *Service) sharedPull(ctx context.Context, target, subject string) (pull.Pull, error) {
	if p, err := s.Pulls.OfBranch(ctx, target); err != nil || p.ID != 0 {
		return p, err
	}
	p, err := s.Pulls.Find(ctx, subject, true)
	// What a run has landed is on the branch of a closed request, and nowhere else.
	if p.Base != target || p.State == forge.Merged || !p.Open() && subject == "" {
		return pull.Pull{}, err
	}
	return p, nil
}

// KnownBranch returns the branch that earlier work for a destination has landed on under pr,
// and else its target. It changes nothing.
func (s *Service) KnownBranch(ctx context.Context, d Destination) (string, error) {
	if d.Via != config.ViaPR {
		return d.Target, nil
	}
	p, err := s.sharedPull(ctx, d.Target, d.Subject)
	return cmp.Or(p.Branch, d.Target), err
}

// RouteDefault returns the branch that work lands on which was given no target.
func (s *Service) RouteDefault(ctx context.Context, target string) (string, error) {
	if s.Config.Merge.Via != config.ViaPR {
		return target, nil
	}
	return s.sharedBranch(ctx, target, "")
}

func (s *Service) addPull(ctx context.Context, p pull.Pull, about string) (pull.Pull, error) {
	remote, _, err := s.Repo.SplitRemote(ctx, p.Base)
	if err != nil {
		return p, err
	}
	p.Branch = git.RemoteBranch(remote, pull.BranchName(about))
	return s.Pulls.Add(ctx, p)
}

// EnsureBranch makes a shared pull's branch if the remote lacks it, and moves one that has
// no work of its own to the base's tip.
func (s *Service) EnsureBranch(ctx context.Context, p pull.Pull) error {
	if err := s.Queue.Fetch(ctx, p.Base); err != nil {
		return err
	}
	wanted, err := s.Repo.Resolve(ctx, git.Branch(p.Base))
	if err != nil {
		return err
	}
	head, err := s.FetchHead(ctx, p)
	if err != nil {
		return err
	}
	last, _, err := fault.Found(s.Repo.Resolve(ctx, git.Branch(p.Branch))) // a forge may delete it at a merge
	if err != nil {
		return err
	}
	if last = cmp.Or(last, p.Head); last != "" {
		if merged, err := s.Repo.Contains(ctx, wanted, last); err != nil {
			return err
		} else if !merged {
			wanted = last
		}
	}
	if head == wanted {
		return nil
	}
	return s.Push(ctx, p, head, wanted)
}

// FetchHead returns the commit that a pull's branch is at, or "" if the remote has none.
func (s *Service) FetchHead(ctx context.Context, p pull.Pull) (string, error) {
	if err := s.Repo.Fetch(ctx, p.Branch); fault.CodeOf(err) == fault.NotFound {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%s cannot be fetched: %w", p.Branch, err)
	}
	return s.Repo.Resolve(ctx, git.Branch(p.Branch))
}

// Push takes a pull's branch from old to commit.
func (s *Service) Push(ctx context.Context, p pull.Pull, old, commit string) error {
	ctx, done := proc.WithAwakeTimeout(ctx, s.Config.Merge.GateTimeout) // for the hooks at both ends
	defer done()
	if err := s.Repo.Push(ctx, p.Branch, old, commit, s.Layout.MergeMark(commit)); err != nil {
		return fmt.Errorf("nothing could be pushed to %s: %w", p.Branch, err)
	}
	return nil
}

// withWay returns an agent's entry as it is to land: by a pull request of its own, if that
// is the way of its run or of the project, or its task has one already.
func (s *Service) withWay(ctx context.Context, a agents.Agent, e merge.Entry, epics []board.Card) (merge.Entry, error) {
	p, err := s.Pulls.Find(ctx, e.Task, false)
	if err != nil {
		return e, err
	}
	shared, err := s.Pulls.OfBranch(ctx, e.Target)
	switch {
	case err != nil:
		return e, err
	case a.Run == "" && p.InUse(): // as after merge --via prs
		e.Target, e.Auto = p.Base, true
	case !git.IsRemote(e.Target) || shared.ID != 0 || s.wayOf(ctx, a, epics) == "":
		return e, nil
	}
	e.Via = config.ViaPRs // under pr too, for what has missed the shared branch: it must not be pushed to the base
	if p.Head == "" || p.State == forge.Merged || p.Base != e.Target {
		return e, nil
	}
	head, err := s.Repo.Resolve(ctx, git.Branch(e.Branch))
	if err != nil {
		return e, err
	}
	published, _, err := fault.Found(s.Repo.Resolve(ctx, git.Branch(p.Branch)))
	if err != nil {
		return e, err
	}
	return s.sparePublished(ctx, e, head, cmp.Or(published, p.Head))
}

// wayOf returns pr or prs if that is how the work of an agent lands, by its own run or that
// of an agent above it, and else by the project's setting.
func (s *Service) wayOf(ctx context.Context, a agents.Agent, epics []board.Card) string {
	for range s.Config.Agents.MaxDepth + 1 {
		for _, epic := range epics {
			if epic.ID.String() == a.Run {
				return epic.Run.Via
			}
		}
		a, _ = s.Agents.Get(ctx, a.Parent) // it need not have one
	}
	return s.Config.PullWay("")
}

// isPublished reports whether an entry's pull request has all of it already.
func (s *Service) isPublished(ctx context.Context, e merge.Entry) bool {
	p, err := s.Pulls.Find(ctx, e.Task, false)
	if err != nil || e.Via == "" || p.Head == "" {
		return false
	}
	has, _ := s.Repo.Contains(ctx, p.Head, e.Head) // in doubt, it has not
	return has
}
