package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Reject gives up on an entry that Land found blocked by a red target, for a
// caller that expected it to mend that. It then has failed the gate like any
// other. Nothing happens if the entry or the target has changed since.
func (q *Queue) Reject(ctx context.Context, blocked Result) error {
	return q.withLandingLock(ctx, func() error {
		if err := q.checkTip(ctx, blocked.Target, blocked.tip); errors.Is(err, errMoved) {
			return nil
		} else if err != nil {
			return err
		}
		problem := fmt.Sprintf("%s fails the gate, and still does with this work: %s", blocked.Target, blocked.own.problem)
		return ignoreStale(q.settle(ctx, blocked.fails(GateFailed, problem, blocked.own)))
	})
}

// worthTrying reports whether candidates could fare otherwise than they have on
// this tip. Those that failed one by one may yet pass together.
func (b *batch) worthTrying(candidates []candidate) bool {
	var together string
	for _, c := range candidates {
		together += b.redTipKey(c) + "\n"
	}
	_, tried := b.red.LoadOrStore(together, nil)
	return len(candidates) > 1 && !tried || slices.ContainsFunc(candidates, b.untried)
}

// findFixForRedTip tries the entries of a red stack one by one on a tip that is red by
// itself, until one makes it green.
func (b *batch) findFixForRedTip(ctx context.Context, stack []candidate) error {
	if err := b.awaitTurn(ctx, ""); err != nil {
		return err
	}
	for _, c := range stack {
		if !b.untried(c) {
			continue
		}
		alone, err := b.stack(ctx, []candidate{c.unmerged()})
		if err != nil || len(alone) == 0 {
			return err
		}
		verdict, err := b.gateStack(ctx, alone)
		if err == nil && verdict.Passed {
			_, err := b.deliver(ctx, alone)
			return err
		}
		if err == nil {
			err = b.blame(ctx, c, verdict)
		}
		if err != nil {
			return err
		}
	}
	return b.blockOnRedTip(ctx, stack)
}

func (b *batch) redTipKey(c candidate) string {
	return fmt.Sprint(b.tipKey(), c.ID, c.work.Revision, c.Head, c.work.Resolved)
}

// untried reports whether c has yet to fail on this tip for the tip's own fault.
func (b *batch) untried(c candidate) bool {
	_, tried := b.red.Load(b.redTipKey(c))
	return !tried
}

// blockOnRedTip blocks the candidates that have failed on this tip, without running
// anything again.
func (b *batch) blockOnRedTip(ctx context.Context, candidates []candidate) error {
	for _, c := range candidates {
		if result, tried := b.red.Load(b.redTipKey(c)); tried {
			if err := b.end(ctx, result.(Result)); err != nil {
				return err
			}
		}
	}
	return nil
}
