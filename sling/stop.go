package sling

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/stray"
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
		if a, _, err = s.state.Offer(ctx, name, agentstate.Stopped{Phase: phase, Why: reason}); err != nil {
			return err
		}
		return s.sites.For(a).End(context.WithoutCancel(ctx), a)
	})
	return a, err
}

// Reap finds the agents that are recorded as running and whose pane has gone.
// It marks them dead, ends what they left running, and returns them. A spawn
// that was killed before its agent started is undone, and a start that nobody
// waits for any more is settled.
func (s *Slinger) Reap(ctx context.Context) (dead []agents.Agent, err error) {
	running, err := s.agents.List(ctx, agents.Filter{Running: true})
	for _, a := range running {
		if s.Alive(a.Name) && !s.isLateToStart(a) {
			continue
		}
		a, died, failure := s.reap(ctx, a.Name)
		err = errors.Join(err, failure)
		if died {
			dead = append(dead, a)
		}
	}
	return dead, err
}

func (s *Slinger) isLateToStart(a agents.Agent) bool {
	return a.Phase == agents.Starting && !a.Remote() && s.now().Sub(a.ActiveAt) > site.BootLimit
}

func (s *Slinger) reap(ctx context.Context, name string) (a agents.Agent, died bool, err error) {
	lock, err := safefile.TryAcquire(s.busyLock(name))
	if lock == nil {
		return a, false, err
	}
	defer lock.Release()
	err = s.db.Write(ctx, func(ctx context.Context) error {
		if a, err = s.agents.Get(ctx, name); err != nil {
			return err
		}
		// With no PID, what lives is the program that a killed restart was to replace.
		died = a.Running() && !s.Alive(name) || s.isLateToStart(a) && a.PID == 0
		if died {
			a, err = s.markVanished(ctx, a)
		} else if s.isLateToStart(a) {
			a, err = s.state.Record(ctx, name, agentstate.Stalled{})
		}
		return err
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

// markVanished records that a running agent has no process. One that never had
// any is left to be undone.
func (s *Slinger) markVanished(ctx context.Context, a agents.Agent) (agents.Agent, error) {
	fate := s.sites.For(a).Fate(a.Name)
	if fate == "" && a.Launches == 0 {
		return s.state.Record(ctx, a.Name, agentstate.LaunchAbandoned{})
	}
	a, err := s.state.Record(ctx, a.Name, agentstate.Vanished{Why: cmp.Or(fate, "its pane has gone")})
	if err != nil || s.died == nil {
		return a, err
	}
	return a, s.died(ctx, a)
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
		card, _ := s.board.Card(ctx, a.Task) // without one, its files are all that it names
		named := slices.Concat(a.Files, stray.FilesNamedIn(card.Title+"\n"+card.Desc))
		if removed, err = s.trees.RemoveWithScope(ctx, removal, named); err != nil {
			return removed, err
		}
	}
	// Once the worktree is gone, only this call knows where its work was saved.
	err = s.db.Write(context.WithoutCancel(ctx), func(ctx context.Context) error {
		a, err := s.state.Record(ctx, a.Name, agentstate.Cleared{})
		if err != nil || s.cleared == nil {
			return err
		}
		return s.cleared(ctx, a, removed.Saved)
	})
	return removed, errors.Join(err, os.RemoveAll(s.layout.Private(a.Name)))
}
