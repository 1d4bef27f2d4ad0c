package tasks

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Editor changes cards for a caller. The board's own rules say who may do what,
// and lifecycle.ChangeBoard brings agents, the queue, groups and plans in step.
type Editor struct {
	Layout    layout.Layout
	Config    config.Config
	DB        *sqlite.DB
	Board     *board.Store
	Lifecycle *lifecycle.Lifecycle
}

// change is ChangeBoard for one write of the board's, whose result it returns.
func change[T any](ctx context.Context, e *Editor, who access.Caller, write func(context.Context, board.Actor) (T, error)) (result T, err error) {
	err = e.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) (err error) {
		result, err = write(ctx, actor)
		return err
	})
	return result, err
}

// Create adds a card that waits for the cards after. A worker's is a proposal.
func (e *Editor) Create(ctx context.Context, who access.Caller, in board.NewCard, after ...string) (Task, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (Task, error) {
		card, err := e.Board.Create(ctx, actor, in)
		if err != nil {
			return Task{}, err
		}
		for _, blocker := range after {
			if err := e.Board.Link(ctx, actor, blocker, card.ID.String()); err != nil {
				return Task{}, err
			}
		}
		detail, err := e.Board.Detail(ctx, card.ID.String())
		return withHistory(detail), err
	})
}

// CreateNumbered makes a card of the program's whose title holds its number. The
// board takes no title twice, and the same question may well be asked again.
func (e *Editor) CreateNumbered(ctx context.Context, in board.NewCard, title func(board.ID) string) (card board.Card, err error) {
	in.Title = rand.Text()
	err = e.DB.Write(ctx, func(ctx context.Context) error {
		if card, err = e.Board.Create(ctx, board.Program(), in); err != nil {
			return err
		}
		_, err = e.Board.Edit(ctx, board.Program(), card.TaskID(), board.Patch{Title: new(title(card.ID))})
		return err
	})
	return card, err
}

// Edit changes a card's fields, or files a request to if the caller may only ask.
func (e *Editor) Edit(ctx context.Context, who access.Caller, ref string, patch board.Patch) (board.EditResult, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.EditResult, error) {
		return e.Board.Edit(ctx, actor, ref, patch)
	})
}

// Comment adds a comment.
func (e *Editor) Comment(ctx context.Context, who access.Caller, ref, body string) (board.Comment, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Comment, error) {
		return e.Board.AddComment(ctx, actor, ref, body)
	})
}

// Check changes a checklist.
func (e *Editor) Check(ctx context.Context, who access.Caller, ref string, edit board.ChecklistEdit) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.Checklist(ctx, actor, ref, edit)
	})
}

// Link makes one card wait for another.
func (e *Editor) Link(ctx context.Context, who access.Caller, blocker, blocked string) error {
	return e.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		return e.Board.Link(ctx, actor, blocker, blocked)
	})
}

// Unlink lets neither of two cards wait for the other.
func (e *Editor) Unlink(ctx context.Context, who access.Caller, one, other string) error {
	return e.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		return e.Board.Unlink(ctx, actor, one, other)
	})
}

// Release takes a task back from its agent, whose work is kept.
func (e *Editor) Release(ctx context.Context, who access.Caller, ref, reason string) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.ReleaseHold(ctx, actor, ref, board.ReleaseOwner, reason)
	})
}

// Cancel cancels a card, and what is unfinished under it.
func (e *Editor) Cancel(ctx context.Context, who access.Caller, ref, reason string) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.SetStatus(ctx, actor, ref, board.StatusCancelled, reason, false)
	})
}

// Restore brings back all that was cancelled with a card.
func (e *Editor) Restore(ctx context.Context, who access.Caller, ref, reason string) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.Restore(ctx, actor, ref, reason)
	})
}

// Confirm takes up a proposal.
func (e *Editor) Confirm(ctx context.Context, who access.Caller, ref string) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.Confirm(ctx, actor, ref)
	})
}

// Dismiss turns a proposal down.
func (e *Editor) Dismiss(ctx context.Context, who access.Caller, ref string) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		return e.Board.Dismiss(ctx, actor, ref)
	})
}

// Delete drops a card that the calling agent has planned.
func (e *Editor) Delete(ctx context.Context, who access.Caller, ref string) (board.DeleteResult, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.DeleteResult, error) {
		return e.Board.Delete(ctx, actor, ref)
	})
}

// Reopen makes a card open, whatever it was, and leaves what it landed in place.
func (e *Editor) Reopen(ctx context.Context, who access.Caller, ref, reason string) (board.Card, error) {
	return e.open(ctx, who, ref, reason, true)
}

// Open is Reopen, but refuses a card that has landed, since that may be meant to take its work back.
func (e *Editor) Open(ctx context.Context, who access.Caller, ref, reason string) (board.Card, error) {
	return e.open(ctx, who, ref, reason, false)
}

func (e *Editor) open(ctx context.Context, who access.Caller, ref, reason string, evenLanded bool) (board.Card, error) {
	return change(ctx, e, who, func(ctx context.Context, actor board.Actor) (board.Card, error) {
		card, err := e.Board.Card(ctx, ref)
		switch {
		case err != nil:
			return card, err
		case card.Landed() && evenLanded:
			landed, err := e.Lifecycle.LandingOf(ctx, card)
			if err != nil {
				return card, err
			}
			return e.Board.Reopen(ctx, actor, ref, landed.Target, reason)
		case card.Status == board.StatusCancelled:
			return e.Board.Restore(ctx, actor, ref, text.Paragraphs(reason, "reopened"))
		case card.HeldBy != "":
			return e.Board.ReleaseHold(ctx, actor, ref, board.ReleaseOwner, reason)
		case card.Status == board.StatusDone:
			return e.Board.SetStatus(ctx, actor, ref, board.StatusTodo, reason, false)
		}
		return card, nil
	})
}

// Pause keeps anything from starting at or under a card.
func (e *Editor) Pause(ctx context.Context, who access.Caller, ref string) error {
	_, err := e.Edit(ctx, who, ref, board.Patch{Paused: new(true)})
	return err
}

// Unpause lets a card that was paused or parked start again. A run goes on in the
// background.
func (e *Editor) Unpause(ctx context.Context, who access.Caller, ref string) error {
	return e.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		e.Lifecycle.NeedLoop(ctx)
		edited, err := e.Board.Edit(ctx, actor, ref, board.Patch{Paused: new(false)})
		if err != nil || edited.Card.Run == nil {
			return err
		}
		if err := who.May(access.Own, "resume a run"); err != nil {
			return err
		}
		return e.Lifecycle.Retry(ctx, edited.Card)
	})
}

// WriteSpec writes a task's spec, and returns its path.
func (e *Editor) WriteSpec(who access.Caller, task, spec string) (string, error) {
	if who.Role().Writes != agents.WritesSpecs {
		if err := who.May(access.Manage, "write specs"); err != nil {
			return "", err
		}
	}
	switch {
	case task != filepath.Base(task) || !filepath.IsLocal(task):
		return "", fault.New(fault.Invalid, "%q is not a task's id", task).Hint("see the ids with: overstory task list")
	case strings.TrimSpace(spec) == "":
		return "", fault.New(fault.Invalid, "the spec is empty").Hint("give its text with --body, or on stdin")
	}
	path := filepath.Join(e.Layout.Path("specs"), task+".md")
	return path, safefile.Write(path, []byte(strings.TrimSuffix(spec, "\n")+"\n"), 0o644)
}
