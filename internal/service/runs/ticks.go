package runs

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// FinishUnattended does for a run that is over what WindUp would, and the loop does not
// do anyway. It leaves one that a command attends to that command.
func (s *Service) FinishUnattended(ctx context.Context, epic board.Card) error {
	if isAttended(s.Layout, epic) {
		return nil
	}
	return s.commitLastTicks(ctx, epic)
}

// commitLastTicks gives the target of a run that has ended the ticks that no landing
// has brought it, under run.commitTicks.
func (s *Service) commitLastTicks(ctx context.Context, epic board.Card) error {
	if epic.Run.Via == config.ViaPRs { // nothing is pushed to its target
		return nil
	}
	plans, tip := s.Lifecycle.Plans, git.Branch(epic.Run.Target)
	ticked, err := plans.TickTree(ctx, epic, tip)
	if err != nil || ticked == tip {
		return err
	}
	_, err = s.Queue.Amend(ctx, merge.Amendment{
		Target: epic.Run.Target, Gate: epic.Run.Gate, Message: "Tick what is done in " + epic.Run.Plan,
		Change: func(ctx context.Context, tree string) (string, error) { return plans.TickTree(ctx, epic, tree) },
	})
	if err != nil {
		return fmt.Errorf("the last ticks of %s could not be committed: %w", epic.Run.Plan, err)
	}
	return nil
}

// suggestCommitTicks tells of that setting, the first time that it would help.
func (s *Service) suggestCommitTicks(ctx context.Context, epic board.Card, note func(string, ...any)) error {
	suggest, err := s.Lifecycle.Plans.SuggestsCommitTicks(ctx, epic)
	if suggest && epic.Run.Via != config.ViaPRs {
		note("Ticks will leave %s modified. To have them committed with the work: overstory config set run.commitTicks true", epic.Run.Plan)
	}
	return err
}
