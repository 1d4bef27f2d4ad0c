package merge

import (
	"cmp"
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Follow makes target from base if it is missing. A target that was made so is
// an integration branch, and takes in the new commits of the base that it was
// made from, through the gate; a conflict or a red gate changes nothing. Any
// other branch is left alone: to land on a release is not to ask for all of main.
func (q *Queue) Follow(ctx context.Context, target, base string, gate []string) error {
	tip, err := q.tip(ctx, target)
	if fault.CodeOf(err) == fault.NotFound {
		return q.createTarget(ctx, target, base)
	} else if err != nil {
		return err
	}
	base, err = q.repo.BaseOf(ctx, target)
	if err != nil || base == "" {
		return err
	}
	remote, err := q.repo.AsRemote(ctx, base)
	if err != nil {
		return err
	}
	head, err := q.tip(ctx, cmp.Or(remote, base))
	if err != nil {
		return err
	}
	if current, err := q.repo.Contains(ctx, tip, head); err != nil || current {
		return err
	}
	key := fmt.Sprintf("follow %s %s %q", tip, head, gate)
	if failure, tried := q.red.Load(key); tried {
		return failure.(error)
	}
	_, err = q.advance(ctx, change{
		what: "merging " + base, target: target, gate: gate,
		build: func(s *scratch.Tree, tip string) (string, error) {
			return q.mergeInBase(ctx, s, target, tip, base, head)
		},
	})
	if code := fault.CodeOf(err); code == CodeConflict || code == CodeGateFailed {
		q.red.Store(key, err)
	}
	return err
}

func (q *Queue) createTarget(ctx context.Context, target, base string) error {
	head, err := q.tip(ctx, base)
	if err != nil {
		return err
	}
	return q.withLandingLock(ctx, func() error {
		if _, missing := q.tip(ctx, target); missing == nil {
			return nil // someone was quicker
		}
		return q.repo.BranchOff(ctx, target, base, head)
	})
}

// mergeInBase returns a commit that has both the target's tip and the base's head.
func (q *Queue) mergeInBase(ctx context.Context, s *scratch.Tree, target, tip, base, head string) (string, error) {
	switch fork, err := q.repo.MergeBase(ctx, tip, head); {
	case err != nil || fork == head:
		return tip, err
	case fork == tip:
		return head, nil
	}
	merged, err := s.Merge(ctx, tip, head)
	if err != nil {
		return "", err
	}
	if files := merged.Conflicts(); len(files) > 0 {
		return "", fault.New(CodeConflict, "%s conflicts with %s in %s", base, target, text.SomeOf(files, namesShown)).
			Hint("merge it by hand: git switch %s && git merge %s", proc.Quote(target), proc.Quote(base)).About(files...)
	}
	return q.commitChange(ctx, s, tip, head, merged.Tree, fmt.Sprintf("Merge branch '%s' into %s\n", base, target))
}
