package merge

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
)

// deliver moves the target to the top of a stack that has passed the gate, when the batch's
// turn has come. It reports whether the stack landed.
func (b *batch) deliver(ctx context.Context, stack []candidate) (landed bool, err error) {
	top := b.expectedTop(stack)
	if err := b.place.Expect(top); err != nil {
		return false, err
	}
	if ready, err := b.markWeakened(ctx, stack); !ready {
		return false, err
	}
	if err := b.awaitTurn(ctx, top); err != nil {
		return false, err
	}
	err = b.withLandingLock(ctx, func() (err error) {
		landed, err = b.moveTo(ctx, stack)
		return err
	})
	return landed && err == nil, err
}

// moveTo is deliver's work under the landing lock: check, announce, move, confirm.
func (b *batch) moveTo(ctx context.Context, stack []candidate) (bool, error) {
	if passed, err := b.check(ctx, stack); !passed {
		return false, err
	}
	entries := make([]Entry, len(stack))
	for i, c := range stack {
		flakes, err := b.flakes.Of(ctx, c.ID)
		if err != nil {
			return false, err
		}
		for _, flake := range flakes {
			c.warn("%s", flake)
		}
		entries[i] = b.withWarnings(ctx, c)
		entries[i].Status, entries[i].Problem = StatusMerging, ""
	}
	top := entries[len(entries)-1].Commit
	var announced bool
	var refusal *Result
	err := b.move(ctx, b.target, b.tip, top, func() (err error) {
		if refusal, err = b.announce(ctx, entries); err == nil {
			announced = true
			b.progress(StageLanding, b.target, entries...)
		}
		return err
	})
	if err == nil {
		b.tip = top
		b.verdicts[b.tipKey()] = GateResult{Passed: true}
		return true, b.confirm(ctx, entries)
	}
	if announced {
		if err := b.retract(ctx, entries); err != nil {
			return false, err
		}
	}
	switch {
	case refusal != nil:
		return false, b.end(ctx, *refusal)
	case isOvertaken(err):
		return false, nil
	case fault.CodeOf(err) == CodeBlocked:
		// Git found an obstacle that we could not see. Our writes have woken the
		// caller's loop, which would otherwise run into it again at full speed.
		if announced {
			defer time.Sleep(time.Second / 2)
		}
		return false, b.hold(ctx, stack, err)
	}
	return false, err
}

// announce records the intent to land entries, all or none. If the Ledger
// objects to one, it returns that entry's result too, unless the entry only has
// to wait or the disk is at fault.
func (b *batch) announce(ctx context.Context, entries []Entry) (refusal *Result, err error) {
	err = b.db.Write(ctx, func(ctx context.Context) error {
		for _, e := range entries {
			if err := b.save(ctx, e); err != nil {
				return err
			}
			if err := b.opts.Ledger.Landing(ctx, e); err != nil {
				if !fault.Trouble(err) && fault.CodeOf(err) != CodeBlocked {
					refusal = new(e.unmerged().ends(Refused, err.Error()))
				}
				return err
			}
		}
		return nil
	})
	return refusal, err
}

// hold blocks the entries that an obstacle concerns: those whose files it
// names, or else all of them.
func (b *batch) hold(ctx context.Context, stack []candidate, obstacle error) error {
	held := slices.DeleteFunc(slices.Clone(stack), func(c candidate) bool {
		return len(scope.Scope(fault.RefsOf(obstacle)).Inside(c.Files)) == 0
	})
	if len(held) == 0 {
		held = stack
	}
	for _, c := range held {
		result := c.unmerged().ends(Blocked, obstacle.Error())
		result.NeedsRepair = errors.Is(obstacle, errMoveHook) || errors.Is(obstacle, errNoPush)
		if err := b.end(ctx, result); err != nil {
			return err
		}
	}
	return nil
}

// withWarnings returns c's entry with what its owner should know of its landing.
func (b *batch) withWarnings(ctx context.Context, c candidate) Entry {
	if len(b.commands) == 0 {
		c.warn("no gate is configured, so this landed untested")
	}
	if len(c.omitted) > 0 {
		c.warn("changes to %s were left out", text.SomeOf(c.omitted, namesShown))
	}
	if len(c.own.borrowed) > 0 {
		c.warn("what %s took in from %s is not its own work, and was left out", c.Branch, text.SomeOf(c.own.borrowed, namesShown))
	}
	if c.unfitHistory && b.opts.Strategy != StrategySquash {
		c.warn("it landed without its commits, since one of them has a file that may not land")
	}
	if head, err := b.Queue.tip(ctx, c.Branch); err == nil && head != c.Head {
		c.warn("%s has moved since it was queued: only %.8s landed", c.Branch, c.Head)
	}
	return c.Entry
}
