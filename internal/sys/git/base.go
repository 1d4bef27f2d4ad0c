package git

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// baseKey is in the branch's own section of the configuration, which git moves
// and removes with the branch.
func baseKey(branch string) string { return "branch." + branch + ".overstoryBase" }

// BranchOff makes a branch at commit, and notes the base that it is to follow.
func (r Repo) BranchOff(ctx context.Context, branch, base, commit string) error {
	if err := r.updateRef(ctx, Branch(branch), call{args: []string{"branch", "--no-track", "--", branch, commit}}); err != nil {
		return fault.New(fault.Invalid, "the branch %q cannot be made: %w", branch, err).Hint("pick another name")
	}
	return r.runJournaled(ctx, intent{Locks: []string{"config.lock"}}, call{args: []string{"config", baseKey(branch), base}})
}

// BaseOf returns the base that BranchOff noted, or "".
func (r Repo) BaseOf(ctx context.Context, branch string) (string, error) {
	base, err := r.run(ctx, "config", "--get", baseKey(branch))
	if proc.ExitCode(err) == 1 {
		return "", nil
	}
	return base, err
}
