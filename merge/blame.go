package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// This file finds whose fault a failure is.

// findCulprit finds a commit of a red stack whose parent is green, lands what lies under it
// and sends it back. What lies above is left for the next round.
func (b *batch) findCulprit(ctx context.Context, stack []candidate, top GateResult) error {
	if err := b.place.Expect(""); err != nil { // so that those behind give up their trees
		return err
	}
	runAt := func(i int) (gateRun, error) { return b.runOf(stack[:i+1]), nil }
	red, verdicts, err := b.bisect(ctx, entriesOf(stack), len(stack), runAt, top)
	if err != nil {
		return err
	}
	verdict := verdicts[red]
	if verdict.unsteady > 0 { // nothing is known of what lies under it
		stack, red = stack[verdict.unsteady-1:], 0
	}
	if red > 0 {
		setLog(stack[:red], verdicts[red-1].Log)
		if landed, err := b.deliver(ctx, stack[:red]); !landed {
			return err
		}
	}
	if err := b.awaitTurn(ctx, b.tip); err != nil {
		return err
	}
	return b.blame(ctx, stack[red], verdict)
}

// blame answers for a command that failed with c directly on the tip.
func (b *batch) blame(ctx context.Context, c candidate, verdict GateResult) error {
	if verdict.unsteady > 0 {
		return b.sendBack(ctx, c, verdict)
	}
	tip, err := b.tipVerdict(ctx)
	switch {
	case err != nil:
		return err
	case !tip.Passed:
		problem := fmt.Sprintf("%s fails the gate by itself: %s; mend it, or queue a branch that does", b.target, tip.problem)
		if tip.Note != "" {
			problem += ", or " + tip.Note
		}
		result := c.unmerged().fails(Blocked, problem, tip)
		result.RedTarget, result.tip, result.own = true, b.tip, verdict
		b.red.Store(b.redTipKey(c), result)
		return b.end(ctx, result)
	case c.Tier == TierAuto:
		problem := fmt.Sprintf("%s conflicts with %s in %s, and with both sides kept %s", c.Branch, b.target, text.SomeOf(c.Conflicts, namesShown), verdict.problem)
		c.Tier, c.Commit, c.tip = "", "", b.tip
		return b.escalate(ctx, c, c.fails(Conflicted, problem, verdict))
	}
	if c.FailsWith, verdict.problem, err = b.explain(ctx, c, verdict); err != nil {
		return err
	}
	return b.sendBack(ctx, c, verdict)
}

// explain returns what c fails with, if it passes alone, and its problem with that in it.
func (b *batch) explain(ctx context.Context, c candidate, verdict GateResult) (failsWith, problem string, err error) {
	partner, err := b.findPartner(ctx, c, verdict)
	if err != nil {
		return "", "", err
	}
	if partner != nil {
		return partner.name(), fmt.Sprintf("it and %s (%s) each pass alone, but fail together: %s", partner.name(), partner.subject(), verdict.problem), nil
	}
	// Work that went back has taken its partner in since, and can no longer be tried without it.
	earlier, err := b.Results(ctx, c.Branch)
	for _, r := range slices.Backward(earlier) {
		if r.Status == StatusMerged {
			break
		}
		if r.FailsWith != "" {
			return "", fmt.Sprintf("it first failed only together with %s, and now %s", r.FailsWith, verdict.problem), nil
		}
	}
	return "", verdict.problem, err
}

func (b *batch) sendBack(ctx context.Context, c candidate, verdict GateResult) error {
	c.Commit = ""
	return b.end(ctx, c.fails(GateFailed, fmt.Sprintf("tried on top of %s, %s", b.target, verdict.problem), verdict))
}

// tipVerdict gates the tip, once in a call of Land. An earlier pass is not
// trusted: what has broken since may be the machine, which is nobody's fault.
func (b *batch) tipVerdict(ctx context.Context) (verdict GateResult, err error) {
	verdict, known := b.verdicts[b.tipKey()]
	if !known {
		if verdict, err = b.runGate(ctx, b.tree, targetRun(b.target, b.tip, b.commands)); err == nil {
			b.verdicts[b.tipKey()] = verdict
		}
	}
	return verdict, err
}

func (b *batch) tipKey() string { return fmt.Sprintf("%s %q", b.tip, b.commands) }

// errNoPartner ends the search for one where the work does not merge cleanly.
var errNoPartner = errors.New("the work conflicts with an earlier tip")

// findPartner returns the landing, since c's work began, without which c passes the gate, or nil.
func (b *batch) findPartner(ctx context.Context, c candidate, verdict GateResult) (*Entry, error) {
	if verdict.timedOut || c.work.Resolved != "" || !slices.Contains(b.commands, verdict.Command) {
		return nil, nil
	}
	tips, landed, err := b.tipsSince(ctx, c.Base)
	if err != nil || len(landed) == 0 {
		return nil, err
	}
	runAt := func(i int) (gateRun, error) {
		commit, merged, err := b.draftOn(ctx, c, tips[i], b.repo.MergeTrees)
		if err == nil && len(merged.Clashes) > 0 {
			err = errNoPartner
		}
		return c.runOn(b.commands, commit), err
	}
	alone, err := runAt(0)
	if err == nil {
		err = b.checkPassesAtOnce(ctx, alone)
	}
	var red int
	if err == nil {
		red, _, err = b.bisect(ctx, alone.entries, len(tips)-1, func(i int) (gateRun, error) { return runAt(i + 1) }, verdict)
	}
	if errors.Is(err, errNoPartner) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return landed[tips[red+1]], nil
}

// checkPassesAtOnce returns errNoPartner if a gate fails. Nobody is blamed for that, so it
// gets no second try.
func (b *batch) checkPassesAtOnce(ctx context.Context, run gateRun) error {
	if passed, err := b.hasPassed(ctx, run); err != nil || passed {
		return err
	}
	tried, err := b.try(ctx, b.tree, run)
	if err == nil && !tried.Passed() {
		return errNoPartner
	}
	return err
}

// tipsSince returns the target's tips from base to the present one: those before and after
// each landing. It also returns those landings, by their commits.
func (b *batch) tipsSince(ctx context.Context, base string) (tips []string, landed map[string]*Entry, err error) {
	span, err := b.repo.Span(ctx, []string{b.tip}, []string{base})
	if err != nil {
		return nil, nil, err
	}
	results, err := b.results(ctx, `status = 'merged' AND result ->> '$.entry.commit' IN (SELECT value FROM json_each(?))`, sqlite.JSON(span.Commits))
	if err != nil {
		return nil, nil, err
	}
	tips, landed = []string{base}, map[string]*Entry{}
	for _, r := range results {
		landed[r.Commit] = &r.Entry
	}
	for _, commit := range slices.Backward(span.Commits) {
		if landed[commit] == nil {
			continue
		}
		parent, err := b.repo.Resolve(ctx, commit+"^")
		if err != nil {
			return nil, nil, err
		}
		tips = append(tips, parent, commit)
	}
	return slices.Compact(append(tips, b.tip)), landed, nil
}
