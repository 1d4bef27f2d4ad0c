package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// This file holds what becomes of an earlier run's work when its plan is run
// again, perhaps edited, or on other terms.

// releaseOutdated takes a task back from its agent if that works for another
// target, or was interrupted and is now to run elsewhere, or its row has been
// changed, ticked or removed since. Only then can the card follow.
func (s *Service) releaseOutdated(ctx context.Context, cards []board.Card, rows []board.PlanRow, target, on string) error {
	for _, card := range cards {
		a, held, err := fault.Found(s.Agents.Get(ctx, card.HeldBy))
		switch {
		case !held:
		case a.Target != target:
			err = s.Lifecycle.Withdraw(ctx, a, "it was for "+a.Target+", and the run now lands on "+target)
		case !a.Running() && !a.Done && a.On != on && (a.Remote() || !a.ReadOnly): // a lead stays here in any run
			err = s.Lifecycle.Withdraw(ctx, a, "the run now has its agents on "+cmp.Or(on, site.Here))
		case !a.Running() && !a.Done && !slices.ContainsFunc(rows, func(row board.PlanRow) bool { return isUnchangedRowOf(row, card) }):
			err = s.Lifecycle.Withdraw(ctx, a, "its task was edited while it was stopped")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isUnchangedRowOf(row board.PlanRow, card board.Card) bool {
	return row.Key == card.Row && !row.Done && !row.Blocked && text.Summary(row.Title) == text.Summary(card.Title) &&
		row.Desc == card.Desc && row.Job == card.Job && slices.Equal(row.Paths, card.Paths)
}

// warnOfTarget says what an unfinished run leaves behind when it is given
// another target.
func (s *Service) warnOfTarget(ctx context.Context, earlier board.Card, cards []board.Card, target string, warn func(string, ...any)) {
	if earlier.Run == nil || earlier.Status.Finished() || earlier.Run.Target == target {
		return
	}
	for _, card := range cards {
		if card.HeldBy != "" {
			warn("warning: %q was begun for %s, and starts again for %s", card.Title, earlier.Run.Target, target)
		} else if card.Landed() {
			if there, err := s.Repo.Contains(ctx, git.Branch(target), card.Lane.LandedSHA); err == nil && !there {
				warn("warning: %q landed on %s as %.7s, which %s does not have; if it is ticked, it is skipped", card.Title, earlier.Run.Target, card.Lane.LandedSHA, target)
			}
		}
	}
}
