package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Verify checks that an entry has something to land and changes only what it
// may. It fills in Files, and Head if that is empty.
func (q *Queue) Verify(ctx context.Context, e Entry) (Entry, error) {
	c, err := q.verifyAgainstTip(ctx, e)
	return c.Entry, err
}

// candidate is an entry that has been verified against a tip.
type candidate struct {
	Entry
	tip     string
	base    string   // where it parted from the target
	omitted []string // the files whose changes are left out
}

func (e Entry) checkNames() error {
	switch {
	case e.Branch == "" || e.Target == "":
		return fault.New(fault.Invalid, "a merge needs a branch and a target")
	case e.Branch == e.Target:
		return fault.New(fault.Invalid, "%s cannot be merged into itself", e.Branch).Hint("name another target with --into")
	}
	return nil
}

func (q *Queue) verifyAgainstTip(ctx context.Context, e Entry) (candidate, error) {
	if err := e.checkNames(); err != nil {
		return candidate{Entry: e}, err
	}
	tip, err := q.tip(ctx, e.Target)
	if err != nil {
		return candidate{Entry: e}, err
	}
	return q.verifyAgainst(ctx, e, tip)
}

// verifyAgainst verifies e. A refusal is a fault; any other error is git's.
func (q *Queue) verifyAgainst(ctx context.Context, e Entry, tip string) (c candidate, err error) {
	c = candidate{Entry: e, tip: tip}
	c.RedTarget = false // that was said of an earlier try
	if c.Head == "" {
		if c.Head, err = q.tip(ctx, e.Branch); err != nil {
			return c, err
		}
	}
	c.base, err = q.repo.MergeBase(ctx, tip, c.Head)
	if proc.ExitCode(err) == 1 {
		return c, fault.New(fault.Invalid, "%s and %s have no history in common", e.Branch, e.Target).About(e.Branch)
	} else if err != nil {
		_, missing := q.repo.Resolve(ctx, c.Head)
		return c, cmp.Or(missing, err)
	}
	squashed, err := q.landedBefore(ctx, c)
	if err != nil {
		return c, err
	}
	if c.base == c.Head || squashed {
		return c, fault.New(CodeNoCommits, "%s has no commits that %s lacks", e.Branch, e.Target).
			Hint("commit the work first").About(e.Branch)
	}
	// A resolution on a tip that was since taken back would bring that tip back.
	if c.work.Resolved != "" {
		if valid, _ := q.repo.Contains(ctx, tip, c.work.Resolved+"^"); !valid {
			c.work.Resolved, c.Tier, c.Conflicts = "", "", nil
		}
	}
	changed, err := q.repo.Changed(ctx, c.base, c.Head)
	if err != nil {
		return c, err
	}
	c.Files, c.omitted = scope.Scope(e.Omit).Outside(changed), scope.Scope(e.Omit).Inside(changed)
	if len(c.Files) == 0 {
		return c, fault.New(CodeNoCommits, "the commits of %s change nothing that can land", e.Branch).
			Hint("commit the work first").About(e.Branch)
	}
	if strays := q.filesOutOfScope(e, c.Files); len(strays) > 0 {
		return c, fault.New(CodeOutOfScope, "%s changes files that are not its own: %s", e.Branch, abridge(strays)).
			Hint("add them to its files or, on that branch, put them back and commit: git restore --source=%.12s --staged --worktree -- %s", c.base, proc.Quote(strays...)).About(strays...)
	}
	return c, nil
}

// landedBefore reports whether c's very commit has landed, and is still on the
// target. Of a squash git cannot tell, and would land it again over whatever has
// been done to it since.
func (q *Queue) landedBefore(ctx context.Context, c candidate) (bool, error) {
	earlier, err := q.results(ctx, `branch = ? AND status = 'merged'`, c.Branch)
	for _, r := range earlier {
		if r.Head == c.Head && r.Commit != "" {
			if there, err := q.repo.Contains(ctx, c.tip, r.Commit); there || err != nil {
				return there, err
			}
		}
	}
	return false, err
}

// filesOutOfScope returns the files that e may not change.
func (q *Queue) filesOutOfScope(e Entry, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		// Some file systems would put .OverStory in the project's folder too.
		if top, _, _ := strings.Cut(file, "/"); strings.EqualFold(top, layout.Folder) {
			return false
		}
		return scope.Scope(q.opts.SharedFiles).Covers(file) ||
			!scope.Scope(e.Forbidden).Covers(file) && (e.Scope == nil || scope.Scope(e.Scope).Covers(file))
	})
}

// source returns the commit to merge for c: what a resolver made of it, or its
// head with the omitted files put back.
func (q *Queue) source(ctx context.Context, c candidate) (string, error) {
	if c.work.Resolved != "" || len(c.omitted) == 0 {
		return cmp.Or(c.work.Resolved, c.Head), nil
	}
	tree, err := q.restore(ctx, c.Head, c.base, c.omitted)
	if err != nil {
		return "", err
	}
	return q.repo.DraftCommit(ctx, tree, "Leave out "+abridge(c.omitted), c.Head)
}

// restore returns tree with files as they are in from.
func (q *Queue) restore(ctx context.Context, tree, from string, files []string) (string, error) {
	blobs, err := q.repo.Blobs(ctx, from, files)
	if err != nil {
		return "", err
	}
	return q.repo.EditTree(ctx, tree, blobs)
}
