package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// RevertLock returns the lock that is held from before the board hears of a
// revert until its target has moved.
func (l *Lifecycle) RevertLock() string { return l.Layout.Lock("revert") }

// UndoRevert makes the tasks of a revert that never reached its target done again.
func (l *Lifecycle) UndoRevert(ctx context.Context, commit, why string) error {
	return l.ChangeBoard(ctx, access.Program(), func(ctx context.Context, _ board.Actor) error {
		return l.Board.UndoRevert(ctx, commit, why)
	})
}

// recoverReverts takes back the reverts that their targets never got.
func (r recovery) recoverReverts(ctx context.Context) error {
	if cards, err := r.uncheckedReverts(ctx); err != nil || len(cards) == 0 {
		return err
	}
	lock, err := safefile.TryAcquire(r.RevertLock())
	if lock == nil {
		return err // one is under way
	}
	defer lock.Release()
	cards, err := r.uncheckedReverts(ctx)
	if err != nil {
		return err
	}
	for _, card := range cards {
		commit := card.Lane.RevertedSHA
		target, missed, doubt := r.missedRevert(ctx, card)
		switch {
		case doubt != nil: // the next look decides
		case !missed:
			r.checkedReverts.Store(commit, true)
		default:
			if err := r.UndoRevert(ctx, commit, target+" does not have it"); err != nil {
				return err
			}
		}
	}
	return nil
}

// uncheckedReverts returns the reverted cards that git has yet to be asked about.
func (r recovery) uncheckedReverts(ctx context.Context) ([]board.Card, error) {
	cards, err := r.Board.Reverted(ctx)
	return slices.DeleteFunc(cards, func(c board.Card) bool {
		_, checked := r.checkedReverts.Load(c.Lane.RevertedSHA)
		return checked
	}), err
}

// missedRevert reports whether a card's target has its landing and not its revert.
// One with neither was rewritten, and says nothing of the revert.
func (r recovery) missedRevert(ctx context.Context, card board.Card) (target string, missed bool, err error) {
	e, err := r.LandingOf(ctx, card)
	if err != nil {
		return "", false, err
	}
	moving, err := proc.Marked(r.Layout.MergeMark(card.Lane.RevertedSHA)) // git outlives a revert that is killed
	if err != nil {
		return "", false, err
	}
	reverted, err := r.Repo.Contains(ctx, git.Branch(e.Target), card.Lane.RevertedSHA)
	if err != nil || reverted {
		return e.Target, false, err
	}
	if len(moving) > 0 {
		return "", false, fmt.Errorf("%s is still being moved", e.Target)
	}
	missed, err = r.Repo.Contains(ctx, git.Branch(e.Target), card.Lane.LandedSHA)
	return e.Target, missed, err
}
