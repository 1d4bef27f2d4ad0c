package sling

import (
	"context"
	"errors"
	"os"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/worktree"
)

// exclusively runs fn on an agent that nobody else is starting or stopping.
func (s *Slinger) exclusively(ctx context.Context, name string, fn func(agents.Agent) error) error {
	if _, err := s.agents.Get(ctx, name); err != nil {
		return err // before the name gets into a path
	}
	lock, err := safefile.Acquire(ctx, s.busyLock(name))
	if err != nil {
		return err
	}
	defer lock.Release()
	a, err := s.agents.Get(ctx, name)
	if err != nil {
		return err
	}
	return fn(a)
}

// Changing reports whether some process is starting, stopping or clearing the
// named agent, so that its record, its pane and its worktree may disagree.
func (s *Slinger) Changing(name string) bool { return safefile.Held(s.busyLock(name)) }

// Stop ends an agent's processes and keeps its work, its task and its files.
// A running or suspended agent enters phase, one of those that have ended, for
// the reason given. Stopping one that has ended is no error.
func (s *Slinger) Stop(ctx context.Context, name string, phase agents.Phase, reason string) (a agents.Agent, err error) {
	err = s.exclusively(ctx, name, func(agents.Agent) error {
		// The record comes first, so that the pane does not report a crash.
		if a, err = s.agents.Update(ctx, name, func(a *agents.Agent) error {
			if a.Running() || a.Phase == agents.Suspended && phase != a.Phase {
				a.Enter(phase, reason, s.now())
			}
			return nil
		}); err != nil {
			return err
		}
		return s.sites.For(a).End(context.WithoutCancel(ctx), a)
	})
	return a, err
}

// Reap finds the agents that are recorded as running and whose pane has gone.
// It marks them dead, ends what they left running, and returns them. A spawn
// that was killed before its agent started is undone.
func (s *Slinger) Reap(ctx context.Context) (dead []agents.Agent, err error) {
	running, err := s.agents.List(ctx, agents.Filter{Running: true})
	for _, a := range running {
		if s.Alive(a.Name) {
			continue
		}
		a, died, failure := s.reap(ctx, a.Name)
		if err = errors.Join(err, failure); died {
			dead = append(dead, a)
		}
	}
	return dead, err
}

func (s *Slinger) reap(ctx context.Context, name string) (a agents.Agent, died bool, err error) {
	lock, err := safefile.TryAcquire(s.busyLock(name))
	if lock == nil {
		return a, false, err
	}
	defer lock.Release()
	a, err = s.agents.Update(ctx, name, func(a *agents.Agent) error {
		died = a.Running() && !s.Alive(name)
		switch fate := s.sites.Cluster.Fate(name); {
		case died && fate != "":
			a.Enter(agents.Dead, fate, s.now())
		case died && a.Launches == 0:
			a.Session = "" // turns a late pane away, and leaves the undoing due until it is done
		case died:
			a.Enter(agents.Dead, "its pane has gone", s.now())
		}
		return nil
	})
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		return a, false, nil // its spawn has just been undone
	case err != nil || !died:
		return a, false, err
	case a.Session == "":
		return a, false, s.undo(ctx, a, nil, "its start was interrupted")
	}
	return a, true, s.sites.For(a).End(ctx, a)
}

// Clear removes the worktree and the branch of an agent that has ended. If they
// hold work that has not landed it refuses, or with force saves it to a ref.
func (s *Slinger) Clear(ctx context.Context, name string, force bool) (removed worktree.Removed, err error) {
	err = s.exclusively(ctx, name, func(a agents.Agent) error {
		removed, err = s.clear(ctx, a, force)
		return err
	})
	return removed, err
}

func (s *Slinger) clear(ctx context.Context, a agents.Agent, force bool) (removed worktree.Removed, err error) {
	if a.Running() {
		return removed, fault.New(fault.Invalid, "%s is running", a.Name).Hint("stop it with: overstory stop %s", a.Name)
	}
	if a.Branch != "" && !a.Cleared {
		if err := checkVacated(a); err != nil {
			return removed, err
		}
		removal := worktree.Removal{Name: a.Name, Branch: a.Branch, Target: a.Target, Landed: a.Landed, Force: force}
		if removed, err = s.trees.Remove(ctx, removal); err != nil {
			return removed, err
		}
	}
	_, err = s.agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		if a.Cleared = true; a.Phase == agents.Inherited {
			a.Enter(agents.Stopped, "its worktree was cleaned", s.now())
		}
		return nil
	})
	return removed, errors.Join(err, os.RemoveAll(s.layout.Private(a.Name)))
}
