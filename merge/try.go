package merge

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Try runs an entry's gate and accept command on what landing it now would make
// of its target, and lands nothing. It fails as Verify does, and with CodeConflict
// unless git merges the entry cleanly. A pass spares the landing the same run.
func (q *Queue) Try(ctx context.Context, e Entry) (result GateResult, err error) {
	err = q.withLandingLock(ctx, func(s *scratch) error {
		c, err := q.verifyAgainstTip(ctx, e)
		if fault.CodeOf(err) == CodeNoCommits && e.Accept != "" {
			result, err = s.run(ctx, c.tip, []string{e.Accept}, Progress{Target: e.Target, Entries: []Entry{e}})
			return err
		} else if err != nil {
			return err
		}
		ours, theirs, err := q.sides(ctx, c, c.tip)
		if err != nil {
			return err
		}
		merged, err := s.merge(ctx, ours, theirs)
		if err != nil {
			return err
		}
		if len(merged.Clashes) > 0 {
			return fault.New(CodeConflict, "%s", conflictProblem(e, merged)).About(merged.Conflicts()...)
		}
		commit, err := q.repo.DraftCommit(ctx, merged.Tree, "Try "+e.Branch, c.tip, c.Head)
		if err != nil {
			return err
		}
		result, err = s.gateEntry(ctx, commit, e)
		return err
	})
	return result, err
}
