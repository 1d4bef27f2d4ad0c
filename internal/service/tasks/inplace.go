package tasks

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/exec/gate"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// This file is work in place: on a card, but on no branch of its own.

// Claim starts work on a subtask in place: by the caller, or by the running agent
// that is named. To claim what one holds changes nothing.
func (w *Work) Claim(ctx context.Context, who access.Caller, ref, agent string) (card board.Card, err error) {
	if err := who.May(access.Work, "claim a task"); err != nil {
		return card, err
	}
	if agent != "" {
		if _, err := w.Team.Directed(ctx, who, agent, "give a task to"); err != nil {
			return card, err
		}
	}
	holder := cmp.Or(agent, who.Name(), board.HeldByOwner)
	if card, err = w.Board.Card(ctx, ref); err != nil || card.HeldBy == holder {
		return card, err
	}
	var base board.Baseline
	if base.Head, err = w.checkoutOf(ctx, holder).Snapshot(ctx, "Work before "+ref); err != nil {
		return card, err
	}
	err = w.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) (err error) {
		card, err = w.Board.Card(ctx, ref)
		switch {
		case err != nil:
		case card.HeldBy != "":
			err = fault.New(fault.Invalid, "%s is %s", ref, card.Standing()).Hint("pick another from: overstory task ready").About(card.HeldBy)
		case agent != "":
			card, err = w.Board.Attach(ctx, actor, ref, agent, "The work of "+agent, base, true)
		case who.IsOwner():
			card, err = w.Board.Launch(ctx, actor, ref, holder, base, board.Lane{}, true)
		default:
			card, err = w.Board.Claim(ctx, actor, ref, base)
		}
		return err
	})
	return card, err
}

// checkoutOf returns the checkout that a holder works in.
func (w *Work) checkoutOf(ctx context.Context, holder string) git.Repo {
	a, _ := w.Agents.Get(ctx, holder) // anyone else works in the project's own
	return git.Repo{Dir: cmp.Or(a.Worktree, w.Layout.Checkout)}
}

// finishInPlace files the calling agent's done request for a task that it has
// claimed. The owner decides it, unless the task's accept command vouches for it.
func (w *Work) finishInPlace(ctx context.Context, who access.Caller, ref, reason string) error {
	task, err := w.Board.CheckFinishable(ctx, w.Lifecycle.Actor(ctx, who), ref)
	if err != nil {
		return err
	}
	checkout := w.checkoutOf(ctx, who.Name())
	in, err := w.requestInPlace(ctx, who, checkout, ref, cmp.Or(reason, task.Card.Title))
	if err != nil {
		return err
	}
	if task.AcceptCmd != "" {
		verdict, err := w.runAccept(ctx, checkout.Dir, task.AcceptCmd)
		switch {
		case err != nil:
			return err
		case verdict.NotRun:
			in.Flags = append(in.Flags, board.FlagAcceptanceCouldNotRun)
		case !verdict.Passed():
			return fault.New(board.CodeAcceptanceFailed, "`%s` did not pass:\n%s\n(Run it to see all of its output.)", task.AcceptCmd, failure.Shorten(verdict.Output, 40))
		}
		in.PassedCmd = task.AcceptCmd
	}
	return w.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		r, err := w.Board.FileRequest(ctx, actor, ref, in)
		if err != nil || r.Status != board.RequestPending {
			return err
		}
		return w.announce(ctx, r)
	})
}

func (w *Work) requestInPlace(ctx context.Context, who access.Caller, checkout git.Repo, ref, reason string) (in board.RequestInput, err error) {
	detail, err := w.Board.Detail(ctx, ref)
	if err != nil {
		return in, err
	}
	base := detail.Holds[len(detail.Holds)-1].Baseline.Head
	if _, missing := w.Repo.Resolve(ctx, base); missing != nil {
		in = landing.Evidence{}.DoneRequest(reason, nil)
		in.Flags = append(in.Flags, board.FlagBaselineMissing)
		return in, nil
	}
	now, err := checkout.Snapshot(ctx, "Work on "+ref)
	if err != nil {
		return in, err
	}
	work, err := landing.GatherEvidence(ctx, w.Repo, base, now)
	if err != nil {
		return in, err
	}
	in = work.DoneRequest(reason, w.Config.Merge.TestFiles)
	if len(work.Files) == 0 {
		in.Flags = append(in.Flags, board.FlagNoChangeInTree)
		return in, nil
	}
	held, err := w.Board.Held(ctx)
	sharesCheckout := func(other board.Card) bool {
		return other.Lane == nil && other.HeldBy != who.Name() && w.checkoutOf(ctx, other.HeldBy).Dir == checkout.Dir
	}
	if slices.ContainsFunc(held, sharesCheckout) { // then nobody can say whose a change is
		in.Flags = append(in.Flags, board.FlagOverlap)
	}
	return in, err
}

// runAccept runs an accept command once it has a slot.
func (w *Work) runAccept(ctx context.Context, dir, command string) (gate.Verdict, error) {
	settings, err := w.Board.ProjectSettings(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	waiting, stop := context.WithTimeout(ctx, w.Config.Merge.GateTimeout)
	defer stop()
	slot, err := gate.TakeSlot(waiting, w.Layout, settings.AcceptParallel)
	if err != nil {
		return gate.Verdict{}, err
	}
	if slot == nil {
		return gate.Verdict{}, fault.New(board.CodeAcceptanceBusy, "other accept commands kept running").Hint("close the task again later")
	}
	defer slot.Release()
	env, err := treeenv.For(w.Layout, dir, w.Env)
	if err != nil {
		return gate.Verdict{}, err
	}
	return gate.Runner{Dir: dir, Env: env, Timeout: w.Config.Merge.GateTimeout}.Run(ctx, []string{command}, io.Discard), nil
}
