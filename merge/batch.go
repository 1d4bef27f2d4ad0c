package merge

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// batch is one attempt to land entries on one tip. Each attempt settles,
// blocks or hands over at least one entry, or finds those that must land alone,
// unless the tip moves under it.
type batch struct {
	*landing
	scratch  *scratch
	target   string
	commands []string // the gate
	tip      string
}

func (b *batch) land(ctx context.Context, entries []Entry) error {
	candidates, err := b.admit(ctx, entries)
	if err != nil {
		return err
	}
	if candidates, err = b.screen(ctx, candidates); err != nil {
		return err
	}
	candidates = b.nextGroup(candidates)
	if !b.worthTrying(candidates) {
		return b.blockOnRedTip(ctx, candidates)
	}
	stack, err := b.stack(ctx, candidates)
	if err != nil || len(stack) == 0 {
		return err
	}
	verdict, err := b.gate(ctx, stack)
	if err != nil {
		return err
	}
	if verdict.Passed {
		_, err := b.deliver(ctx, stack)
		return err
	}
	if tip, known := b.verdicts[b.tipKey()]; known && !tip.Passed {
		return b.findFixForRedTip(ctx, stack)
	}
	return b.bisect(ctx, stack, verdict)
}

// admit verifies entries again, and returns those that nothing stands against.
func (b *batch) admit(ctx context.Context, entries []Entry) ([]candidate, error) {
	checkouts, err := b.inspectCheckouts(ctx, b.target)
	if err != nil {
		return nil, err
	}
	var admitted []candidate
	for _, e := range entries {
		c, err := b.verifyAgainst(ctx, e, b.tip)
		if err == nil {
			err = checkouts.obstacle(c.Files)
		}
		switch code := fault.CodeOf(err); {
		case err == nil:
			admitted = append(admitted, c)
		case !fault.Refused(err): // git's or the disk's trouble, for which the entry stays as it is
		case code == CodeNoCommits:
			err = b.endUnchanged(ctx, c)
		case code == CodeBlocked:
			err = b.end(ctx, c.ends(Blocked, err.Error()))
		default:
			err = b.end(ctx, c.ends(Refused, err.Error()))
		}
		if err != nil {
			return nil, err
		}
	}
	return admitted, nil
}

// endUnchanged ends an entry that has nothing to land, once the tip has passed its
// accept command.
func (b *batch) endUnchanged(ctx context.Context, c candidate) error {
	if c.Accept == "" {
		return b.end(ctx, c.ends(Unchanged, ""))
	}
	verdict, err := b.scratch.run(ctx, b.tip, []string{c.Accept}, Progress{Target: b.target, Entries: []Entry{c.Entry}})
	if err != nil {
		return err
	}
	if !verdict.Passed {
		return b.end(ctx, c.fails(GateFailed, fmt.Sprintf("it changes nothing, and on %s %s", b.target, verdict.problem()), verdict))
	}
	return b.end(ctx, c.ends(Unchanged, ""))
}

// gate gates the top of a stack.
func (b *batch) gate(ctx context.Context, stack []candidate) (GateResult, error) {
	verdict, err := b.scratch.gate(ctx, stack[len(stack)-1].Commit, b.commands, Progress{Target: b.target, Entries: entriesOf(stack)})
	if verdict.Passed {
		for i := range stack {
			stack[i].Log = verdict.Log
		}
	}
	return verdict, err
}

// bisect finds a commit of a red stack whose parent is green, lands what lies
// under it and sends it back. What lies above is left for the next round.
func (b *batch) bisect(ctx context.Context, stack []candidate, verdict GateResult) error {
	green, red := 0, len(stack)
	for red-green > 1 {
		middle := (green + red) / 2
		half, err := b.gate(ctx, stack[:middle])
		if err != nil {
			return err
		}
		if half.Passed {
			green = middle
		} else {
			red, verdict = middle, half
		}
	}
	if green > 0 {
		if landed, err := b.deliver(ctx, stack[:green]); !landed {
			return err
		}
	}
	return b.blame(ctx, stack[green], verdict)
}

// blame answers for a command that failed with c directly on the tip.
func (b *batch) blame(ctx context.Context, c candidate, verdict GateResult) error {
	tip, err := b.tipVerdict(ctx)
	switch {
	case err != nil:
		return err
	case !tip.Passed:
		problem := fmt.Sprintf("%s fails the gate by itself: %s; mend it, or queue a branch that does", b.target, tip.problem())
		result := c.unmerged().fails(Blocked, problem, tip)
		result.RedTarget, result.tip, result.own = true, b.tip, verdict
		b.red.Store(b.redTipKey(c), result)
		return b.end(ctx, result)
	case c.Tier == TierAuto:
		problem := fmt.Sprintf("%s conflicts with %s in %s, and with both sides kept %s", c.Branch, b.target, text.SomeOf(c.Conflicts, namesShown), verdict.problem())
		c.Tier, c.Commit, c.tip = "", "", b.tip
		return b.escalate(ctx, c, c.fails(Conflicted, problem, verdict))
	}
	c.Commit = ""
	return b.end(ctx, c.fails(GateFailed, fmt.Sprintf("tried on top of %s, %s", b.target, verdict.problem()), verdict))
}

// tipVerdict gates the tip, once in a call of Land. An earlier pass is not
// trusted: what has broken since may be the machine, which is nobody's fault.
func (b *batch) tipVerdict(ctx context.Context) (verdict GateResult, err error) {
	verdict, known := b.verdicts[b.tipKey()]
	if !known {
		if verdict, err = b.scratch.run(ctx, b.tip, b.commands, Progress{Target: b.target}); err == nil {
			b.verdicts[b.tipKey()] = verdict
		}
	}
	return verdict, err
}

func (b *batch) tipKey() string { return fmt.Sprintf("%s %q", b.tip, b.commands) }

// end records a result, unless its entry was withdrawn or replaced meanwhile.
func (b *batch) end(ctx context.Context, result Result) error {
	if result.Outcome == Blocked {
		b.blocked[result.ID] = blockage{result, b.tip}
		return b.block(ctx, result)
	}
	err := b.settle(ctx, result)
	if result.Outcome == GateFailed && fault.CodeOf(err) == CodeBlocked {
		result.Outcome, result.Status, result.Problem = Blocked, StatusPending, err.Error()
		return b.end(ctx, result)
	}
	return ignoreStale(err)
}

func entriesOf(candidates []candidate) []Entry {
	entries := make([]Entry, len(candidates))
	for i, c := range candidates {
		entries[i] = c.Entry
	}
	return entries
}
