package proc

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Suspended reports whether a process has been stopped by a signal, as by Ctrl-Z.
func Suspended(pid int) bool {
	s, _ := stateOf(pid)
	return s.suspended
}

// Continue lets a suspended process go on.
func Continue(pid int) {
	if Suspended(pid) {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have just exited
	}
}

// IsShellJob reports whether we are a job that a shell can suspend and bring back.
// Any other process is in the group that leads its session.
func IsShellJob() bool {
	s, _ := stateOf(os.Getpid())
	return syscall.Getpgrp() != s.session
}

// WithAwakeTimeout is context.WithTimeout, except that the time for which we are
// suspended does not count. What we wait for may have been held up by us, or have
// finished long ago.
func WithAwakeTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	const step = 250 * time.Millisecond // each counts as that, however long it takes
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for left := limit; left > 0; left -= step {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(left, step)):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return expiring{ctx}, func() { cancel(nil) }
}

// expiring is a context that was cancelled to end it, and says that it has run out.
type expiring struct{ context.Context }

func (c expiring) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// Suspension is a Ctrl-Z that we have caught, and have yet to obey.
type Suspension struct{ continued chan os.Signal }

// PrepareSuspension is to be called as soon as the Ctrl-Z has arrived.
func PrepareSuspension() *Suspension {
	s := &Suspension{make(chan os.Signal, 1)}
	signal.Notify(s.continued, syscall.SIGCONT)
	return s
}

// Await suspends this process until its shell lets it go on, unless the shell has
// done so already.
func (s *Suspension) Await() {
	defer signal.Stop(s.continued)
	if len(s.continued) == 0 && syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-s.continued
	}
}
