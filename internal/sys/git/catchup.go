package git

import (
	"context"
	"errors"
)

// CatchUp merges commit into the worktree's branch, and reports whether that has it
// then. If there is a conflict, or the merge could mix with uncommitted work, it leaves
// the worktree as it was. mark is as for FastForward.
func (r Repo) CatchUp(ctx context.Context, branch, commit, message, mark string) (bool, error) {
	current, err := r.CurrentBranch(ctx)
	if err != nil || current != branch || r.Operation(ctx) != "" {
		return false, err
	}
	behind, err := r.Contains(ctx, commit, Branch(branch))
	if err != nil {
		return false, err
	}
	if behind {
		return r.FastForward(ctx, branch, commit, mark) == nil, nil // git refuses if an edit is in the way
	}
	edits, err := r.Uncommitted(ctx)
	if err != nil || len(edits) > 0 {
		return false, err
	}
	merged, err := r.MergeTrees(ctx, Branch(branch), commit)
	if err != nil || len(merged.Clashes) > 0 {
		return false, err
	}
	_, err = r.output(ctx, call{
		args:   []string{"merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-overwrite-ignore", "--no-verify-signatures", "--message", message, commit},
		config: []string{"maintenance.auto=false"}, env: []string{mark},
	})
	if err != nil && len(r.mergeHeads()) > 0 { // a hook has said no
		_, abortErr := r.run(ctx, "merge", "--abort")
		return false, errors.Join(err, abortErr)
	}
	return err == nil, err
}
