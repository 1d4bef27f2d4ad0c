// Package stray finds the work in a worktree that neither its branch nor git status
// shows: ignored files, edits that git was told to overlook, repositories among its
// files, and commits made away from its branch.
//
// What set-up made, dependencies and build output are not work. Where a file could be
// either, it counts as work, since to save it costs little.
package stray

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Tree is a worktree to search.
type Tree struct {
	Dir       string
	Branch    string      // the one that it was made for
	Holders   []string    // commits and refs whose history is safe, besides the branch
	Generated []string    // what was placed in it or copied into it
	Scope     scope.Scope // the files that its task names
}

// Work is what a search has found.
type Work struct {
	Ignored []File
	Hidden  []string // tracked files with edits that git was told to overlook
	Repos   []string // repositories that have work of their own, and that git does not list
	Asides  []git.Aside

	dir     string
	tracked []string
}

// Find searches a worktree. It changes nothing.
func Find(ctx context.Context, t Tree) (Work, error) {
	w, err := findFiles(ctx, t)
	if err != nil {
		return w, err
	}
	var setUp map[string]string
	if note, err := setUpFile(t.Dir); err == nil {
		data, _ := os.ReadFile(note)
		_ = json.Unmarshal(data, &setUp) // without it, more counts as work
	}
	untouched := func(rel string) bool { return setUp[rel] != "" && setUp[rel] == stamp(t.Dir, rel) }
	w.Ignored = slices.DeleteFunc(w.Ignored, func(f File) bool { return untouched(f.Path) })
	w.Hidden = slices.DeleteFunc(w.Hidden, untouched)
	w.Repos = slices.DeleteFunc(w.Repos, untouched)
	w.Asides, err = git.Repo{Dir: t.Dir}.Asides(ctx, t.Branch, append([]string{git.Branch(t.Branch)}, t.Holders...)...)
	return w, err
}

func findFiles(ctx context.Context, t Tree) (Work, error) {
	repo := git.Repo{Dir: t.Dir}
	index, err := repo.Index(ctx)
	if err != nil {
		return Work{}, err
	}
	w := Work{dir: t.Dir, tracked: index.Files}
	if w.Hidden, err = index.HiddenEdits(ctx); err != nil {
		return w, err
	}
	entries, err := repo.Ignored(ctx)
	if err != nil {
		return w, err
	}
	var ignoredRepos []string
	w.Ignored, ignoredRepos = t.sift(entries)
	for _, rel := range append(index.Repos(), ignoredRepos...) {
		inner := git.Repo{Dir: filepath.Join(t.Dir, rel)}
		has, _ := inner.HasOwnCommits(ctx) // what git cannot read is no repository
		if !has && slices.Contains(ignoredRepos, rel) {
			edits, _ := inner.Uncommitted(ctx)
			has = len(edits) > 0
		}
		if has {
			w.Repos = append(w.Repos, rel)
		}
	}
	return w, nil
}

// Extras returns the work as what to add to a snapshot.
func (w Work) Extras() git.Extras {
	extras := git.Extras{Files: slices.Clone(w.Hidden), Repos: w.Repos}
	for _, file := range w.Ignored {
		extras.Files = append(extras.Files, file.Path)
	}
	for _, aside := range w.Asides {
		extras.Commits = append(extras.Commits, aside.Commit)
	}
	return extras
}

// Any reports whether anything was found.
func (w Work) Any() bool { return len(w.Ignored)+len(w.Hidden)+len(w.Repos)+len(w.Asides) > 0 }

// NoteSetUp records what is in a worktree now as the doing of its set-up. None of
// that counts as work until it is changed.
func NoteSetUp(ctx context.Context, dir string) error {
	note, err := setUpFile(dir)
	if err != nil {
		return err
	}
	w, err := findFiles(ctx, Tree{Dir: dir})
	if err != nil {
		return err
	}
	stamps := map[string]string{}
	for _, rel := range append(w.Extras().Files, w.Repos...) {
		stamps[rel] = stamp(dir, rel)
	}
	data, _ := json.Marshal(stamps) // strings always marshal
	return safefile.Write(note, data, 0o644)
}

func setUpFile(dir string) (string, error) {
	here, err := git.Find(dir)
	return filepath.Join(here.GitDir, "overstory-set-up"), err
}

// stamp is text that changes when a file does.
func stamp(dir, rel string) string {
	info, err := os.Lstat(filepath.Join(dir, rel))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
