package scratch

import (
	"context"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Dirs returns the folders of the trees that there are. Each is named as its tree.
func (p *Pool) Dirs() (dirs []string) {
	for _, place := range []string{p.oldPlace(), p.Layout.Trees().Scratch()} {
		entries, _ := os.ReadDir(place) // there may be none
		for _, entry := range entries {
			if dir := filepath.Join(place, entry.Name()); entry.IsDir() {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// InUse reports whether someone has the named tree.
func (p *Pool) InUse(name string) bool { return safefile.Held(p.lock(name)) }

// Remove removes the tree, with what the sandbox keeps for it. Whoever takes it next makes it anew.
func (t *Tree) Remove(ctx context.Context) error {
	if err := t.Open(ctx); err != nil {
		return err
	}
	dir := safefile.Resolve(t.Dir)
	t.at, t.prepared, t.Keep = "", preparation{}, nil
	if _, damaged := t.GitDir(); damaged == nil {
		if err := t.DropBorrowedBranch(ctx); err != nil {
			return err
		}
	}
	if err := safefile.RemoveAll(dir); err != nil {
		return err
	}
	if err := t.pool.Repo.ScrapWorktree(dir); err != nil {
		return err
	}
	return sandbox.StateOf(t.pool.Layout, dir).Remove()
}
