package merge

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/resolve"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file finds what a gate passes and nobody means to commit.

// maxFileSize is where forges begin to warn of a file.
const maxFileSize = 50 << 20

// flaw is what is wrong with a file.
type flaw struct{ file, what string }

// checkContent refuses huge files, conflict markers, and what works only on this machine.
func (q *Queue) checkContent(ctx context.Context, c candidate, edits []git.Edit) error {
	if c.Task == "" { // its commits are all that can say what it is for
		notes, err := q.repo.Notes(ctx, c.own.commits)
		if err != nil {
			return err
		}
		for _, note := range notes {
			c.Description += "\n" + note.Message
		}
	}
	edits = withoutMoves(edits)
	for _, find := range []func(context.Context, candidate, []git.Edit) ([]flaw, error){q.hugeFiles, q.strayLinks, q.strayText} {
		flaws, err := find(ctx, c, edits)
		if err != nil {
			return err
		}
		if len(flaws) == 0 {
			continue
		}
		var files, reasons []string
		for _, f := range flaws {
			files, reasons = append(files, f.file), append(reasons, f.file+" "+f.what)
		}
		return fault.New(CodeUnfit, "%s cannot land as it is: %s", c.Branch, text.SomeOf(reasons, namesShown)).
			Hint("mend that and commit. If it is meant, the task has to name it, or without a task a commit's message").About(files...)
	}
	return nil
}

// withoutMoves returns the edits that bring in a content which none of them takes away,
// and all links, since where one leads may depend on where it is.
func withoutMoves(edits []git.Edit) []git.Edit {
	had := map[string]bool{}
	for _, edit := range edits {
		had[edit.Old.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(edits), func(edit git.Edit) bool { return edit.New.Regular() && had[edit.New.ID] })
}

func (q *Queue) hugeFiles(ctx context.Context, c candidate, edits []git.Edit) (flaws []flaw, err error) {
	sizes, err := q.repo.Sizes(ctx, edits)
	for _, edit := range edits {
		if size := sizes[edit.New.ID]; size > maxFileSize && !c.names(edit.Path) {
			flaws = append(flaws, flaw{edit.Path, fmt.Sprintf("has %d MB", size>>20)})
		}
	}
	return flaws, err
}

// strayLinks finds symbolic links that lead out of the repository.
func (q *Queue) strayLinks(ctx context.Context, c candidate, edits []git.Edit) (flaws []flaw, err error) {
	for _, edit := range edits {
		to, err := q.repo.ReadLink(ctx, edit.New)
		if err != nil {
			return nil, err
		}
		moved := func(other git.Edit) bool { return other.Old == edit.New && leadsOut(other.Path, to) }
		if leadsOut(edit.Path, to) && !c.mentions(to) && !slices.ContainsFunc(edits, moved) {
			flaws = append(flaws, flaw{edit.Path, "links to " + to + ", which no other clone has"})
		}
	}
	return flaws, nil
}

func leadsOut(link, to string) bool {
	return path.IsAbs(to) || !filepath.IsLocal(path.Join(path.Dir(link), to))
}

// strayText finds conflict markers and paths of this machine.
func (q *Queue) strayText(ctx context.Context, c candidate, edits []git.Edit) (flaws []flaw, err error) {
	checkouts, home := q.localFolders()
	pattern := "^<<<<<<<( |\r?$)"
	for _, folder := range slices.Concat(checkouts, home) {
		pattern += "|" + regexp.QuoteMeta(folder)
	}
	suspects, err := q.repo.EditsMatching(ctx, c.Base, c.Head, pattern)
	if err != nil {
		return nil, err
	}
	for _, edit := range suspects {
		if !slices.Contains(edits, edit) { // it is left out, or only moved
			continue
		}
		file, err := q.versions(ctx, git.Clash{Ours: edit.Old, Theirs: edit.New})
		if err != nil {
			return nil, err
		}
		// A task names every file that it edits, so only of a new one does that mean much.
		meant := c.names(edit.Path) && (file.Ours == nil || c.mentions("conflict") || c.mentions("markers"))
		if resolve.AddsConflictMarkers(file.Ours, file.Theirs) && !meant {
			flaws = append(flaws, flaw{edit.Path, "has conflict markers"})
		}
		folders := checkouts
		if scope.Scope(q.opts.SharedFiles).Covers(edit.Path) { // a manifest may not depend on anything there
			folders = slices.Concat(checkouts, home)
		}
		added := slices.IndexFunc(folders, func(folder string) bool {
			return hasPath(file.Theirs, folder) && !hasPath(file.Ours, folder) && !hasPath([]byte(c.Title+"\n"+c.Description), folder)
		})
		if added >= 0 {
			flaws = append(flaws, flaw{edit.Path, "has the path " + folders[added] + ", which no other machine has"})
		}
	}
	return flaws, nil
}

// localFolders returns the repository's checkouts, and the person's home folder if that is
// known. A folder such as /app is left out, since the same letters may mean anything.
func (q *Queue) localFolders() (checkouts, home []string) {
	checkouts = []string{q.layout.Root}
	if found, err := git.Find(q.layout.Root); err == nil {
		checkouts = append(checkouts, slices.Sorted(maps.Keys(found.Records()))...)
	}
	isShort := func(folder string) bool { return strings.Count(folder, "/") < 2 }
	return slices.DeleteFunc(checkouts, isShort), slices.DeleteFunc([]string{proc.Env(q.opts.Env).Get("HOME")}, isShort)
}

// hasPath reports whether text has folder as a path or the start of one.
func hasPath(text []byte, folder string) bool {
	return bytes.Contains(text, []byte(folder)) && regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(folder)+`($|[^\w-])`).Match(text)
}

// historyIsFit reports whether c's own commits may become part of the target's history. What
// one of them adds and a later one takes out again would be there for good.
func (q *Queue) historyIsFit(ctx context.Context, c candidate) (bool, error) {
	if len(c.own.commits) < 2 {
		return true, nil
	}
	edits, err := q.repo.EditsIn(ctx, c.own.commits)
	if err != nil {
		return false, err
	}
	if len(q.filesOutOfScope(c.Entry, scope.Scope(c.Omit).Outside(pathsOf(edits)))) > 0 {
		return false, nil
	}
	huge, err := q.hugeFiles(ctx, c, withoutMoves(edits))
	return len(huge) == 0, err
}

func pathsOf(edits []git.Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// names reports whether an entry's task names a file, among its files or in its text.
func (e Entry) names(file string) bool { return slices.Contains(e.Scope, file) || e.mentions(file) }

// mentions reports whether the text of an entry's task has a name or a word, whole.
func (e Entry) mentions(name string) bool {
	whole := regexp.MustCompile(`(?i)(^|[^\w./-])` + regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD")) + `\.?($|[^\w./-])`)
	return whole.MatchString(e.Title + "\n" + e.Description + "\n" + e.Script)
}
