package merge

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// undoesTrailer, in a commit's message, says that to undo a change of a file is meant.
const undoesTrailer = "Overstory-Undoes: "

// checkUndoing refuses work that takes back what reached its target after it started,
// as when its files were committed on a newer tip than the one that they came from.
func (q *Queue) checkUndoing(ctx context.Context, c candidate, edits []git.Edit) error {
	undone, err := q.undoneFiles(ctx, c, edits)
	if err != nil {
		return err
	}
	if len(undone) == 0 {
		return nil
	}
	notes, err := q.repo.Notes(ctx, c.own.commits)
	if err != nil {
		return err
	}
	undone = slices.DeleteFunc(undone, func(file string) bool { return scope.Scope(c.Scope).Covers(file) && c.meansToUndo(file, notes) })
	if len(undone) == 0 {
		return nil
	}
	return fault.New(CodeUndoes, "%s undoes what reached %s after it started, in %s", c.Branch, c.Target, text.SomeOf(undone, namesShown)).
		Hint("put that back and commit; it is shown by: git diff %.12s HEAD -- %s. If it is meant, and the task's files include it, say so in a commit's message: %s%s",
			c.Base, proc.Quote(undone...), undoesTrailer, undone[0]).About(undone...)
}

// version is what the target had at a path, and has replaced since a task started.
type version struct {
	git.Blob
	// own is what the task had made of it when it took the replacement in, if that is known.
	own git.Blob
	// unmerged says that it took that in by a reset, which brings no change into the files.
	unmerged bool
}

// undoneFiles returns the files that edits take back to an earlier version, in whole or in part.
func (q *Queue) undoneFiles(ctx context.Context, c candidate, edits []git.Edit) (undone []string, err error) {
	if c.Start == "" || c.Start == c.Base && len(c.own.formerTips) == 0 {
		return nil, nil
	}
	earlier, err := q.earlierVersions(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := q.addVersionsBuiltOn(ctx, c, earlier); err != nil {
		return nil, err
	}
	for _, edit := range edits {
		for _, v := range earlier[edit.Path] {
			undoes, err := q.undoes(ctx, edit, v)
			if err != nil {
				return nil, err
			}
			if undoes {
				undone = append(undone, edit.Path)
				break
			}
		}
	}
	return undone, nil
}

// earlierVersions returns, by path, what the target has had since c started.
func (q *Queue) earlierVersions(ctx context.Context, c candidate) (map[string][]version, error) {
	versions := map[string][]version{}
	if _, exists, err := fault.Found(q.repo.Resolve(ctx, c.Start)); !exists {
		return versions, err
	}
	arrived, err := q.repo.Span(ctx, []string{c.Base}, []string{c.Start})
	if err != nil {
		return nil, err
	}
	edits, err := q.repo.EditsIn(ctx, arrived.Commits)
	if err != nil {
		return nil, err
	}
	for _, tip := range append([]string{c.Start}, c.own.formerTips...) {
		since, err := q.repo.Edits(ctx, tip, c.Base)
		if err != nil {
			return nil, err
		}
		edits = append(edits, since...)
	}
	for _, edit := range edits {
		if v := (version{Blob: edit.Old}); !slices.Contains(versions[edit.Path], v) {
			versions[edit.Path] = append(versions[edit.Path], v)
		}
	}
	return versions, nil
}

// addVersionsBuiltOn adds the versions that c's branch was built on before each merge,
// rebase or reset, with what it had made of them.
func (q *Queue) addVersionsBuiltOn(ctx context.Context, c candidate, versions map[string][]version) error {
	moves := c.own.moves
	for i := 0; i+1 < len(moves) && moves[i].To != c.Start; i++ {
		if moves[i].Committed() && !strings.HasPrefix(moves[i].Why, "commit (merge)") {
			continue
		}
		before := moves[i+1].To
		fork, err := q.repo.MergeBase(ctx, before, c.Base)
		if proc.ExitCode(err) == 1 {
			continue
		} else if err != nil {
			return err
		}
		arrived, err := q.repo.Changed(ctx, fork, c.Base)
		if err != nil {
			return err
		}
		own, err := q.repo.Edits(ctx, fork, before)
		if err != nil {
			return err
		}
		for _, edit := range own {
			if slices.Contains(arrived, edit.Path) {
				versions[edit.Path] = append(versions[edit.Path], version{edit.Old, edit.New, strings.HasPrefix(moves[i].Why, "reset")})
			}
		}
	}
	return nil
}

func (q *Queue) undoes(ctx context.Context, edit git.Edit, v version) (bool, error) {
	if edit.New == v.Blob || v.unmerged && edit.New == v.own {
		return true, nil
	}
	file, err := q.versions(ctx, git.Clash{Path: edit.Path, Base: v.Blob, Ours: edit.Old, Theirs: edit.New})
	if err != nil {
		return false, err
	}
	unaware, err := q.repo.ReadBlob(ctx, v.own)
	return file.Undoes(unaware), err
}

// meansToUndo reports whether an entry's task or one of its commits says that a change of
// file is to be taken back.
func (e Entry) meansToUndo(file string, commits []git.Note) bool {
	if e.mentions(file) && slices.ContainsFunc([]string{"revert", "undo", "remove", "delete"}, e.mentions) {
		return true
	}
	return slices.ContainsFunc(commits, func(commit git.Note) bool {
		return strings.Contains(commit.Message+"\n", undoesTrailer+file+"\n")
	})
}
