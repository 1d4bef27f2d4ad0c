package project

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// LoopLock returns the lock that the project's one loop holds.
func (p *Project) LoopLock() string { return p.Layout.Lock("loop") }

// EnsureLoop starts a loop in the background unless one runs. Call it after
// recording the work: a loop looks for work once more after it lets go.
func (p *Project) EnsureLoop() error {
	if safefile.Held(p.LoopLock()) {
		return nil
	}
	log, err := os.OpenFile(filepath.Join(p.Layout.State, "loop.log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the loop has its own copy
	return proc.Cmd{Args: []string{p.exe, "watch"}, Dir: p.Layout.Root, Env: p.env, Stderr: log}.Detach()
}

// Complain logs a failure of the program's own, where nobody waits to be told.
func (p *Project) Complain(ctx context.Context, who string, err error) {
	_ = p.Events.Add(ctx, event.Event{Kind: event.Failure, Level: event.Error, Text: who + ": " + err.Error()}) // there is nowhere else to say it
}

// haltLoop asks the loop to end, and waits until it has. It is asked and not
// killed, so that a landing is never cut in half.
func (p *Project) haltLoop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for asked := 0; asked == 0 || safefile.Held(p.LoopLock()); asked++ {
		if asked%50 == 0 { // a loop that was just starting has missed the first
			if err := p.Events.Add(ctx, event.Event{Kind: event.Halt, Level: event.Debug}); err != nil {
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
