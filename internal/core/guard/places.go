package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// under returns the way from dir to a file in it, which is "." for dir itself.
func under(dir, file string) (rel string, ok bool) {
	if dir == file {
		return ".", dir != ""
	}
	rel, ok = strings.CutPrefix(file, strings.TrimSuffix(dir, "/")+"/")
	return rel, ok && dir != ""
}

func holds(dir, file string) bool {
	_, ok := under(dir, file)
	return ok
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isDevice reports whether writing to path changes no file.
func isDevice(path string) bool {
	path = filepath.Clean(path)
	return filepath.Dir(path) == "/dev/fd" || slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"}, path)
}

func tempFolders() []string {
	return []string{safefile.Resolve(os.TempDir()), safefile.Resolve("/tmp"), safefile.Resolve("/var/tmp")}
}

// isScratch reports whether file lies in a temporary folder, and neither is
// nor holds anything of the project's or the user's, which may lie there too.
func (v *verdict) isScratch(file string) bool {
	inTemp := slices.ContainsFunc(tempFolders(), func(temp string) bool {
		rel, ok := under(temp, file)
		inHome := holds(v.Home, file) && !holds(v.Home, temp)
		return ok && rel != "." && !inHome && !strings.HasPrefix(rel, "tmux-")
	})
	if !inTemp || holds(file, v.Home) {
		return false
	}
	trees := layout.Layout{Root: v.Root, State: v.State}.Trees()
	for _, ours := range []string{v.Root, v.Worktree, v.State, string(trees)} {
		if holds(ours, file) || holds(file, ours) {
			return false
		}
	}
	// Other worktrees, and the repository of a linked checkout, can be anywhere.
	tree, err := checkoutAround(file)
	return err != nil || !holds(safefile.Resolve(tree.CommonDir), v.State)
}

// checkoutAround is git.Find for a path that need not exist.
func checkoutAround(path string) (git.Checkout, error) {
	for path != "/" && !isDir(path) {
		path = filepath.Dir(path)
	}
	return git.Find(path)
}

// maxPath is the length of the longest path that Linux opens.
const maxPath = 4096

// absolute returns the path that word names. Its dots stay until links have
// been followed.
func (s *shell) absolute(word string) string {
	if len(s.dir)+len(word) > maxPath {
		return unknown
	}
	if strings.HasPrefix(word, "/") || strings.HasPrefix(word, unknown) {
		return word
	}
	return s.dir + "/" + word
}

// globs returns words with each pattern replaced by the files that it matches.
// It is called only where the files matter, since most commands only read.
func (s *shell) globs(words []string) (files []string) {
	for _, word := range words {
		if !strings.ContainsAny(word, "*?[") || strings.Contains(s.absolute(word), unknown) || exists(s.absolute(word)) {
			files = append(files, word)
		} else if matches := s.glob(word); len(matches) > 0 {
			files = append(files, matches...)
		} else if i := strings.IndexAny(word, "*?"); i >= 0 {
			// An earlier part of the command may make what it matches.
			files = append(files, s.absolute(word[:i])+unknown+word[i+1:])
		} else {
			files = append(files, word)
		}
	}
	return files
}

func (s *shell) glob(pattern string) []string {
	matches := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		var next []string
		for _, dir := range matches {
			next = append(next, s.globIn(dir, part)...)
		}
		matches = next
	}
	return slices.DeleteFunc(matches, func(match string) bool { return !s.step() || !exists(s.absolute(match)) })
}

// stepsPerFolder makes a glob that searches the whole disk reach maxSteps soon.
const stepsPerFolder = 10

// globIn matches one part of a pattern, which may end in a slash.
func (s *shell) globIn(dir, part string) (matches []string) {
	if !strings.ContainsAny(part, "*?[") {
		return []string{dir + part}
	}
	s.steps += stepsPerFolder
	if !s.step() {
		return nil
	}
	pattern := strings.TrimSuffix(part, "/")
	entries, _ := os.ReadDir(s.absolute(dir)) // what cannot be read matches nothing
	for _, entry := range entries {
		name := entry.Name()
		if ok, _ := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name); ok && (name[0] != '.' || pattern[0] == '.') {
			matches = append(matches, dir+name+part[len(pattern):])
		}
	}
	return matches
}
