package merge

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// errMoved means that the target is no longer where the work on it began.
var errMoved = errors.New("the target has moved")

// errMoveHook is in the error of a move that would fail in the same way again.
var errMoveHook = errors.New("the repository's reference-transaction hook did not let it")

// checkoutState is how things stand where a target is checked out.
type checkoutState struct {
	target  string
	holders []git.Holder
	loose   git.Loose
	busy    error // the person's git is at work there
}

func (q *Queue) inspectCheckouts(ctx context.Context, target string) (w checkoutState, err error) {
	w.target = target
	w.holders, err = q.repo.Holders(ctx, target)
	if err == nil && len(w.holders) == 1 {
		w.busy = checkIdle(ctx, w.holders[0])
		w.loose, err = w.holders[0].Loose(ctx)
	}
	return w, err
}

// checkIdle returns a CodeBlocked fault if a command such as git pull is under way in
// a checkout, and does not end in a moment.
func checkIdle(ctx context.Context, holder git.Holder) error {
	var command git.Command
	idle := func() bool {
		var busy bool
		command, busy = holder.Busy()
		return !busy
	}
	if proc.Until(ctx, moment, idle) {
		return nil
	}
	return fault.New(CodeBlocked, "a git %s is under way in %s, as process %d", command.Name, holder.Dir, command.PID).Hint("let it finish")
}

// obstacle returns a CodeBlocked fault if a change to files cannot land now.
func (w checkoutState) obstacle(files []string) error {
	if len(w.holders) == 0 {
		return nil
	}
	holder := w.holders[0]
	if len(w.holders) > 1 {
		return fault.New(CodeBlocked, "%s is checked out in both %s and %s", w.target, holder.Dir, w.holders[1].Dir).
			Hint("switch one of them to another branch")
	}
	if holder.Operation != "" {
		return fault.New(CodeBlocked, "a %s of %s is unfinished in %s", holder.Operation, w.target, holder.Dir).
			Hint("finish or abort it")
	}
	if w.busy != nil {
		return w.busy
	}
	if paths := w.loose.InTheWayOf(files); len(paths) > 0 {
		return fault.New(CodeBlocked, "landing would overwrite uncommitted or ignored files in %s: %s", holder.Dir, text.SomeOf(paths, namesShown)).
			Hint("commit, stash or move them").About(paths...)
	}
	if lock := filepath.Join(holder.GitDir, "index.lock"); lockPersists(lock) {
		return fault.New(CodeBlocked, "another git command holds %s", lock).Hint("let it finish, or remove the file if none is running")
	}
	return nil
}

// moment is how long an editor takes the index when it looks at the files, and how
// long a quick git command runs.
const moment = time.Second

// lockPersists reports whether a lock file is there for more than a moment.
func lockPersists(lock string) bool {
	for start := time.Now(); time.Since(start) < moment; time.Sleep(20 * time.Millisecond) {
		if info, err := os.Stat(lock); err != nil || time.Since(info.ModTime()) > moment {
			return err == nil
		}
	}
	return true
}

// move takes a target from one commit to a later one. It calls intend when
// nothing is in the way, and stops if that fails. Once intend has succeeded,
// any error means that the target was not moved.
func (q *Queue) move(ctx context.Context, target, from, to string, intend func() error) error {
	files, err := q.repo.Changed(ctx, from, to)
	if err != nil {
		return err
	}
	w, err := q.inspectCheckouts(ctx, target)
	if err != nil {
		return err
	}
	if err := cmp.Or(q.checkTip(ctx, target, from), w.obstacle(files)); err != nil {
		return err
	}
	if err := intend(); err != nil {
		return err
	}

	ctx = context.WithoutCancel(ctx)
	if git.IsRemote(target) {
		return q.push(ctx, target, from, to)
	}
	moving, done := proc.WithAwakeTimeout(ctx, q.opts.GateTimeout) // for the repository's hooks
	defer done()
	if len(w.holders) == 0 {
		err = q.repo.SwapBranch(moving, target, from, to, q.layout.MergeMark(to))
	} else if err = cmp.Or(checkIdle(ctx, w.holders[0]), q.checkTip(ctx, target, from)); err == nil {
		err = w.holders[0].FastForward(moving, target, to, q.layout.MergeMark(to))
	}
	if err == nil {
		return nil
	}
	if arrived, _ := q.targetContains(ctx, target, to); arrived {
		return nil
	}
	if moving.Err() != nil {
		return fault.New(CodeBlocked, "%s could not be moved in %s: %w", target, q.opts.GateTimeout, errMoveHook).
			Hint("see whether it hangs")
	}
	if git.Vetoed(err) {
		return fault.New(CodeBlocked, "%s could not be moved: %w: %s", target, errMoveHook, oneLine(hookOutput(err)))
	}
	return cmp.Or[error](q.checkTip(ctx, target, from), fault.New(CodeBlocked, "%s could not be moved: %s", target, oneLine(err.Error())))
}

func (q *Queue) checkTip(ctx context.Context, target, want string) error {
	tip, err := q.tip(ctx, target)
	if fault.CodeOf(err) == fault.NotFound || err == nil && tip != want {
		return errMoved
	}
	return err
}

// targetContains reports whether commit is on the target.
func (q *Queue) targetContains(ctx context.Context, target, commit string) (bool, error) {
	tip, err := q.tip(ctx, target)
	if err == nil && tip != commit {
		if _, err = q.repo.Resolve(ctx, commit); err == nil {
			return q.repo.Contains(ctx, tip, commit)
		}
	}
	if fault.CodeOf(err) == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

// awaitMove waits for a move that outlived the process that began it. What a
// hook of that move left running is not waited for once commit has arrived.
func (q *Queue) awaitMove(ctx context.Context, target, commit string) (bool, error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		running, err := proc.Marked(q.layout.MergeMark(commit))
		if err != nil {
			return false, err
		}
		if len(running) == 0 {
			if err := q.Fetch(ctx, target); err != nil {
				return false, err
			}
		}
		if arrived, err := q.targetContains(ctx, target, commit); err != nil || arrived || len(running) == 0 {
			return arrived, err
		}
		if time.Now().After(deadline) {
			return false, fault.New(CodeBlocked, "an earlier landing on %s is still at work, as processes %v", target, running).
				Hint("let them finish, or end them")
		}
	}
}
