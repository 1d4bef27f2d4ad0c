package git

import (
	"cmp"
	"context"
	"strings"
)

// DefaultBranch returns the repository's main line: the local branch that
// origin's HEAD names, or else the first that exists of the usual names, or
// else the one that is checked out.
func (r Repo) DefaultBranch(ctx context.Context) (string, error) {
	// Either may be unset, which leaves a name that no branch has.
	origin, _ := r.run(ctx, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	preferred, _ := r.run(ctx, "config", "init.defaultBranch")
	for _, name := range []string{strings.TrimPrefix(origin, "origin/"), preferred, "main", "master", "trunk"} {
		if _, err := r.Resolve(ctx, Branch(name)); name != "" && err == nil {
			return name, nil
		}
	}
	current, err := r.CurrentBranch(ctx)
	return cmp.Or(current, "main"), err
}
