package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/speculate"
	"github.com/overstory-go/overstory/internal/exec/lineup"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// batch is one attempt to land entries on one commit. Each attempt settles, blocks or
// hands over at least one entry, or finds those that must land alone, unless that commit
// turns out not to be the target's tip.
type batch struct {
	*landing
	tree     *scratch.Tree
	target   string
	commands []string // the gate
	// tip is the target's, or once the batch has a place, what it is expected to be when
	// those ahead have landed.
	tip string

	place     *lineup.Member
	base      string         // where those ahead expected to leave the target, as it joined
	first     bool           // nobody is ahead of it any more
	postponed []func() error // until then
}

// gather takes the oldest entry that is free, and those that can share its gate run, into
// the line. It is for the holder of the landing lock. If all come to an end at once, the
// batch gets no place.
func (b *batch) gather(ctx context.Context) ([]candidate, error) {
	line, err := b.line.Places() // first, since an entry is settled before its batch leaves
	if err != nil {
		return nil, err
	}
	entries, err := b.waiting(ctx)
	if entries = freeToJoin(entries, line); err != nil || len(entries) == 0 {
		return nil, err
	}
	b.target, b.commands = entries[0].Target, entries[0].Gate
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Target != b.target || !slices.Equal(e.Gate, b.commands) })
	unreached := b.Fetch(ctx, b.target)
	b.tip, err = b.Queue.tip(ctx, b.target)
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		return nil, b.end(ctx, entries[0].ends(Refused, cmp.Or(unreached, err).Error()))
	case fault.CodeOf(unreached) == CodeBlocked:
		return nil, b.end(ctx, entries[0].ends(Blocked, unreached.Error()))
	case err != nil, unreached != nil:
		return nil, cmp.Or(err, unreached)
	}
	candidates, unchanged, err := b.admit(ctx, entries)
	if err != nil {
		return nil, err
	}
	if candidates, err = b.screen(ctx, candidates); err != nil || len(candidates)+len(unchanged) == 0 {
		return nil, err
	}
	candidates = b.nextGroup(candidates)
	for _, c := range unchanged {
		b.postponed = append(b.postponed, func() error { return b.acceptUnchanged(ctx, c) })
	}
	var taken []int64
	for _, c := range slices.Concat(candidates, unchanged) {
		taken = append(taken, c.ID)
	}
	b.base = speculate.Base(line, b.target, b.tip)
	b.place, err = b.line.Join(ctx, b.tree.Name, b.target, taken)
	return candidates, err
}

// admit verifies entries again. It returns those that nothing stands against, and those that
// have nothing to land but an accept command to pass.
func (b *batch) admit(ctx context.Context, entries []Entry) (admitted, unchanged []candidate, err error) {
	before := b.stampObstacles(entries)
	checkouts, err := b.inspectCheckouts(ctx, b.target)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range entries {
		c, err := b.verifyAgainst(ctx, e, b.tip)
		if err == nil {
			err = checkouts.obstacle(c.Files)
			b.rememberObstacle(c, checkouts, err, before[e.ID])
		}
		switch code := fault.CodeOf(err); {
		case err == nil:
			admitted = append(admitted, c)
		case !fault.Refused(err): // git's or the disk's trouble, for which the entry stays as it is
		case code == CodeNoCommits && c.Accept != "":
			unchanged, err = append(unchanged, c), nil
		case code == CodeNoCommits:
			err = b.end(ctx, c.ends(Unchanged, ""))
		case code == CodeBlocked:
			err = b.end(ctx, c.ends(Blocked, err.Error()))
		default:
			err = b.end(ctx, c.ends(Refused, err.Error()))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return admitted, unchanged, nil
}

// acceptUnchanged ends an entry that has nothing to land, by its accept command on the tip.
func (b *batch) acceptUnchanged(ctx context.Context, c candidate) error {
	verdict, err := b.runGate(ctx, b.tree, c.runOn([]string{c.Accept}, b.tip))
	if err != nil {
		return err
	}
	if !verdict.Passed {
		return b.end(ctx, c.fails(GateFailed, fmt.Sprintf("it changes nothing, and on %s %s", b.target, verdict.problem), verdict))
	}
	if verdict.Note != "" {
		c.warn("%s", verdict.Note)
	}
	return b.end(ctx, c.ends(Unchanged, ""))
}

// land stacks and gates candidates at once, and acts on the verdict when the batch is first.
func (b *batch) land(ctx context.Context, candidates []candidate) error {
	if err := b.buildOn(ctx, b.base); err != nil {
		return err
	}
	if !b.worthTrying(candidates) {
		if err := b.awaitTurn(ctx, b.tip); err != nil {
			return err
		}
		return b.blockOnRedTip(ctx, candidates)
	}
	stack, err := b.stack(ctx, candidates)
	if err != nil {
		return err
	}
	if len(stack) == 0 {
		return b.awaitTurn(ctx, b.tip)
	}
	if err := b.place.Expect(b.expectedTop(stack)); err != nil {
		return err
	}
	verdict, err := b.gateStack(ctx, stack)
	tip, known := b.verdicts[b.tipKey()]
	switch {
	case err != nil:
		return err
	case verdict.Passed:
		_, err := b.deliver(ctx, stack)
		return err
	case verdict.unsteady == 0 && known && !tip.Passed:
		return b.findFixForRedTip(ctx, stack)
	}
	return b.findCulprit(ctx, stack, verdict)
}

// runOf returns the run that gates the top of a stack.
func (b *batch) runOf(stack []candidate) gateRun {
	commits := []string{b.tip}
	for _, c := range stack {
		commits = append(commits, c.Commit)
	}
	return gateRun{commits, b.commands, b.target, entriesOf(stack)}
}

// gateStack gates the top of a stack.
func (b *batch) gateStack(ctx context.Context, stack []candidate) (GateResult, error) {
	verdict, err := b.gateWhileWanted(ctx, b.runOf(stack))
	if verdict.Passed {
		setLog(stack, verdict.Log)
	}
	return verdict, err
}

func setLog(stack []candidate, log string) {
	for i := range stack {
		stack[i].Log = log
	}
}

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
