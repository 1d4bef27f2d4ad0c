package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/resolve"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// fix is tier 2's answer to every conflict of a merge.
type fix struct {
	tree      string              // the merge, conflicts and all
	blobs     map[string]git.Blob // what goes in place of each conflicted file
	generated []string            // the files that commands write anew, starting from the target's
	commands  []string
}

// planFix returns tier 2's fix, or nil if it declines.
func (q *Queue) planFix(ctx context.Context, e Entry, merged git.Merged) (*fix, error) {
	if !q.opts.AutoResolve || len(e.Gate) == 0 || merged.Structural {
		return nil, nil
	}
	f := &fix{tree: merged.Tree, blobs: map[string]git.Blob{}}
	for _, clash := range merged.Clashes {
		if command := q.regenerator(clash.Path); command != "" && clash.Ours.Regular() {
			f.blobs[clash.Path], f.generated = clash.Ours, append(f.generated, clash.Path)
			if !slices.Contains(f.commands, command) {
				f.commands = append(f.commands, command)
			}
			continue
		}
		blob, err := q.keepBoth(ctx, clash)
		if err != nil || blob.ID == "" {
			return nil, err
		}
		f.blobs[clash.Path] = blob
	}
	return f, nil
}

// regenerator returns the command that writes file, or "".
func (q *Queue) regenerator(file string) string {
	for _, glob := range slices.Sorted(maps.Keys(q.opts.Regenerate)) {
		if (scope.Scope{glob}).Covers(file) {
			return q.opts.Regenerate[glob]
		}
	}
	return ""
}

// keepBoth returns a file with the changes of both sides, or the zero Blob.
func (q *Queue) keepBoth(ctx context.Context, clash git.Clash) (blob git.Blob, err error) {
	file, err := q.versions(ctx, clash)
	if err != nil {
		return blob, err
	}
	content, ok := file.Merge()
	if !ok || clash.Base.Mode == "" && clash.Ours.Mode != clash.Theirs.Mode {
		return blob, nil
	}
	blob.Mode = clash.Ours.Mode
	if blob.Mode == clash.Base.Mode {
		blob.Mode = clash.Theirs.Mode
	}
	blob.ID, err = q.repo.WriteBlob(ctx, content)
	return blob, err
}

func (q *Queue) versions(ctx context.Context, clash git.Clash) (resolve.File, error) {
	base, baseErr := q.repo.ReadBlob(ctx, clash.Base)
	ours, oursErr := q.repo.ReadBlob(ctx, clash.Ours)
	theirs, theirsErr := q.repo.ReadBlob(ctx, clash.Theirs)
	return resolve.File{Path: clash.Path, Base: base, Ours: ours, Theirs: theirs}, cmp.Or(baseErr, oursErr, theirsErr)
}

// applyFix returns the fixed tree, if the regenerate commands pass. Of all that
// they write, only the conflicted files are taken.
func (b *batch) applyFix(ctx context.Context, f *fix, onto string) (string, GateResult, error) {
	s := b.tree
	tree, err := s.EditTree(ctx, f.tree, f.blobs)
	if err != nil || len(f.commands) == 0 {
		return tree, GateResult{Passed: true}, err
	}
	if err := s.CheckoutWithFirstSetUp(ctx, onto); err != nil {
		return "", GateResult{}, err
	}
	s.Touch()
	if err := s.Load(ctx, tree); err != nil {
		return "", GateResult{}, err
	}
	run, err := s.Shell(ctx, onto, f.commands)
	verdict := resultOf(run)
	if err != nil || !verdict.Passed {
		return "", verdict, err
	}
	written, err := s.Capture(ctx)
	if err != nil {
		return "", verdict, err
	}
	fixed, err := b.restore(ctx, tree, written, f.generated)
	return fixed, verdict, err
}
