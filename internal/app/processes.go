package app

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file starts and ends the project's own background processes.

// EnsureLoop starts a loop in the background unless one runs. Call it after
// recording the work: a loop looks for work once more after it lets go.
func (a *App) EnsureLoop() error { return a.core.ensureLoop() }

func (c *core) ensureLoop() error {
	lock := looplock.Of(c.layout)
	if lock.Held() {
		return nil
	}
	if c.startLoop != nil {
		return c.startLoop()
	}
	log, err := os.OpenFile(filepath.Join(c.layout.State, "loop.log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the loop has its own copy
	return lock.Start(proc.Cmd{Args: []string{c.exe, "watch"}, Dir: c.layout.Root, Env: c.env, Stderr: log})
}

// haltLoop asks the loop to end, and waits until it has. It is asked and not killed,
// so that a landing is never cut in half.
func (c *core) haltLoop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock := looplock.Of(c.layout)
	for asked := 0; asked == 0 || lock.Held(); asked++ {
		if asked%50 == 0 { // a loop that was just starting has missed the first
			lock.Wake()
			if err := c.events.Add(ctx, event.Event{Kind: event.Halt, Level: event.Debug}); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fault.New(fault.Unavailable, "the loop did not end: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// closeSites ends the tmux server, and waits for a hub that has no workers left.
func (c *core) closeSites(ctx context.Context) {
	c.local.Tmux.Kill(ctx)
	c.cluster.AwaitHubExit(ctx)
}
