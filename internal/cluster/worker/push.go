package worker

import (
	"context"
	"io"

	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/stray"
)

// pushed is what the hub is known to have.
type pushed struct {
	Number      int // of the last delivery that was sent
	Head        string
	Fingerprint string // of the work in its mirror; "" while a delivery may have changed that
}

// Push sends the hub the agent's branch and what is uncommitted, if it lacks them.
func (w *Worker) Push(ctx context.Context) error {
	return w.withLock(ctx, "push-"+w.name, func() error {
		var last pushed
		if err := w.readState(pushedFile, &last); err != nil || last.Head == "" {
			return err
		}
		work, err := w.workState(ctx)
		if err != nil {
			return err
		}
		fingerprint, err := w.repo().Fingerprint(ctx, work)
		if err != nil || fingerprint == last.Fingerprint {
			return err
		}
		next := pushed{Number: last.Number + 1, Head: last.Head}
		if err := w.writeState(pushedFile, next); err != nil {
			return err
		}
		if err := w.pushWork(ctx, next, work); err != nil {
			return err
		}
		return w.writeState(pushedFile, pushed{next.Number, work.Head, fingerprint})
	})
}

func (w *Worker) workState(ctx context.Context) (git.Work, error) {
	a := w.post.Agent
	return stray.Tree{
		Dir: a.Worktree, Branch: a.Branch, Holders: []string{git.Branch(a.Target)},
		Generated: w.trees().Generated(ctx, a.Worktree), Scope: a.Files,
	}.State(ctx)
}

func (w *Worker) pushWork(ctx context.Context, known pushed, work git.Work) (err error) {
	have := []string{known.Head}
	if tip, err := w.repo().Resolve(ctx, git.Branch(w.post.Agent.Target)); err == nil {
		have = append(have, tip)
	}
	d := wire.Delivery{Number: known.Number, Branch: w.post.Agent.Branch, Work: work}
	if d.Attachment, err = wire.Attach(func(out io.Writer) error { return w.repo().Pack(ctx, out, []string{work.Files}, have) }); err != nil {
		return err
	}
	defer d.Close()
	_, err = wire.Push.Call(ctx, w.hub, d)
	return err
}
