package lifecycle

import (
	"context"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/merge"
)

// TraceLandings keeps "landed" true after a person has rewritten a target. A task whose work
// is in another commit now gets that one. One whose work is gone is parked and its row
// unticked, until the work is back or the task is run again.
func (l *Lifecycle) TraceLandings(ctx context.Context) error {
	return l.Queue.Trace(ctx, func(ctx context.Context, was string, e merge.Entry) error {
		return l.ChangeBoard(ctx, access.Program(), func(ctx context.Context, _ board.Actor) error {
			if !e.Dropped {
				return l.Board.MoveLanding(ctx, e.Branch, was, e.Commit, e.Target)
			}
			card, err := l.Board.LoseLanding(ctx, e.Branch, was, e.Target)
			if err != nil || card.Parked == "" {
				return err
			}
			a, err := l.Author(ctx, e)
			if err != nil {
				return err
			}
			return l.Log(ctx, a, event.Event{Kind: event.Parked, Level: event.Warn, Text: card.Parked})
		})
	})
}
