package lifecycle

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/merge"
)

// Recover finishes or undoes whatever a process that was killed, or a program that
// went round us, has left. Any process may call it at any time. Where nothing is
// left it is cheap and changes nothing, so the loop keeps calling it.
//
// A step that fails does not hold up the others.
func (l *Lifecycle) Recover(ctx context.Context) error {
	r := recovery{l}
	var failures []error
	for _, step := range []func(context.Context) error{
		r.furnish,
		l.Reap,
		l.Queue.Recover,
		r.recoverReverts,
		r.recoverHolds,
		l.TraceLandings,
		r.expireProposals,
		l.Outbox.Flush,
	} {
		failures = append(failures, step(ctx))
	}
	return errors.Join(failures...)
}

// recovery is the steps of Recover.
type recovery struct{ *Lifecycle }

// furnish brings back what git clean has taken, lest what we write there next shows in git status.
func (r recovery) furnish(context.Context) error { return r.Layout.Furnish() }

func (r recovery) expireProposals(ctx context.Context) error {
	if expired, err := r.Board.Sweep(ctx); err != nil || expired == 0 {
		return err
	}
	return r.CloseGroups(ctx)
}

// repair is a transition that is due.
type repair func(context.Context) error

// recoverHolds repairs the held cards that nothing else would move. It looks
// without the write lock first, and again once it has that.
func (r recovery) recoverHolds(ctx context.Context) error {
	var due []repair
	look := func(ctx context.Context) (err error) {
		due, err = r.dueRepairs(ctx)
		return err
	}
	if err := r.DB.Read(ctx, look); err != nil || len(due) == 0 {
		return err
	}
	var failures []error
	err := r.DB.Write(ctx, func(ctx context.Context) error {
		if err := look(ctx); err != nil {
			return err
		}
		for _, mend := range due {
			failures = append(failures, r.DB.Write(ctx, mend))
		}
		return nil
	})
	return errors.Join(append(failures, err)...)
}

func (r recovery) dueRepairs(ctx context.Context) ([]repair, error) {
	held, err := r.Board.Held(ctx)
	if err != nil {
		return nil, err
	}
	var due []repair
	for _, card := range held {
		find := r.repairForAgent
		if card.Pending == board.RequestDone { // finished work needs no agent
			find = r.repairForEntry
		}
		mend, err := find(ctx, card)
		if err != nil {
			return nil, err
		}
		if mend != nil {
			due = append(due, mend)
		}
	}
	return due, nil
}

// repairForAgent releases a card whose agent is gone for good.
func (r recovery) repairForAgent(ctx context.Context, card board.Card) (repair, error) {
	a, known, err := fault.Found(r.Agents.Get(ctx, card.HeldBy))
	if err != nil || known && !a.Cleared || !known && card.Lane == nil { // work in place may be a person's
		return nil, err
	}
	return func(ctx context.Context) error {
		return r.ChangeBoard(ctx, access.Program(), func(ctx context.Context, _ board.Actor) error {
			_, err := r.Board.ReleaseAbandoned(ctx, card.HeldBy)
			return err
		})
	}, nil
}

// repairForEntry answers a card's done request with its UnrecordedResult.
func (r recovery) repairForEntry(ctx context.Context, card board.Card) (repair, error) {
	result, settled, err := r.UnrecordedResult(ctx, card)
	if !settled {
		return nil, err
	}
	return func(ctx context.Context) error {
		r.NeedLoop(ctx)
		return Ledger{r.Lifecycle}.record(ctx, result)
	}, nil
}

// UnrecordedResult returns the result of a card's pending done request, if its
// entry was settled without the Ledger, as by another program's merge.Queue.
func (l *Lifecycle) UnrecordedResult(ctx context.Context, card board.Card) (r merge.Result, settled bool, err error) {
	if card.Lane == nil {
		return r, false, nil
	}
	entries, err := l.Queue.List(ctx, merge.Filter{Branch: card.Lane.Branch})
	if err != nil || len(entries) == 0 {
		return r, false, err
	}
	r = ResultOf(entries[len(entries)-1])
	staged, _ := pull.OfStage(r.Target) // then it waits for the forge
	return r, r.Request == card.Request && r.Outcome != merge.Blocked && staged == 0, nil
}
