// Package looplock says whether a project has a loop. One lock is held by the loop
// itself. Another is shared by all who are about to be one or to start one, so that the
// moment between two loops can be told from a project that has none.
package looplock

import (
	"context"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Lock is the right to be one project's loop.
type Lock struct{ held, promised string }

// Of returns a project's Lock.
func Of(project layout.Layout) Lock { return Lock{project.LoopLock(), project.Lock("loop-promised")} }

// Take waits until this process is the loop.
func (l Lock) Take(ctx context.Context) (*safefile.Lock, error) {
	return signed(safefile.Acquire(ctx, l.held))
}

// TryTake makes this process the loop, or returns nil if there is one.
func (l Lock) TryTake() (*safefile.Lock, error) { return signed(safefile.TryAcquire(l.held)) }

func signed(lock *safefile.Lock, err error) (*safefile.Lock, error) {
	if lock != nil {
		lock.Sign()
	}
	return lock, err
}

// Held reports whether some process is the loop.
func (l Lock) Held() bool { return safefile.Held(l.held) }

// Promise says that this process sees to it that there is a loop, or no need of one,
// until it calls release or dies.
func (l Lock) Promise() (release func()) {
	share, err := safefile.Share(l.promised)
	if err != nil {
		return func() {} // at worst, someone is told of a loop that is missing for a moment
	}
	return func() { _ = share.Close() }
}

// Start starts a program that is to be the loop, and outlives us. It is promised from
// the first moment, by a share that it has as its stdin and so passes to no child.
func (l Lock) Start(loop proc.Cmd) error {
	share, err := safefile.Share(l.promised)
	if err != nil {
		return err
	}
	defer func() { _ = share.Close() }() // the loop has its own copy
	loop.Stdin = share
	return loop.Detach()
}

// Missing reports whether no process is the loop, and none is about to be.
func (l Lock) Missing() bool {
	// The lock is looked at twice, since a promise may end just after it was taken.
	return !l.Held() && !safefile.Shared(l.promised) && !l.Held()
}

// Suspended returns the id of the loop's process if a signal has stopped that, or 0.
func (l Lock) Suspended() int {
	if pid := safefile.Holder(l.held); pid != 0 && proc.Suspended(pid) {
		return pid
	}
	return 0
}

// Wake lets a loop that is suspended go on.
func (l Lock) Wake() {
	if pid := l.Suspended(); pid != 0 {
		proc.Continue(pid)
	}
}
