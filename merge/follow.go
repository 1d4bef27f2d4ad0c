package merge

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/proc"
)

// Follow keeps an integration branch up with its base. It makes target from
// base if it is missing, and otherwise brings base's new commits in through the
// gate. A conflict or a red gate changes nothing.
func (q *Queue) Follow(ctx context.Context, target, base string, gate []string) error {
	head, err := q.tip(ctx, base)
	if err != nil {
		return err
	}
	tip, err := q.tip(ctx, target)
	if fault.CodeOf(err) == fault.NotFound {
		err := q.repo.SetRef(ctx, git.Branch(target), head, "", "overstory: start from "+base)
		if _, missing := q.tip(ctx, target); missing == nil {
			return nil // if not by us, then by someone as quick
		}
		return err
	} else if err != nil {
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
		build: func(s *scratch, tip string) (string, error) { return q.catchUp(ctx, s, target, tip, base, head) },
	})
	if code := fault.CodeOf(err); code == CodeConflict || code == CodeGateFailed {
		q.red.Store(key, err)
	}
	return err
}

// catchUp returns a commit that has both the target's tip and the base's head.
func (q *Queue) catchUp(ctx context.Context, s *scratch, target, tip, base, head string) (string, error) {
	switch fork, err := q.repo.MergeBase(ctx, tip, head); {
	case err != nil || fork == head:
		return tip, err
	case fork == tip:
		return head, nil
	}
	merged, err := s.merge(ctx, tip, head)
	if err != nil {
		return "", err
	}
	if files := merged.Conflicts(); len(files) > 0 {
		return "", fault.New(CodeConflict, "%s conflicts with %s in %s", base, target, some(files)).
			Hint("merge it by hand: git switch %s && git merge %s", proc.Quote(target), proc.Quote(base)).About(files...)
	}
	return s.commit(ctx, tip, head, merged.Tree, fmt.Sprintf("Merge branch '%s' into %s\n", base, target))
}
