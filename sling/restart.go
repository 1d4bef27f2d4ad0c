package sling

import (
	"cmp"
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
)

// Restart replaces the program of an agent whose turn has failed, and tells the new
// one news. The agent keeps its task, its worktree and its mail, and never counts as
// ended in between. It keeps its conversation too, unless runtime names another to go
// on with. Restart refuses if the agent has moved on since it was seen.
func (s *Slinger) Restart(ctx context.Context, seen agents.Agent, runtime, news string) (a agents.Agent, err error) {
	err = s.exclusively(ctx, seen.Name, func(old agents.Agent) error {
		if _, err := s.choose(ctx, Request{Role: old.Role, Runtime: cmp.Or(runtime, old.Runtime), On: old.On}); err != nil {
			return err
		}
		// The record comes first, so that the old pane does not report a crash.
		restarted, err := s.state.Record(ctx, old.Name, agentstate.DecidedOn(seen, agentstate.Restarted{Runtime: runtime}))
		if err != nil {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		if err = s.sites.For(old).End(ctx, old); err == nil {
			a, err = s.launch(ctx, restarted, news)
		}
		if err != nil {
			return errors.Join(err, s.abandon(ctx, restarted, err))
		}
		return nil
	})
	return a, err
}
