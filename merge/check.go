package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// Check has the last word on what lands.
type Check interface {
	// Judge is asked before an entry is merged, and again once it has passed the gate.
	// It is called under the landing lock, and so must be quick.
	Judge(context.Context, Change) (Verdict, error)
	// Review does the slow part of a verdict, away from that lock. Judge is then asked
	// again. Review must return once its context has ended.
	Review(context.Context, Change) error
}

// Change is an entry as a Check sees it. Once it has passed the gate it has a
// Commit, whose first parent is what it lands on.
type Change struct {
	Entry
	// Version is what a verdict is of: Head, or the commit that a resolver made of it.
	Version string
	// Weakened is set if the gate fails with the target's tests.
	Weakened *Weakening

	// For Review: a scratch checkout of the target, and a mark as in Conflict.
	Dir, Mark string
}

// Weakening shows that a change passes the gate only by what it does to the tests,
// or to what the gate runs.
type Weakening struct {
	Files   []string `json:"files"`
	Command string   `json:"command"`
	Failing string   `json:"failing"` // the end of its output, with the target's versions of Files
	Passing string   `json:"passing"` // and with the change's own
}

// String says so in a line.
func (w Weakening) String() string {
	return fmt.Sprintf("`%s` passes only with its changes to %s", oneLine(w.Command), text.SomeOf(w.Files, namesShown))
}

// Decision is what a Check makes of a change. The zero Decision lets it pass.
type Decision int

// The decisions, from the mildest to the hardest.
const (
	Pass     Decision = iota
	Wait              // it stays in the queue
	Review            // Check.Review is called, once it has passed the gate
	SendBack          // it is refused
)

// Verdict is a Check's answer.
type Verdict struct {
	Decision Decision
	Reason   string // with Pass, a warning or ""
	Output   string // of a command, if that says more
	// TestsKnown spares the change its run with the target's tests.
	TestsKnown bool
}

func (q *Queue) judge(ctx context.Context, change Change) (Verdict, error) {
	if q.opts.Check == nil {
		return Verdict{TestsKnown: true}, nil
	}
	return q.opts.Check.Judge(ctx, change)
}

func (c candidate) change() Change {
	return Change{Entry: c.Entry, Version: cmp.Or(c.work.Resolved, c.Head), Weakened: c.weakened}
}

// screen returns the candidates that are worth a run of the gate. The others wait
// or go back, on a verdict that the Check has already.
func (b *batch) screen(ctx context.Context, candidates []candidate) (kept []candidate, err error) {
	for _, c := range candidates {
		verdict, err := b.judge(ctx, c.change())
		if err != nil {
			return nil, err
		}
		if verdict.Decision == Pass || verdict.Decision == Review {
			c.testsKnown, c.needsReview = verdict.TestsKnown, verdict.Decision == Review
			kept = append(kept, c)
		} else if err := b.carryOut(ctx, c, verdict); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// check puts a stack that has passed the gate before the Check, and reports whether
// all of it may land. If not, what has passed is left for the next round.
func (b *batch) check(ctx context.Context, stack []candidate) (passed bool, err error) {
	passed = true
	for i, c := range stack {
		verdict, err := b.judge(ctx, c.change())
		if err != nil {
			return false, err
		}
		if verdict.Decision != Pass {
			passed, err = false, b.carryOut(ctx, c, verdict)
		} else if verdict.Reason != "" {
			stack[i].warn("%s", verdict.Reason)
		}
		if err != nil {
			return false, err
		}
	}
	return passed, nil
}

// markWeakened gates a stack with the target's tests, and reports whether it can go before
// the Check. Only by itself can an entry be blamed, so of a larger stack that fails, those
// that touch the tests are left to land one by one.
func (b *batch) markWeakened(ctx context.Context, stack []candidate) (bool, error) {
	weakened, suspects, err := b.gateWithTargetsTests(ctx, stack)
	if err != nil || weakened == nil || len(stack) == 1 {
		stack[0].weakened = weakened
		return err == nil, err
	}
	for _, id := range suspects {
		b.alone[id] = true
	}
	return false, nil
}

// nextGroup returns the candidates to stack: the first that has to land by itself,
// or else all.
func (b *batch) nextGroup(candidates []candidate) []candidate {
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return b.alone[c.ID] }); i >= 0 {
		return candidates[i : i+1]
	}
	return candidates
}

// carryOut acts on any verdict but Pass.
func (b *batch) carryOut(ctx context.Context, c candidate, v Verdict) error {
	if v.Decision == Review {
		return b.startReview(ctx, c)
	}
	outcome := Refused
	if v.Decision == Wait {
		outcome = Blocked
	}
	return b.end(ctx, c.unmerged().fails(outcome, v.Reason, GateResult{Output: v.Output}))
}

// reviewScratch begins the names of the worktrees in which changes are reviewed.
const reviewScratch = "review-"

func (e Entry) inReview() bool { return strings.HasPrefix(e.work.Scratch, reviewScratch) }

// startReview hands a change to Check.Review, in the background. Its worktree holds
// the target, so that no file of the change's can pass for the project's instructions.
func (b *batch) startReview(ctx context.Context, c candidate) error {
	s, err := b.freeReviewScratch(ctx)
	if err != nil {
		return err
	}
	q, tip, e, change := b.Queue, b.tip, c.Entry.unmerged(), c.change()
	change.Dir, change.Mark = s.Dir, s.Mark
	return b.handOver(ctx, e, s, "a reviewer is reading it", func(ctx context.Context) error {
		q.progress(StageReviewing, e.Target, e)
		failure := s.Checkout(ctx, tip)
		if failure == nil {
			failure = q.opts.Check.Review(ctx, change)
		}
		if ctx.Err() != nil {
			failure = nil
		}
		q.red.Clear() // entries that mend a red target together are worth another try
		e.Problem = ""
		return cmp.Or(q.save(context.WithoutCancel(ctx), e), failure)
	})
}

// freeReviewScratch takes a worktree. There is no limit to them: how many reviewers
// work at once is up to the Check.
func (b *batch) freeReviewScratch(ctx context.Context) (*scratch.Tree, error) {
	open, err := b.List(ctx, Filter{Open: true})
	if err != nil {
		return nil, err
	}
	for i := 1; ; i++ {
		name := fmt.Sprint(reviewScratch, i)
		if slices.ContainsFunc(open, func(e Entry) bool { return e.work.Scratch == name }) {
			continue
		}
		if s, err := b.trees.TryNamed(name); s != nil || err != nil {
			return s, err
		}
	}
}
