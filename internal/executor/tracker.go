package executor

import (
	"context"
	"errors"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
)

// trackerPeriod is how often an outside tracker is asked what has been closed
// there, and how long one that fails is left alone. It reports nothing itself.
const trackerPeriod = 5 * time.Second

// tracking is what the loop remembers of the tracker.
type tracking struct {
	due    time.Time
	failed bool
}

// track keeps the board and an outside tracker in step.
func (l *loop) track(ctx context.Context) {
	due := !l.Now().Before(l.tracking.due)
	if due && l.Tracker() != nil || !l.tracking.failed && l.TrackerBehind(ctx) {
		l.do(ctx, "the tracker", func(ctx context.Context) (err error) {
			if due {
				err = l.HeedTracker(ctx)
			}
			return errors.Join(err, l.TellTracker(ctx))
		}, func(err error) {
			if l.tracking.failed = err != nil; due || err != nil {
				l.tracking.due = l.Now().Add(trackerPeriod)
			}
		})
	}
}

// unlessClosed spares an agent what is done to those that stop short, if it has
// closed its issue in the tracker.
func (l *loop) unlessClosed(act func(context.Context, agents.Agent, board.Why) error) func(context.Context, agents.Agent, board.Why) error {
	return func(ctx context.Context, a agents.Agent, why board.Why) error {
		if l.FinishedInTracker(ctx, a) {
			return nil
		}
		return act(ctx, a, why)
	}
}
