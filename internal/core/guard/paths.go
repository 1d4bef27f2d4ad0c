package guard

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// effect is what a command does to a path.
type effect int

const (
	edit       effect = iota // writes the file that it leads to
	remove                   // removes or replaces the name, and all under it
	sweep                    // edits the file, or files of its own choosing in the folder
	makeFolder               // makes a folder, which git does not see
	revert                   // puts back what a commit has, which mends a stray edit
)

// write checks a change to the paths that words of a command name.
func (s *shell) write(how effect, words ...string) {
	for _, word := range s.globs(words) {
		if word != "" {
			s.checkPath(s.absolute(word), how)
		}
	}
}

// checkPath checks a change to an absolute path, part of which may be unknown.
func (s *shell) checkPath(path string, how effect) {
	if !s.step() || isDevice(path) && how != remove {
		return
	}
	known, rest, partial := strings.Cut(path, unknown)
	if known == "" || strings.Contains(rest+"/", "/../") {
		s.deny("spell the path out", "the guard cannot tell where %s is", path)
		return
	}
	file := s.resolve(known, how)
	if partial {
		// Whatever the rest is, it lies in the last folder that is known.
		dir, _ := filepath.Split(known)
		file, how = s.resolve(dir, sweep), sweep
		if slices.Contains(tempFolders(), file) {
			return
		}
	}
	s.checkPathRules(file)
	if rel, ok := under(s.Worktree, file); ok && !s.isSpec(file) {
		s.checkInWorktree(rel, how, partial || isDir(file))
	} else {
		s.checkOutsideWorktree(file, how)
	}
}

// resolve follows the links in path, those that the command itself has made
// too. Removing a link does not touch what it leads to.
func (s *shell) resolve(path string, how effect) string {
	if dir, name := filepath.Split(path); how == remove && name != "" && name != ".." {
		return filepath.Join(s.resolve(dir, edit), name)
	}
	file := safefile.Resolve(path)
	for _, link := range slices.Sorted(maps.Keys(s.links)) {
		if rel, ok := under(link, file); ok {
			file = safefile.Resolve(s.links[link] + "/" + rel)
		}
	}
	return file
}

func (s *shell) isSpec(file string) bool {
	return holds(filepath.Join(s.Root, layout.Folder, "specs"), file) || holds(filepath.Join(s.Worktree, layout.Folder, "specs"), file)
}

func (s *shell) checkOutsideWorktree(file string, how effect) {
	switch {
	case s.isSpec(file) && s.Writes == WritesSpecs:
		if how == remove && filepath.Base(filepath.Dir(file)) == layout.Folder {
			s.deny("remove single specs", "the folder of specs is every agent's")
		}
	case s.isSpec(file):
		s.deny(askInstead, "a %s does not write specs", s.Role)
	case s.isScratch(file):
	case how == makeFolder && isDir(file):
	case holds(s.State, file) || holds(filepath.Join(s.Root, layout.Folder), file) && !holds(filepath.Join(s.Root, layout.Folder, "worktrees"), file):
		s.denyState(file)
	default:
		s.deny(s.whereToWrite(), "%s is outside your worktree", file)
	}
}

func (s *shell) denyState(file string) {
	s.deny("use the overstory command for it, which overstory --help lists", "%s is overstory's own state", file)
}

const scratch = "scratch files go in " + layout.Scratch + "/"

func (s *shell) whereToWrite() string {
	switch s.Writes {
	case WritesFiles:
		return "work in " + s.Worktree + "; " + scratch
	case WritesSpecs:
		return "write a spec with: overstory spec write ID --body TEXT, and give the change to a builder with: overstory sling ID --name NAME; " + scratch
	}
	return "report what should change with: overstory mail send --to " + ownParent + " --type result --subject SUBJECT --body BODY; " + scratch
}

// hookSettings are where the agent CLIs look, in a worktree, for what could
// turn our hooks off or run code in their place.
const hookSettings = ".claude/settings*.json,.codex,.pi,.senpi,.opencode,opencode.json,opencode.jsonc,.gemini/settings.json"

func (s *shell) checkInWorktree(rel string, how effect, folder bool) {
	// The disks of macOS take .GIT for .git.
	lower := strings.ToLower(rel)
	switch {
	case how == makeFolder && folder:
	case strings.HasPrefix(rel, layout.Scratch+"/") && rel != layout.Scratch+"/.gitignore", rel == layout.Scratch && how != remove:
	case scope.Scope{layout.Folder}.Covers(lower):
		s.denyState(rel)
	case s.Writes != WritesFiles:
		s.deny(s.whereToWrite(), "a %s does not change the repository, and this writes to %s", s.Role, filepath.Join(s.Worktree, rel))
	case scope.Scope{"**/.git"}.Covers(lower):
		s.deny("use git commands", "%s is git's own", rel)
	case how == makeFolder:
	case scope.Scope(strings.Split(hookSettings, ",")).Covers(lower) || lower == ".claude" || lower == ".gemini":
		s.deny("leave it as it is, and if the task needs the change, "+askInstead, "%s could turn overstory's hooks off", rel)
	case how == revert:
	case how == remove && rel == ".":
		s.deny("overstory removes it when your work has landed", "that is your whole worktree")
	case how == remove && folder:
		s.checkTree(rel)
	default:
		s.checkOwner(rel, how, folder)
	}
}

// checkTree checks the removal of a folder by the files that are in it.
func (s *shell) checkTree(rel string) {
	_ = fs.WalkDir(os.DirFS(s.Worktree), rel, func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !s.step():
			return fs.SkipAll
		case entry.IsDir() && s.isIgnored(rel, true):
			return fs.SkipDir
		case !entry.IsDir():
			s.checkPathRules(filepath.Join(s.Worktree, rel))
			s.checkOwner(rel, remove, false)
		}
		return nil
	})
}

// checkOwner checks that a path in the worktree is the agent's to change. A
// folder need only be one where it has a file to change.
func (s *shell) checkOwner(rel string, how effect, folder bool) {
	if rel == "." || s.Files.Covers(rel) || s.Shared.Covers(rel) || folder && len(s.Files.Overlap(scope.Scope{rel})) > 0 {
		return
	}
	for _, owner := range slices.Sorted(maps.Keys(s.Owners)) {
		inside := slices.ContainsFunc(s.Owners[owner], func(entry string) bool { return strings.HasPrefix(entry, rel+"/") })
		if (s.Owners[owner].Covers(rel) || how == remove && inside) && !s.isIgnored(rel, folder || how == remove) {
			s.deny(requestInstead(rel)+", and you get it when that work has landed", "%s belongs to %s", rel, owner)
		}
	}
	if s.deleting && !exists(filepath.Join(s.Worktree, rel)) {
		return // as in rm -rf build, before a build
	}
	switch {
	case len(s.Files) == 0 || s.isIgnored(rel, folder || how == remove):
	case s.HideLog != nil && slices.Contains(logExtensions, filepath.Ext(rel)) && !exists(filepath.Join(s.Worktree, rel)):
		s.logs = append(s.logs, rel)
	default:
		s.denyUnowned(rel)
	}
}

// logExtensions are those of the files in which a command's output is kept for a look.
var logExtensions = []string{".log", ".out", ".prof", ".tmp"}

func (s *shell) denyUnowned(rel string) {
	s.deny(requestInstead(rel)+"; "+scratch+", and git restore or git clean -f undoes a stray change",
		"%s is not among your files (%s)", rel, strings.Join(s.Files, ", "))
}

func requestInstead(rel string) string {
	return "if the task needs it, run: overstory scope request " + proc.Quote(rel) + " --why TEXT"
}

// isIgnored reports whether rel is build output or the like, which never lands.
func (s *shell) isIgnored(rel string, folder bool) bool {
	tree, err := git.Find(s.Worktree)
	return err == nil && tree.Top == s.Worktree && tree.Ignores(rel, folder)
}
