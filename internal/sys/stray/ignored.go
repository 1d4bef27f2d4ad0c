package stray

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/scope"
)

// File is an ignored file that may be work.
type File struct {
	Path string
	// Named says that its task names it, or an ignored folder that it is in.
	Named bool
	// InOutput says that it would be taken for build output, were it not named.
	InOutput bool

	entry string // the file or folder that the ignore rule matches
}

// mostFiles is how many files an ignored folder may hold and not be taken for
// something that was installed.
const mostFiles = 5000

// sift returns the files that may be work, and the repositories, in what git ignores.
func (t Tree) sift(entries []string) (files []File, repos []string) {
	entries = scope.Scope(t.Generated).Outside(entries)
	// A tool that keeps a folder to itself puts a .gitignore there that ignores all.
	var private []string
	for _, entry := range entries {
		if folder, name := path.Split(entry); name == ".gitignore" && folder != "" {
			private = append(private, folder)
		}
	}
	for _, entry := range entries {
		if slices.ContainsFunc(private, func(folder string) bool { return strings.HasPrefix(entry, folder) }) {
			continue
		}
		inside, nested := t.walk(path.Clean(entry))
		if len(inside) <= mostFiles {
			files, repos = append(files, inside...), append(repos, nested...)
		}
	}
	return files, repos
}

// walk is sift for one entry. It gives up once it has more than mostFiles.
func (t Tree) walk(entry string) (files []File, repos []string) {
	named := t.namedWithin(entry)
	inOutput := false
	for above := path.Dir(entry); above != "."; above = path.Dir(above) { // as with the rule dist/*
		if info, err := os.Lstat(filepath.Join(t.Dir, above)); err == nil && isByproduct(t.Dir, above, fs.FileInfoToDirEntry(info)) {
			inOutput = true
			if !names(t.Scope).leadsTo(above) {
				return nil, nil
			}
		}
	}
	_ = filepath.WalkDir(filepath.Join(t.Dir, entry), func(full string, d fs.DirEntry, unreadable error) error {
		rel, _ := filepath.Rel(t.Dir, full)
		if unreadable != nil {
			return nil //nolint:nilerr // what cannot be read cannot be saved
		}
		skip := scope.Scope(t.Generated).Covers(rel)
		if !skip && isByproduct(t.Dir, rel, d) {
			skip = !named.leadsTo(rel)
			inOutput = inOutput || !skip && d.IsDir()
		}
		switch {
		case skip && d.IsDir():
			return fs.SkipDir
		case skip:
		case d.IsDir() && exists(filepath.Join(full, ".git")):
			repos = append(repos, rel)
			return fs.SkipDir
		case len(files) > mostFiles:
			return fs.SkipAll
		case d.Type().IsRegular() && readable(full), d.Type()&fs.ModeSymlink != 0:
			files = append(files, File{rel, scope.Scope(named).Covers(rel), inOutput, entry})
		}
		return nil
	})
	return files, repos
}

// FilesNamedIn returns the words of a task's text that are paths of files in a folder, unless
// that is a tool's. They show that a folder such as bin or build holds more than output.
func FilesNamedIn(text string) (files []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`,;:()", r) }) {
		file := path.Clean(strings.TrimRight(word, "."))
		parts := strings.Split(file, "/")
		isTools := slices.ContainsFunc(parts, func(part string) bool { return matchesAny(toolFolders, part) })
		if len(parts) > 1 && filepath.IsLocal(file) && path.Ext(file) != "" && !isTools {
			files = append(files, file)
		}
	}
	return files
}

// names are entries of a task's scope.
type names scope.Scope

// namedWithin returns those that name an ignored entry or something in it, and not
// only a folder above it.
func (t Tree) namedWithin(entry string) names {
	return names(slices.DeleteFunc(slices.Clone(t.Scope), func(name string) bool {
		return !(names{name}).leadsTo(entry)
	}))
}

// leadsTo reports whether one of the names spells out rel, or a path through it.
func (n names) leadsTo(rel string) bool {
	return slices.ContainsFunc(n, func(name string) bool { return strings.HasPrefix(name+"/", rel+"/") })
}

func readable(path string) bool {
	_, err := start(path)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
