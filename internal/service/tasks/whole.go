package tasks

import (
	"context"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
)

// This file changes the board as a whole.

// Settings are changes to the board's settings. A nil field stays as it is.
type Settings struct {
	Accept, Base   *string
	AcceptParallel *int
}

// Configure changes the board's settings, and returns them all.
func (e *Editor) Configure(ctx context.Context, who access.Caller, s Settings) (board.ProjectSettings, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (none board.ProjectSettings, err error) {
		if s.Accept != nil {
			if err := e.Board.SetProjectAcceptCmd(ctx, actor, *s.Accept); err != nil {
				return none, err
			}
		}
		if s.AcceptParallel != nil {
			if err := e.Board.SetProjectAcceptParallel(ctx, actor, *s.AcceptParallel); err != nil {
				return none, err
			}
		}
		if s.Base != nil {
			if err := e.Board.SetProjectBaseRef(ctx, actor, *s.Base); err != nil {
				return none, err
			}
		}
		return e.Board.ProjectSettings(ctx)
	})
}

// Purge deletes the cancelled cards for good, and returns how many.
func (e *Editor) Purge(ctx context.Context, who access.Caller) (int, error) {
	return change(ctx, e, who, e.Board.Purge)
}

// ImportKB copies the kb board in dir. Its tasks join the project if they are
// tagged with one of projects, or by default with this project's name.
func (e *Editor) ImportKB(ctx context.Context, who access.Caller, dir string, projects []string) (board.ImportReport, error) {
	if err := who.May(access.Own, "import a board"); err != nil {
		return board.ImportReport{}, err
	}
	if len(projects) == 0 {
		projects = []string{e.Config.Project.Name, filepath.Base(e.Layout.Root)}
	}
	return change(ctx, e, who, func(ctx context.Context, _ board.Actor) (board.ImportReport, error) {
		return e.Board.Import(ctx, dir, projects...)
	})
}

// Unassign puts the whole board aside, as a list that can only be read, and returns
// how many cards that has.
func (e *Editor) Unassign(ctx context.Context, who access.Caller) (int, error) {
	if err := who.May(access.Own, "put the board aside"); err != nil {
		return 0, err
	}
	return change(ctx, e, who, func(ctx context.Context, _ board.Actor) (int, error) { return e.Board.Unassign(ctx) })
}

// Sync makes good what killed processes have left. Cards are saved as they change,
// so there is nothing else to sync.
func (e *Editor) Sync(ctx context.Context, who access.Caller) error {
	if err := who.May(access.Work, "sync the tasks"); err != nil {
		return err
	}
	return e.Lifecycle.Recover(ctx)
}
