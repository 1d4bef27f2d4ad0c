package tasks

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
)

// SetChangesTests returns the Admit of a sling.Request that says whether the agent's
// task may change tests. So that is set if, and before, the agent starts.
func (e *Editor) SetChangesTests(who access.Caller, change bool) func(context.Context, agents.Agent) error {
	return func(ctx context.Context, a agents.Agent) error {
		if err := who.May(access.Own, "say whether a task changes tests"); err != nil {
			return err
		}
		card, err := e.Board.Card(ctx, a.Task)
		if err != nil {
			return err
		}
		card.Job.ChangesTests = change
		_, err = e.Board.Edit(ctx, who.Actor(""), a.Task, board.Patch{Job: &card.Job})
		return err
	}
}
