package treeenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// RedirectLinks points the links that lead from the worktree at dir into another
// checkout at the worktree's own files, where it has them. It looks at and under paths,
// which are given from dir.
func RedirectLinks(project layout.Layout, dir string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	r := newRedirect(project, dir)
	for _, path := range paths {
		err := filepath.WalkDir(filepath.Join(r.to, path), func(link string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Type() != fs.ModeSymlink {
				return err
			}
			return r.relink(link)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RedirectPackages is RedirectLinks for the links that npm makes to a project's own
// packages. It refuses if they are in a node_modules that is itself another checkout's.
func RedirectPackages(project layout.Layout, dir string) error {
	var links []string
	for _, pattern := range []string{"node_modules/*", "node_modules/@*/*"} {
		packages, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		links = append(links, packages...)
	}
	return RedirectLinks(project, dir, slices.DeleteFunc(links, func(rel string) bool {
		target, _ := os.Readlink(filepath.Join(dir, rel))
		return target == ""
	}))
}

func (r redirect) relink(link string) error {
	now := safefile.Resolve(link)
	own := r.moveIfThere(now)
	if own == now || safefile.Resolve(own) == now {
		return nil
	}
	if !safefile.IsUnder(r.to, safefile.Resolve(filepath.Dir(link))) {
		return fault.New(fault.Invalid, "%s is shared with another checkout and leads to %s, so tests would run that code and not this worktree's", link, now).
			Hint("have each worktree install its own, as with: overstory config set worktrees.setup 'npm ci'")
	}
	if err := os.Remove(link); err != nil {
		return err
	}
	return os.Symlink(own, link)
}
