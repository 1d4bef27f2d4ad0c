package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// Actor returns a caller as the board knows it.
func (l *Lifecycle) Actor(ctx context.Context, who access.Caller) board.Actor {
	head, _ := l.Repo.Resolve(ctx, "HEAD") // it only pins cards, which can do without
	return who.Actor(head)
}

// ChangeBoard runs change as a caller, and brings all else in step with what it
// did: the queue, the agents that lost a task, the groups and the plans' rows. The
// board's own rules say what the caller may do.
func (l *Lifecycle) ChangeBoard(ctx context.Context, who access.Caller, change func(context.Context, board.Actor) error) error {
	if err := who.May(access.Work, "change the board"); err != nil {
		return err
	}
	actor := l.Actor(ctx, who)
	return l.DB.Write(ctx, func(ctx context.Context) error {
		held, err := l.Board.Held(ctx)
		if err != nil {
			return err
		}
		moved, err := l.movedBy(ctx, func(ctx context.Context) error { return change(ctx, actor) })
		if err != nil || len(moved) == 0 {
			return err
		}
		for _, was := range held {
			i := slices.IndexFunc(moved, func(c board.Card) bool { return c.ID == was.ID })
			if i < 0 || moved[i].HeldBy != "" || was.Lane == nil {
				continue
			}
			if err := l.holdEnded(ctx, who, was, moved[i]); err != nil {
				return err
			}
		}
		over := slices.DeleteFunc(slices.Clone(moved), func(c board.Card) bool { return !c.Status.Finished() })
		if woken, err := l.wakePulls(ctx, over...); err != nil {
			return err
		} else if woken {
			l.NeedLoop(ctx)
		}
		// A task that is only given back had no tick of ours.
		moved = slices.DeleteFunc(moved, func(c board.Card) bool {
			return c.Status == board.StatusTodo && slices.ContainsFunc(held, func(was board.Card) bool { return was.ID == c.ID })
		})
		if err := l.markRows(ctx, moved...); err != nil {
			return err
		}
		return l.CloseGroups(ctx)
	})
}

// movedBy runs change, and returns the cards whose status it has changed.
func (l *Lifecycle) movedBy(ctx context.Context, change func(context.Context) error) ([]board.Card, error) {
	before, err := l.Board.Revision(ctx)
	if err != nil {
		return nil, err
	}
	began := l.Now().Truncate(time.Millisecond) // as fine as the board's times
	if err := change(ctx); err != nil {
		return nil, err
	}
	since, err := l.Board.Since(ctx, before)
	if err != nil {
		return nil, err
	}
	cards, err := l.Board.Cards(ctx, since.Cards)
	return slices.DeleteFunc(cards, func(c board.Card) bool { return c.MovedAt.Before(began) }), err
}

// holdEnded sees to it that nothing lands of an attempt that is over, and tells
// those who waited for it.
func (l *Lifecycle) holdEnded(ctx context.Context, who access.Caller, was, card board.Card) error {
	l.NeedLoop(ctx) // it ends an agent that has no task
	if err := l.Queue.Withdraw(ctx, was.Lane.Branch); err != nil {
		return err
	}
	var ending agentstate.Event = agentstate.Released{}
	if card.Status == board.StatusDone {
		ending = agentstate.Finished{}
	}
	a, known, err := fault.Found(l.State.Record(ctx, was.HeldBy, ending))
	if !known || a.Name == who.Name() {
		return err
	}
	if err := who.MayDirect(a, "take the task from"); err != nil || a.Done {
		return err
	}
	news := mail.Draft{
		To: a.Name, Subject: fmt.Sprintf("%s no longer holds %s", a.Name, card.TaskID()), Priority: mail.High,
		Body: fmt.Sprintf("%s is %s now. Any work on it is kept on %s, and will not land.", card.TaskID(), card.Standing(), was.Lane.Branch),
	}
	if a.Parent != "" && a.Parent != who.Name() {
		if err := l.TellSuperior(ctx, a, news); err != nil {
			return err
		}
	}
	if a.Persistent {
		return l.Outbox.Post(ctx, news)
	}
	return nil
}

// Retry lets an epic's parked tasks start again, and has the loop bring back those
// of its agents that were stopped.
func (l *Lifecycle) Retry(ctx context.Context, epic board.Card) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := l.Board.Retry(ctx, epic.ID.String()); err != nil {
			return err
		}
		if _, err := l.wakePulls(ctx, epic); err != nil { // a parked task's may have been merged
			return err
		}
		team, err := l.Agents.List(ctx, agents.Filter{Present: true, Run: epic.ID.String()})
		if err != nil {
			return err
		}
		holders, err := l.Board.Holders(ctx)
		if err != nil {
			return err
		}
		for _, a := range team {
			if a.Running() || a.Done && a.Phase != agents.Stopped || !slices.Contains(holders, a.Name) {
				continue
			}
			if _, err := l.State.Record(ctx, a.Name, agentstate.Retried{}); err != nil {
				return err
			}
		}
		return nil
	})
}
