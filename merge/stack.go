package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// failureHandler carries out what follows from a candidate's not joining a stack.
type failureHandler func() error

// stack commits candidates one on another, from the tip, and returns those that
// it could, each with its Commit.
//
// A failure counts only directly on the tip. Higher up, its cause may be an
// entry that never lands, so the candidate waits for the next round.
func (b *batch) stack(ctx context.Context, candidates []candidate) ([]candidate, error) {
	b.progress(StageMerging, b.target, entriesOf(candidates)...)
	var stack []candidate
	top := b.tip
	for _, c := range candidates {
		c.tip = b.tip
		onFailure, err := b.add(ctx, &c, top)
		switch {
		case err != nil:
		case onFailure == nil:
			stack, top = append(stack, c), c.Commit
		case len(stack) == 0:
			err = b.onceFirst(onFailure)
		}
		if err != nil {
			return nil, err
		}
	}
	return stack, nil
}

// unmerged returns c as it was before it joined a stack.
func (c candidate) unmerged() candidate {
	c.Entry = c.Entry.unmerged()
	return c
}

func (e Entry) unmerged() Entry {
	e.Status, e.Commit, e.work.Warnings = StatusPending, "", nil
	if e.work.Resolved == "" {
		e.Tier, e.Conflicts = "", nil
	}
	return e
}

// add makes c's commit on top of onto, and runs its accept command.
func (b *batch) add(ctx context.Context, c *candidate, onto string) (failureHandler, error) {
	ending := func(result Result) failureHandler { return func() error { return b.end(ctx, result) } }
	tree, conflict, err := b.combine(ctx, c, onto)
	if err != nil || conflict != nil {
		return func() error { return b.escalate(ctx, *c, *conflict) }, err
	}
	before, err := b.repo.TreeID(ctx, onto)
	if err != nil {
		return nil, err
	}
	commit := onto
	if tree != before {
		if tree, err = b.amended(ctx, c.Entry, tree); err != nil {
			return nil, err
		}
		commit, err = b.commit(ctx, c, onto, tree)
	}
	if _, byGit := errors.AsType[*proc.Error](err); byGit && ctx.Err() == nil {
		return func() error { return b.commitFailed(ctx, *c, err) }, nil
	} else if err != nil {
		return nil, err
	}
	if c.Accept != "" {
		verdict, err := b.runGate(ctx, b.tree, c.runOn([]string{c.Accept}, onto, commit))
		if err != nil || !verdict.Passed {
			return func() error { return b.blame(ctx, *c, verdict) }, err
		}
	}
	if commit == onto {
		return ending(c.ends(Unchanged, "")), nil
	}
	c.Commit = commit
	return nil, nil
}

// combine merges c into onto by tiers 1 and 2. It returns the tree, or the
// result that c has if no later tier helps.
func (b *batch) combine(ctx context.Context, c *candidate, onto string) (string, *Result, error) {
	ours, theirs, err := b.sides(ctx, *c, onto)
	if err != nil {
		return "", nil, err
	}
	merged, err := b.tree.Merge(ctx, ours, theirs)
	if err != nil || len(merged.Clashes) == 0 {
		c.Tier = cmp.Or(c.Tier, TierClean)
		return merged.Tree, nil, err
	}
	c.Conflicts = merged.Conflicts()
	problem := conflictProblem(c.Entry, merged)
	fix, err := b.planFix(ctx, c.Entry, merged)
	if err != nil || fix == nil {
		return "", new(c.ends(Conflicted, problem)), err
	}
	tree, verdict, err := b.applyFix(ctx, fix, onto)
	if err != nil || !verdict.Passed {
		return "", new(c.fails(Conflicted, problem+", and "+verdict.problem, verdict)), err
	}
	c.Tier = cmp.Or(c.Tier, TierAuto)
	return tree, nil, nil
}

func conflictProblem(e Entry, merged git.Merged) string {
	problem := fmt.Sprintf("%s conflicts with %s in %s", e.Branch, e.Target, text.SomeOf(merged.Conflicts(), namesShown))
	if len(e.Gate) == 0 {
		problem += ", and with no gate to test a resolution none is tried"
	}
	return problem
}
