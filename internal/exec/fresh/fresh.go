// Package fresh keeps a worktree that is used again and again like a new clone that
// has just been set up.
package fresh

import (
	"bytes"
	"context"
	"encoding/gob"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Tree looks after the files of a worktree that git does not track. Those in a
// submodule count among them.
type Tree struct {
	git.Bench
	Caches scope.Scope // what is left alone, whoever wrote it
}

// stamp tells whether a file has changed. A folder's has only a mode.
type stamp struct {
	Mode           fs.FileMode
	Size, Modified int64
}

func stampOf(info fs.FileInfo) stamp {
	if info.IsDir() {
		return stamp{Mode: info.Mode()}
	}
	return stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
}

// inventoryFile, in the worktree's git folder, has a stamp for all that set-up made.
const inventoryFile = "overstory-inventory"

// Record takes all that the tree now holds for what set-up made.
func (t Tree) Record(ctx context.Context) error {
	gitDir, err := t.GitDir()
	if err != nil {
		return err
	}
	roots, err := t.roots(ctx)
	if err != nil {
		return err
	}
	made := map[string]stamp{}
	for _, root := range roots {
		if err := t.note(root, made); err != nil {
			return err
		}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(made); err != nil {
		return err
	}
	return safefile.Write(filepath.Join(gitDir, inventoryFile), data.Bytes(), 0o644)
}

func (t Tree) note(rel string, made map[string]stamp) error {
	if t.isCache(rel) || isBytecodeOfDependency(rel) {
		return nil
	}
	info, err := os.Lstat(t.path(rel))
	if err != nil {
		return err
	}
	made[rel] = stampOf(info)
	if !info.IsDir() {
		return nil
	}
	return t.eachIn(rel, func(child string) error { return t.note(child, made) })
}

// Restore removes what has been added since Record. It reports whether all that
// set-up made is still as it was.
func (t Tree) Restore(ctx context.Context) (intact bool, err error) {
	gitDir, err := t.GitDir()
	if err != nil {
		return false, err
	}
	var made map[string]stamp
	data, _ := os.ReadFile(filepath.Join(gitDir, inventoryFile)) // without it, nothing is intact
	known := gob.NewDecoder(bytes.NewReader(data)).Decode(&made) == nil
	unchanged, err := t.sweep(ctx, made)
	return known && unchanged == len(made), err
}

// Empty removes all but the caches, what set-up made included.
func (t Tree) Empty(ctx context.Context) error {
	_, err := t.sweep(ctx, nil)
	return err
}

// sweep removes what is neither among made nor a cache, and returns how many of made
// are unchanged.
func (t Tree) sweep(ctx context.Context, made map[string]stamp) (unchanged int, err error) {
	roots, err := t.roots(ctx)
	if err != nil {
		return 0, err
	}
	s := sweeper{Tree: t, made: made}
	for _, root := range roots {
		if err := s.visit(root); err != nil {
			return 0, err
		}
	}
	return s.unchanged, nil
}

type sweeper struct {
	Tree
	made      map[string]stamp
	unchanged int
}

func (s *sweeper) visit(rel string) error {
	was, made := s.made[rel]
	if !made && s.isKept(rel) {
		return nil
	}
	info, err := os.Lstat(s.path(rel))
	if err != nil {
		return err
	}
	switch {
	case made && stampOf(info) == was:
		s.unchanged++
		if info.IsDir() {
			return s.eachIn(rel, s.visit)
		}
		return nil
	case made:
		return nil // the tree must be emptied and set up again
	case info.IsDir():
		return s.removeFolder(rel)
	}
	return os.Remove(s.path(rel))
}

// isKept reports whether something that set-up did not make may stay.
func (s *sweeper) isKept(rel string) bool {
	_, installed := s.made[path.Dir(rel)]
	return s.isCache(rel) || installed && isBytecodeOfDependency(rel)
}

// removeFolder removes a folder, unless there is a cache in it.
func (s *sweeper) removeFolder(rel string) error {
	_ = os.Chmod(s.path(rel), 0o755) // some tools make theirs read-only; if it stays so, removing fails
	if err := s.eachIn(rel, s.visit); err != nil {
		return err
	}
	if left, err := os.ReadDir(s.path(rel)); err != nil || len(left) > 0 {
		return err
	}
	return os.Remove(s.path(rel))
}

// isBytecodeOfDependency reports whether rel is what Python has compiled of an
// installed package. That of the project's own files is not kept: Python takes it for
// current if the source has the same size, and was written in the same second.
func isBytecodeOfDependency(rel string) bool {
	return path.Base(rel) == "__pycache__" && strings.Contains(rel, "/site-packages/")
}

// roots returns the topmost paths that are neither the commit's own nor caches.
func (t Tree) roots(ctx context.Context) ([]string, error) {
	roots, err := t.Others(ctx)
	if err != nil || !safefile.Exists(t.path(".gitmodules")) {
		return t.Caches.Outside(roots), err
	}
	_, submodules, err := t.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	for _, submodule := range submodules {
		err := t.eachIn(submodule, func(child string) error {
			roots = append(roots, child)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return t.Caches.Outside(roots), nil
}

// isCache is Caches.Covers for a path whose folder is known to be no cache.
func (t Tree) isCache(rel string) bool {
	return slices.ContainsFunc(t.Caches, func(glob string) bool { return glob == rel || doublestar.MatchUnvalidated(glob, rel) })
}

func (t Tree) eachIn(folder string, do func(rel string) error) error {
	entries, err := os.ReadDir(t.path(folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = do(folder + "/" + entries[i].Name())
	}
	return err
}

func (t Tree) path(rel string) string { return t.Dir + "/" + rel }
