package sling

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// inheritedHooks is where the TypeScript overstory put a worktree's hooks.
const inheritedHooks = ".claude/settings.local.json"

// Adopt readies an agent that the TypeScript overstory started to be one of
// ours. It fills in what that did not record, and takes charge of its worktree.
// The caller adds it to the registry.
func (s *Slinger) Adopt(ctx context.Context, a agents.Agent) (agents.Agent, error) {
	role, err := s.Role(a.Role)
	if err != nil { // its definition is gone, and what is left of its work must not be
		role, _ = s.Role(agents.Builder)
	}
	a.Role, a.Persistent, a.ReadOnly = role.Name, role.Persistent, role.ReadOnly()
	a.Runtime = s.runtimeFor(role, "")
	a.Model, a.Guarded = s.modelFor(role, a.Runtime), true
	a.Tmux = tmux.SessionName("overstory", s.config.Project.Name, a.Name)
	a.Launches = 1 // a start that was interrupted is undone, and this is none

	// Those that ran at the project's root have the person's own branch on record.
	if a.Branch != "overstory/"+a.Name+"/"+a.Task {
		a.Worktree, a.Branch, a.Cleared = s.layout.Root, "", a.Done
		return a, nil
	}
	a.Worktree = s.trees.Path(a.Name)
	if err = s.trees.Adopt(ctx, a.Name, a.Branch, layout.OverlayPath, inheritedHooks); fault.Refused(err) {
		err = nil // it has no worktree any more
	}
	return a, err
}

// Disown records that an inherited agent has stopped. Its process is not ours to
// end, so it refuses while that runs.
func (s *Slinger) Disown(ctx context.Context, name, reason string) (a agents.Agent, err error) {
	err = s.exclusively(ctx, name, func(old agents.Agent) error {
		if err := checkVacated(old); err != nil {
			return err
		}
		a, _, err = s.state.Offer(ctx, name, agentstate.Disowned{Why: reason})
		return err
	})
	return a, err
}

// checkVacated refuses while a process that we did not start works as the agent.
func checkVacated(a agents.Agent) error {
	if a.PID != 0 || a.Remote() || a.Branch == "" {
		return nil // its last process was ours, or it has no worktree to fight over
	}
	pids, err := proc.Marked(pane.EnvWorktree + "=" + a.Worktree)
	if len(pids) == 0 {
		return err
	}
	return fault.New(fault.Unavailable, "%s still runs as process %d, which the TypeScript overstory started", a.Name, pids[0]).
		Hint("end that first: its tmux session is in tmux ls, or in tmux -L overstory ls").About(a.Name)
}
