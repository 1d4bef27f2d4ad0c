package issues

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
)

// Behind reports whether Push has anything to tell.
func (s *Service) Behind(ctx context.Context) bool {
	if s.Tracker() == nil {
		return false
	}
	links, _ := s.links(ctx) // whatever reads the board next reports it
	return slices.ContainsFunc(links, link.moved)
}

// Push claims, closes and reopens the issues whose cards have moved. What it cannot
// tell now is told by the next call.
func (s *Service) Push(ctx context.Context) error {
	if !s.Behind(ctx) {
		return nil
	}
	return s.withLock(ctx, func() error {
		links, err := s.links(ctx)
		for _, l := range links {
			if l.moved() {
				err = errors.Join(err, s.syncIssueFromCard(ctx, l))
			}
		}
		return err
	})
}

func (s *Service) syncIssueFromCard(ctx context.Context, l link) error {
	t := s.Tracker()
	card, err := s.Board.Card(ctx, l.Key)
	switch {
	case err != nil || t == nil:
		return err
	case l.Status.Finished():
		err = t.Close(ctx, l.Key, closingReason(card))
	case l.Pending == board.RequestDone: // it stays as its worker left it until it has landed
	case l.Status == board.StatusDoing:
		err = t.Claim(ctx, l.Key)
	case l.Status == board.StatusTodo:
		err = t.Reopen(ctx, l.Key)
	}
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	}
	return s.saveAgreed(ctx, l)
}

func closingReason(card board.Card) string {
	switch {
	case card.Landed():
		return fmt.Sprintf("Landed as %.12s", card.Lane.LandedSHA)
	case card.Status == board.StatusCancelled:
		return "Cancelled in overstory"
	}
	return "Done, with nothing to land"
}
