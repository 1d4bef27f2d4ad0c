package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// ChangeBoard runs change as the caller, and brings all else in step with what
// it did: the queue, the agents that lost a task, the groups and the plans' rows.
// The board's own rules say what the caller may do.
func (p *Project) ChangeBoard(ctx context.Context, change func(context.Context, board.Actor) error) error {
	actor := p.actor(ctx)
	return p.inStep(ctx, func(ctx context.Context) error { return change(ctx, actor) })
}

func (p *Project) inStep(ctx context.Context, change func(context.Context) error) error {
	var moved []board.Card
	var lost bool
	if err := p.write(ctx, func(ctx context.Context) error {
		held, err := p.Board.Held(ctx)
		if err != nil {
			return err
		}
		if moved, err = p.movedBy(ctx, change); err != nil || len(moved) == 0 {
			return err
		}
		for _, was := range held {
			if i := slices.IndexFunc(moved, func(c board.Card) bool { return c.ID == was.ID }); i >= 0 && moved[i].HeldBy == "" && was.Lane != nil {
				lost, err = true, errors.Join(err, p.holdEnded(ctx, was, moved[i]))
			}
		}
		return errors.Join(err, p.closeGroups(ctx))
	}); err != nil {
		return err
	}
	err := p.markRows(ctx, moved)
	if lost { // the loop ends an agent that has no task
		err = errors.Join(err, p.EnsureLoop())
	}
	return err
}

// movedBy runs change, and returns the cards whose status it has changed.
func (p *Project) movedBy(ctx context.Context, change func(context.Context) error) ([]board.Card, error) {
	before, err := p.Board.Revision(ctx)
	if err != nil {
		return nil, err
	}
	began := p.Now().Truncate(time.Millisecond) // as fine as the board's times
	if err := change(ctx); err != nil {
		return nil, err
	}
	since, err := p.Board.Since(ctx, before)
	if err != nil {
		return nil, err
	}
	cards, err := p.Board.Cards(ctx, since.Cards)
	return slices.DeleteFunc(cards, func(c board.Card) bool { return c.MovedAt.Before(began) }), err
}

// holdEnded sees to it that nothing lands of an attempt that is over, and that
// its work is kept.
func (p *Project) holdEnded(ctx context.Context, was, card board.Card) error {
	if err := p.Queue.Withdraw(ctx, was.Lane.Branch); err != nil {
		return err
	}
	a, known, err := found(p.Agents.Update(ctx, was.HeldBy, func(a *agents.Agent) error {
		a.Done = card.Status == board.StatusDone
		return nil
	}))
	if !known || a.Name == p.Caller.Name {
		return err
	}
	if err := p.Caller.mayDirect(a, "take the task from"); err != nil || a.Done {
		return err
	}
	news := mail.Draft{
		Subject: fmt.Sprintf("%s no longer holds %s", a.Name, TaskID(card)), Priority: mail.High,
		Body: fmt.Sprintf("%s is %s now. Any work on it is kept on %s, and will not land.", TaskID(card), standing(card), was.Lane.Branch),
	}
	if a.Parent != "" && a.Parent != p.Caller.Name {
		err = p.report(ctx, a, news)
	}
	if news.To = a.Name; a.Persistent {
		err = errors.Join(err, p.post(ctx, news))
	}
	return err
}

// Pause keeps anything from starting at or under a card.
func (p *Project) Pause(ctx context.Context, ref string) error {
	return p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) error {
		_, err := p.Board.Edit(ctx, a, ref, board.Patch{Paused: new(true)})
		return err
	})
}

// Unpause lets a card that was paused or parked start again. A run goes on in the
// background.
func (p *Project) Unpause(ctx context.Context, ref string) error {
	if err := p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) error {
		edited, err := p.Board.Edit(ctx, a, ref, board.Patch{Paused: new(false)})
		if err != nil || edited.Card.Run == nil {
			return err
		}
		return errors.Join(p.Caller.may(own, "resume a run"), p.retry(ctx, edited.Card))
	}); err != nil {
		return err
	}
	return p.EnsureLoop()
}

// cancelUnfinished cancels a card in the program's name, unless it is finished.
func (p *Project) cancelUnfinished(ctx context.Context, ref, why string) error {
	card, err := p.Board.Card(ctx, ref)
	if err == nil && !card.Status.Finished() {
		_, err = p.Board.SetStatus(ctx, board.Program(), ref, board.StatusCancelled, why, false)
	}
	return err
}

// runOf returns the approved epic that a card is under, or the zero card.
func (p *Project) runOf(ctx context.Context, card board.Card) (_ board.Card, err error) {
	for err == nil && card.ParentID != 0 {
		card, err = p.Board.Card(ctx, card.ParentID.String())
	}
	if card.Run == nil {
		return board.Card{}, err
	}
	return card, err
}

// isPlan reports whether an epic was made from a plan.
func isPlan(epic board.Card) bool { return epic.Run != nil && epic.Run.Plan != "" }

// Settle makes good what processes that were killed have left on the board: a
// revert that never reached its target, and holds whose agents are gone. It also
// lets old proposals expire.
func (p *Project) Settle(ctx context.Context) error {
	if err := errors.Join(p.Queue.Recover(ctx), p.recoverReverts(ctx)); err != nil {
		return err
	}
	return p.inStep(ctx, func(ctx context.Context) error {
		if _, err := p.Board.Sweep(ctx); err != nil {
			return err
		}
		held, err := p.Board.Held(ctx)
		if err != nil {
			return err
		}
		stages := map[string]board.Stage{}
		for _, card := range held {
			a, known, err := found(p.Agents.Get(ctx, card.HeldBy))
			if err != nil {
				return err
			}
			// Work in place may be a person's, and finished work needs no agent.
			if known && !a.Cleared || !known && card.Lane == nil || card.Pending == board.RequestDone {
				stages[card.HeldBy] = board.StageActive
			}
		}
		_, err = p.Board.Reconcile(ctx, stages, p.Now(), nil)
		return err
	})
}
