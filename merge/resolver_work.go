package merge

import (
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// resolverWork is what a resolver changed.
type resolverWork struct {
	touched []string // the files that it changed
	tree    string   // what it started from, with those changes
}

// collectWork takes the changes made to the files since they were captured as
// before, and applies them to onto. Changes to omitted files, and to what the
// set-up left, are not taken.
func (q *Queue) collectWork(ctx context.Context, s *scratch.Tree, e Entry, before, onto string) (h resolverWork, err error) {
	after, err := s.Capture(ctx)
	if err != nil {
		return h, err
	}
	changed, err := s.Changed(ctx, before, after)
	if err != nil {
		return h, err
	}
	tracked, err := s.Blobs(ctx, onto, changed)
	if err != nil {
		return h, err
	}
	h.touched = slices.DeleteFunc(scope.Scope(e.Omit).Outside(changed), func(file string) bool {
		return s.LeftBySetUp(file) && tracked[file].ID == "" && !slices.Contains(e.Files, file)
	})
	h.tree, err = q.restore(ctx, onto, after, h.touched)
	return h, err
}

// saveResolution commits a resolver's work, under a ref of its own.
func (q *Queue) saveResolution(ctx context.Context, e Entry, tree string, parents ...string) (commit, ref string, err error) {
	if commit, err = q.repo.DraftCommit(ctx, tree, "Resolve the conflict of "+e.Branch, parents...); err != nil {
		return "", "", err
	}
	ref, err = q.repo.Keep(ctx, fmt.Sprint("refs/overstory/resolutions/", e.ID), commit)
	return commit, ref, err
}

// saveInterruptedWork keeps what an interrupted resolver had written, and says where. A
// worktree that is past saving must not hold up the entry, whose own work is
// safe on its branch.
func (q *Queue) saveInterruptedWork(ctx context.Context, s *scratch.Tree, e Entry) string {
	var ref string
	h, err := q.collectWork(ctx, s, e, e.Head, e.Head)
	if err == nil {
		_, ref, err = q.saveResolution(ctx, e, h.tree, e.Head)
	}
	if err != nil {
		return "an interrupted resolution could not be kept: " + oneLine(err.Error())
	}
	return "an interrupted resolution is kept at " + ref
}
