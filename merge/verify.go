package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Verify checks that an entry has something to land and changes only what it
// may. It fills in Files and Base, and Head if that is empty.
func (q *Queue) Verify(ctx context.Context, e Entry) (Entry, error) {
	c, err := q.verifyAgainstTip(ctx, e)
	return c.Entry, err
}

// candidate is an entry that has been verified against a tip.
type candidate struct {
	Entry
	tip     string
	own     ownWork
	omitted []string // the files whose changes are left out
	// unfitHistory says that one of its commits has what may not land, though its head has not.
	unfitHistory bool

	needsReview bool       // a Check has said so before the gate
	testsKnown  bool       // as in Verdict
	weakened    *Weakening // as in Change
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

// locate finds e's head, and its own work in relation to tip.
func (q *Queue) locate(ctx context.Context, e Entry, tip string) (c candidate, err error) {
	c = candidate{Entry: e, tip: tip}
	if c.Head == "" {
		if c.Head, err = q.tip(ctx, e.Branch); err != nil {
			return c, err
		}
	}
	fork, err := q.repo.MergeBase(ctx, tip, c.Head)
	if err != nil && proc.ExitCode(err) != 1 { // there is none once the target's very first commit is amended
		_, missing := q.repo.Resolve(ctx, c.Head)
		return c, cmp.Or(missing, err)
	}
	c.own, err = q.findOwnWork(ctx, c, fork)
	if err == nil && c.own.base == "" {
		err = fault.New(fault.Invalid, "%s and %s have no history in common", e.Branch, e.Target).About(e.Branch)
	}
	c.Base = c.own.base
	return c, err
}

// verifyAgainst verifies e. A refusal is a fault; any other error is git's.
func (q *Queue) verifyAgainst(ctx context.Context, e Entry, tip string) (candidate, error) {
	e.RedTarget, e.NeedsRepair = false, false // that was said of an earlier try
	c, err := q.locate(ctx, e, tip)
	if err != nil {
		return c, err
	}
	if len(c.own.commits) == 0 {
		return c, c.nothingToLand("%s has no commits that %s lacks", e.Branch, e.Target)
	}
	// A resolution on a tip that was since taken back would bring that tip back.
	if c.work.Resolved != "" {
		if valid, _ := q.repo.Contains(ctx, tip, c.work.Resolved+"^"); !valid {
			c.work.Resolved, c.Tier, c.Conflicts = "", "", nil
		}
	}
	edits, err := q.repo.Edits(ctx, c.Base, c.Head)
	if err != nil {
		return c, err
	}
	c.omitted = scope.Scope(e.Omit).Inside(pathsOf(edits))
	edits = slices.DeleteFunc(edits, func(edit git.Edit) bool { return scope.Scope(e.Omit).Covers(edit.Path) })
	c.Files = slices.Sorted(slices.Values(pathsOf(edits)))
	if len(c.Files) == 0 {
		return c, c.nothingToLand("the commits of %s change nothing that can land", e.Branch)
	}
	for _, check := range []func(context.Context, candidate, []git.Edit) error{q.checkUndoing, q.checkScope, q.checkContent, q.checkGitlinks, q.checkEncrypted} {
		if err := check(ctx, c, edits); err != nil {
			return c, err
		}
	}
	fit, err := q.historyIsFit(ctx, c)
	c.unfitHistory = !fit
	return c, err
}

func (c candidate) nothingToLand(format string, args ...any) error {
	if len(c.own.borrowed) > 0 {
		return fault.New(CodeOutOfScope, "all that %s has to land is the work of %s", c.Branch, text.SomeOf(c.own.borrowed, namesShown)).
			Hint("that lands only for a task that names it; to be rid of it: git reset --hard %s", proc.Quote(c.Target)).About(c.Branch)
	}
	return fault.New(CodeNoCommits, format, args...).Hint("commit the work first").About(c.Branch)
}

// checkScope refuses changes to files that are not c's own.
func (q *Queue) checkScope(_ context.Context, c candidate, _ []git.Edit) error {
	const putBack = "on that branch, put them back and commit: git restore --source=%.12s --staged --worktree -- %s"
	if denied := scope.Scope(c.Denied).Inside(c.Files); len(denied) > 0 {
		return fault.New(CodeOutOfScope, "%s changes files that no agent's work may: %s", c.Branch, text.SomeOf(denied, namesShown)).
			Hint(putBack, c.Base, proc.Quote(denied...)).About(denied...)
	}
	if strays := q.filesOutOfScope(c.Entry, c.Files); len(strays) > 0 {
		widen := "add them to its files"
		if c.Agent != "" && !c.Scripted {
			widen = "its agent asks for them with: overstory scope request " + proc.Quote(strays...) + " --why TEXT;"
		}
		return fault.New(CodeOutOfScope, "%s changes files that are not its own: %s", c.Branch, text.SomeOf(strays, namesShown)).
			Hint("%s or, "+putBack, widen, c.Base, proc.Quote(strays...)).About(strays...)
	}
	return nil
}

// filesOutOfScope returns the files that e may not change.
func (q *Queue) filesOutOfScope(e Entry, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		// Some file systems would put .OverStory in the project's folder too.
		if top, _, _ := strings.Cut(file, "/"); strings.EqualFold(top, layout.Folder) || scope.Scope(e.Denied).Covers(file) {
			return false
		}
		own := e.Scope == nil || scope.Scope(e.Scope).Covers(file) || e.Agent != "" && scope.Scope{scope.IgnoreFiles}.Covers(file)
		return scope.Scope(q.opts.SharedFiles).Covers(file) || own && !scope.Scope(e.Forbidden).Covers(file)
	})
}

// restore returns tree with files as they are in from.
func (q *Queue) restore(ctx context.Context, tree, from string, files []string) (string, error) {
	blobs, err := q.repo.Blobs(ctx, from, files)
	if err != nil {
		return "", err
	}
	return q.repo.EditTree(ctx, tree, blobs)
}
