package sling

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Reassign gives an agent whose role outlives its task the next one, and writes
// its overlay again. It keeps its worktree, its branch and its conversation.
func (s *Slinger) Reassign(ctx context.Context, name, task, spec string) (a agents.Agent, err error) {
	if spec, err = s.findSpec(spec, task); err != nil {
		return a, err
	}
	err = s.db.Write(ctx, func(ctx context.Context) error {
		if a, err = s.agents.Get(ctx, name); err != nil {
			return err
		}
		if err := s.checkFree(ctx, a, task); err != nil {
			return err
		}
		if a, err = s.state.Record(ctx, name, agentstate.Reassigned{Task: task, Spec: spec}); err != nil {
			return err
		}
		from, err := s.repo.Resolve(ctx, git.Branch(a.Target))
		if err != nil {
			return err
		}
		return s.takeTask(ctx, &spawn{Agent: a, from: from})
	})
	if err != nil {
		return a, err
	}
	if err := pane.SetTask(s.layout, a.Name, a.Task); err != nil {
		return a, err
	}
	return a, s.Rebrief(ctx, a)
}

// checkFree refuses unless both the agent and the task are free.
func (s *Slinger) checkFree(ctx context.Context, a agents.Agent, task string) error {
	held, err := s.board.HeldBy(ctx, a.Name)
	if err != nil {
		return err
	}
	card, err := s.board.Card(ctx, task)
	switch {
	case err != nil:
		return err
	case !a.Persistent || a.Cleared:
		return fault.New(fault.Invalid, "%s takes no further task", a.Name).Hint("start a new agent with: overstory sling %s --name NAME", task)
	case len(held) > 0:
		return fault.New(CodeOwned, "%s is still on %s", a.Name, a.Task).Hint("wait until it has closed that, or start another").About(a.Task)
	case card.HeldBy != "":
		return fault.New(CodeOwned, "%s already has an agent, %s", task, card.HeldBy).About(card.HeldBy)
	case card.Status.Finished():
		return fault.New(fault.Invalid, "%s is %s", task, card.Status).Hint("see what is open with: overstory task ready")
	}
	return s.checkSlot(ctx, a, a.Name)
}
