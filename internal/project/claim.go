package project

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Claim starts work on a subtask in place, on no branch of its own: by the caller,
// or by the running agent that is named. To claim what one holds changes nothing.
func (p *Project) Claim(ctx context.Context, ref, agent string) (card board.Card, err error) {
	if agent != "" {
		if _, err := p.directed(ctx, agent, "give a task to"); err != nil {
			return card, err
		}
	}
	holder := cmp.Or(agent, p.Caller.Name, board.HeldByOwner)
	if card, err = p.Board.Card(ctx, ref); err != nil || card.HeldBy == holder {
		return card, err
	}
	var base board.Baseline
	if base.Head, err = p.placeOf(ctx, holder).Snapshot(ctx, "Work before "+ref); err != nil {
		return card, err
	}
	err = p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) (err error) {
		if card, err = p.Board.Card(ctx, ref); err == nil && card.HeldBy != "" {
			return fault.New(fault.Invalid, "%s is %s", ref, standing(card)).Hint("pick another from: overstory task ready").About(card.HeldBy)
		}
		switch {
		case agent != "":
			card, err = p.Board.Attach(ctx, a, ref, agent, "The work of "+agent, base, true)
		case p.Caller.IsOwner():
			card, err = p.Board.Launch(ctx, a, ref, holder, base, board.Lane{}, true)
		default:
			card, err = p.Board.Claim(ctx, a, ref, base)
		}
		return err
	})
	return card, err
}

// placeOf returns the checkout that a holder works in.
func (p *Project) placeOf(ctx context.Context, holder string) git.Repo {
	a, _ := p.Agents.Get(ctx, holder) // anyone else works in the project's own
	return git.Repo{Dir: cmp.Or(a.Worktree, p.Layout.Checkout)}
}

// finishInPlace files the calling agent's done request for a task that it has
// claimed. The owner decides it, unless the task's accept command vouches for it.
func (p *Project) finishInPlace(ctx context.Context, ref, reason string) error {
	task, err := p.Board.CheckFinishable(ctx, p.actor(ctx), ref)
	if err != nil {
		return err
	}
	place := p.placeOf(ctx, p.Caller.Name)
	in, err := p.requestInPlace(ctx, place, ref, cmp.Or(reason, task.Card.Title))
	if err != nil {
		return err
	}
	if task.AcceptCmd != "" {
		if err := p.runAccept(ctx, place.Dir, task.AcceptCmd); fault.CodeOf(err) != "" {
			return err
		} else if in.PassedCmd = task.AcceptCmd; err != nil {
			in.Flags = append(in.Flags, board.FlagAcceptanceCouldNotRun)
		}
	}
	return p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) error {
		r, err := p.Board.FileRequest(ctx, a, ref, in)
		if err != nil || r.Status != board.RequestPending {
			return err
		}
		return p.announce(ctx, r)
	})
}

func (p *Project) requestInPlace(ctx context.Context, place git.Repo, ref, reason string) (in board.RequestInput, err error) {
	detail, err := p.Board.Detail(ctx, ref)
	if err != nil {
		return in, err
	}
	base := detail.Holds[len(detail.Holds)-1].Baseline.Head
	if _, missing := p.Repo.Resolve(ctx, base); missing != nil {
		in = Evidence{}.doneRequest(reason)
		in.Flags = append(in.Flags, board.FlagBaselineMissing)
		return in, nil
	}
	now, err := place.Snapshot(ctx, "Work on "+ref)
	if err != nil {
		return in, err
	}
	work, err := p.gather(ctx, base, now)
	if err != nil {
		return in, err
	}
	if in = work.doneRequest(reason); len(work.Files) == 0 {
		in.Flags = append(in.Flags, board.FlagNoChangeInTree)
	}
	held, err := p.Board.Held(ctx)
	for _, other := range held { // in a checkout that they share, nobody can say whose a change is
		if other.Lane == nil && other.HeldBy != p.Caller.Name && len(work.Files) > 0 && p.placeOf(ctx, other.HeldBy).Dir == place.Dir {
			in.Flags = append(in.Flags, board.FlagOverlap)
			break
		}
	}
	return in, err
}

// runAccept runs an accept command when it has a turn. A refusal is a fault; any
// other error means that the command did not start.
func (p *Project) runAccept(ctx context.Context, dir, command string) error {
	turn, err := p.acceptTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	ctx, cancel := context.WithTimeout(ctx, p.Config.Merge.GateTimeout)
	defer cancel()
	cmd, output := proc.Shell(dir, command), proc.NewTail(64<<10)
	cmd.Env = p.env
	if err = cmd.Log(ctx, output); proc.ExitCode(err) > 0 || ctx.Err() != nil {
		return fault.New(board.CodeAcceptanceFailed, "`%s` did not pass:\n%s", command, proc.LastLines(output.String(), 40))
	}
	return err
}

func (p *Project) acceptTurn(ctx context.Context) (*safefile.Lock, error) {
	settings, err := p.Board.ProjectSettings(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.Config.Merge.GateTimeout)
	defer cancel()
	for slot := 0; ; slot++ {
		if lock, err := safefile.TryAcquire(p.Layout.Lock(fmt.Sprint("accept-", slot%settings.AcceptParallel))); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, fault.New(board.CodeAcceptanceBusy, "other accept commands kept running").Hint("close the task again later")
		case <-time.After(50 * time.Millisecond):
		}
	}
}
