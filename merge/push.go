package merge

import (
	"context"
	"errors"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file moves a target that is a remote's branch.

// remoteRest is how long a remote that could not be reached is left alone.
const remoteRest = 15 * time.Second

// unreached is a fetch that has failed.
type unreached struct {
	err error
	at  time.Time
}

// Fetch brings a target that is a remote's branch up to date. The error has CodeBlocked
// if the remote cannot be reached. Any other target is left alone.
func (q *Queue) Fetch(ctx context.Context, target string) error {
	if !git.IsRemote(target) {
		return nil
	}
	if last, failed := q.unreached.Load(target); failed && q.opts.Now().Sub(last.(unreached).at).Abs() < remoteRest {
		return last.(unreached).err
	}
	err := q.repo.Fetch(ctx, target)
	if err == nil || ctx.Err() != nil {
		q.unreached.Delete(target)
		return err
	}
	err = fault.New(CodeBlocked, "%s cannot be fetched: %s", target, oneLine(err.Error()))
	q.unreached.Store(target, unreached{err, q.opts.Now()})
	return err
}

// push is move for a remote's branch. If its answer is lost and the remote cannot be
// asked, the push may have arrived all the same. The next try then has nothing to land.
func (q *Queue) push(ctx context.Context, target, from, to string) error {
	pushing, done := proc.WithAwakeTimeout(ctx, q.opts.GateTimeout) // for the hooks at both ends
	defer done()
	var failure error
	for range 2 { // the line may have dropped for a moment
		if failure = q.repo.Push(pushing, target, from, to, q.layout.MergeMark(to)); failure == nil {
			return nil
		}
		if err := q.Fetch(ctx, target); err != nil {
			return err
		}
		if arrived, err := q.targetContains(ctx, target, to); arrived || err != nil {
			return err
		}
		if err := q.checkTip(ctx, target, from); err != nil {
			return err
		}
	}
	return fault.New(CodeBlocked, "%w to %s: %s", errNoPush, target, oneLine(failure.Error())).
		Hint("see to the branch's protection, the pre-push hook or your login, or land elsewhere with --into")
}

// errNoPush is in the error of a push that would fail in the same way again.
var errNoPush = errors.New("nothing could be pushed")
