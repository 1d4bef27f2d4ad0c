package merge

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Try runs an entry's gate and accept command on what landing it now would make
// of its target, and lands nothing. It fails as Verify does, and with CodeConflict
// unless git merges the entry cleanly. A pass spares the landing the same run.
func (q *Queue) Try(ctx context.Context, e Entry) (result GateResult, err error) {
	err = q.withTree(ctx, func(tree *scratch.Tree) error {
		c, err := q.verifyAgainstTip(ctx, e)
		if fault.CodeOf(err) == CodeNoCommits && e.Accept != "" {
			result, err = q.runGate(ctx, tree, e.runOn([]string{e.Accept}, c.tip))
			return err
		} else if err != nil {
			return err
		}
		commit, merged, err := q.draftOn(ctx, c, c.tip, tree.Merge)
		if err != nil {
			return err
		}
		if len(merged.Clashes) > 0 {
			return fault.New(CodeConflict, "%s", conflictProblem(e, merged)).About(merged.Conflicts()...)
		}
		result, err = q.gateEntry(ctx, tree, e, c.tip, commit)
		return err
	})
	return result, err
}

// merger is git's merge of two commits, under the attributes of some worktree.
type merger func(ctx context.Context, ours, theirs string) (git.Merged, error)

// draftOn merges c into onto, as a commit that will not land. There is none if they conflict.
func (q *Queue) draftOn(ctx context.Context, c candidate, onto string, merge merger) (string, git.Merged, error) {
	ours, theirs, err := q.sides(ctx, c, onto)
	if err != nil {
		return "", git.Merged{}, err
	}
	merged, err := merge(ctx, ours, theirs)
	if err != nil || len(merged.Clashes) > 0 {
		return "", merged, err
	}
	commit, err := q.repo.DraftCommit(ctx, merged.Tree, "Try "+c.Branch, onto, c.Head)
	return commit, merged, err
}
