package progress

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
)

// showScopeRequests says what the tasks of a scheduled run wait for that have asked for
// files. A decision comes before a wait for another task.
func (s *Reader) showScopeRequests(ctx context.Context, r *Report) error {
	if r.Count(Review) == 0 {
		return nil
	}
	pending, owners, err := s.Scopes.Pending(ctx)
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Stage != Review || t.Card.Pending != board.RequestScope {
			continue
		}
		for _, asked := range slices.DeleteFunc(slices.Clone(pending), func(asked board.Request) bool { return asked.CardID != t.Card.ID }) {
			t.Stage, t.Detail = Waiting, text.Summary(owners.Describe(asked))
			if asked.Wait != board.WaitFiles {
				t.Stage, t.Detail = Review, t.Detail+"; grant it with: overstory board accept "+asked.ID
				break
			}
		}
	}
	return err
}

// claimOf returns the files that keep other tasks from starting beside a card. Those
// that it waits for are among them, or each would go to a new task as it came free.
func (s *Reader) claimOf(ctx context.Context, card board.Card) ([]string, error) {
	if card.Pending != board.RequestScope || len(card.Paths) == 0 {
		return card.Paths, nil
	}
	pending, err := s.Board.ScopeRequests(ctx)
	files := card.Paths
	for _, asked := range pending {
		if asked.CardID == card.ID && asked.Wait == board.WaitFiles {
			files = slices.Concat(files, asked.Wanted().Files)
		}
	}
	return files, err
}
