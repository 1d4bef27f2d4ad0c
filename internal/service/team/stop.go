package team

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/site"
)

// Stop ends an agent's processes. It keeps its work, its task and its files, and
// can be resumed. The result says whether it was still running.
func (s *Service) Stop(ctx context.Context, who access.Caller, name string) (a agents.Agent, wasRunning bool, err error) {
	if a, err = s.Directed(ctx, who, name, "stop"); err != nil {
		return a, false, err
	}
	why := "by " + who.Address()
	if a.Phase == agents.Inherited {
		a, err = s.Slinger.Disown(ctx, name, why)
		return a, false, err
	}
	wasRunning = a.Running()
	a, err = s.End(ctx, a, agents.Stopped, why)
	return a, wasRunning, err
}

// End stops an agent for the program. One that was running enters phase, and gets
// a checkpoint.
func (s *Service) End(ctx context.Context, a agents.Agent, phase agents.Phase, why string) (agents.Agent, error) {
	ended, err := s.Slinger.Stop(ctx, a.Name, phase, why)
	if err != nil || !a.Running() {
		return ended, err
	}
	if a.Node != "" && a.Launches > 0 && s.Sites.For(a).Fate(a.Name) != site.HandedIn {
		s.Note("warning: %s did not hand in its last work. What it did after its last checkpoint stays on %s.", a.Name, a.Node)
	}
	logErr := s.Lifecycle.LogEnd(ctx, ended)
	checkpointErr := s.Checkpoints.Refresh(ctx, ended)
	return ended, errors.Join(logErr, checkpointErr)
}

// EndAll stops agents side by side, and returns those that were running.
func (s *Service) EndAll(ctx context.Context, team []agents.Agent, why string) ([]agents.Agent, error) {
	failures := make([]error, len(team))
	var stopping sync.WaitGroup
	for i, a := range team {
		stopping.Go(func() { _, _, failures[i] = fault.Found(s.End(ctx, a, agents.Stopped, why)) })
	}
	stopping.Wait()
	return slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool { return !a.Running() }), errors.Join(failures...)
}

// SuspendIfSpent suspends an agent that has nothing left to spend, and reports
// whether that is so. The loop ends its process.
//
// A budget is enforced wherever a model call could come from: by Admit at a start,
// and by this at a hook, a wake and a reminder.
func (s *Service) SuspendIfSpent(ctx context.Context, a agents.Agent) (spent bool, err error) {
	b, err := s.Budget.Exhausted(ctx, a)
	if b == nil {
		return false, err
	}
	_ = s.Checkpoints.Refresh(ctx, a) // the limit holds without it, and the work is in the worktree
	return true, s.DB.Write(ctx, func(ctx context.Context) error {
		a, suspended, err := s.State.Offer(ctx, a.Name, agentstate.Suspended{Why: b.String()})
		if err != nil {
			return err
		}
		if suspended && !a.Done {
			if err := s.Lifecycle.Log(ctx, a, event.Event{Kind: event.Suspended, Level: event.Warn, Text: a.Name}); err != nil {
				return err
			}
		}
		return s.Budget.Warn(ctx, a)
	})
}
