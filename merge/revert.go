package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// Commit is a task's commit on a target.
type Commit struct{ SHA, Task, Title string }

// Reversal is a request to take landings back.
type Reversal struct {
	Target  string
	Gate    []string
	Commits []Commit // in any order
	Omit    []string // files that stay as they are
	// Amend, if set, returns the tree that each commit is to have in place of tree.
	// left are the landings that it does not take back yet.
	Amend func(ctx context.Context, tree string, left []Commit) (string, error)

	// Record, if set, is called just before the target moves to commit, and an
	// error stops that. Undo is called if it then did not move. After a crash
	// between the two, it has moved if it contains commit.
	Record, Undo func(ctx context.Context, commit string) error
}

// Revert takes landings back with one commit each, newest first, and returns
// the target's new tip. A conflict or a red gate changes nothing.
func (q *Queue) Revert(ctx context.Context, r Reversal) (string, error) {
	commits, err := q.newestFirst(ctx, r.Target, r.Commits)
	if err != nil {
		return "", err
	}
	return q.advance(ctx, change{
		what: "the revert", target: r.Target, gate: r.Gate, record: r.Record, undo: r.Undo,
		build: func(s *scratch.Tree, top string) (_ string, err error) {
			for i := 0; i < len(commits) && err == nil; i++ {
				top, err = q.revert(ctx, s, top, commits[i], commits[i+1:], r)
			}
			return top, err
		},
	})
}

func (q *Queue) newestFirst(ctx context.Context, target string, commits []Commit) (sorted []Commit, err error) {
	for _, c := range commits {
		if on, err := q.targetContains(ctx, target, c.SHA); err != nil || !on {
			return nil, cmp.Or[error](err, fault.New(fault.NotFound, "commit %.8s is not on %s", c.SHA, target).About(c.Task))
		}
	}
	sorted = slices.Clone(commits)
	slices.Reverse(sorted) // for those that were squashed into one, which come in the order of their tasks
	slices.SortStableFunc(sorted, func(a, b Commit) int {
		if a.SHA == b.SHA {
			return 0
		}
		newer, containsErr := q.repo.Contains(ctx, a.SHA, b.SHA)
		err = cmp.Or(err, containsErr)
		if newer {
			return -1
		}
		return 1
	})
	return sorted, err
}

// changeOf returns the commit that differs from its parent by c's landing alone. It is not
// c's own once a person has flattened or squashed that.
func (q *Queue) changeOf(ctx context.Context, c Commit) (string, error) {
	landings, err := q.results(ctx, `status = 'merged' AND result ->> '$.entry.commit' = ? AND result ->> '$.entry.taskId' = ?`, c.SHA, c.Task)
	if err != nil || len(landings) == 0 {
		return c.SHA, err
	}
	change, exists, err := fault.Found(q.repo.Resolve(ctx, landings[len(landings)-1].change()))
	if err == nil && !exists {
		return "", fault.New(fault.NotFound, "the landing of %s was rewritten, and git no longer has it as it was", c.Task).
			Hint("take it back by hand; its work ends in %.12s", c.SHA).About(c.Task)
	}
	return change, err
}

// revert commits the reverse of c on top.
func (q *Queue) revert(ctx context.Context, s *scratch.Tree, top string, c Commit, left []Commit, r Reversal) (string, error) {
	change, err := q.changeOf(ctx, c)
	if err != nil {
		return "", err
	}
	parent, err := q.repo.Resolve(ctx, change+"^")
	if err != nil {
		return "", err
	}
	changed, err := q.repo.Changed(ctx, parent, change)
	if err != nil {
		return "", err
	}
	tree, err := q.restore(ctx, parent, change, scope.Scope(r.Omit).Inside(changed))
	if err != nil {
		return "", err
	}
	ours, reverse, err := q.sidesOver(ctx, change, top, tree)
	if err != nil {
		return "", err
	}
	merged, err := s.Merge(ctx, ours, reverse)
	if err != nil {
		return "", err
	}
	name := cmp.Or(oneLine(c.Title), c.Task, c.SHA)
	if files := merged.Conflicts(); len(files) > 0 {
		return "", fault.New(CodeConflict, "reverting %q conflicts with later changes to %s", name, text.SomeOf(files, namesShown)).
			Hint("revert those first, or do it by hand: git revert -m 1 %.12s", c.SHA).About(files...)
	}
	if r.Amend != nil {
		if merged.Tree, err = r.Amend(ctx, merged.Tree, left); err != nil {
			return "", err
		}
	}
	if before, err := q.repo.TreeID(ctx, top); err != nil || before == merged.Tree {
		return top, err
	}
	message := fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s.\n\n%s", name, c.SHA, commitmsg.Trailer("Reverts", c.Task))
	return q.commitChange(ctx, s, top, "", merged.Tree, message)
}
