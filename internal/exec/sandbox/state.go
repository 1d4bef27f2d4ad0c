package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/gitview"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// State is the folder with what the sandbox keeps for one worktree.
type State string

func statesOf(project layout.Layout) string { return filepath.Join(string(project.Trees()), "sandbox") }

// StateOf returns that of the worktree at dir, which need not exist.
func StateOf(project layout.Layout, dir string) State {
	return State(filepath.Join(statesOf(project), nameFor(safefile.Resolve(dir))))
}

// nameFor returns a file name that stands for a path.
func nameFor(path string) string {
	return fmt.Sprintf("%.40s-%.4x", filepath.Base(path), sha256.Sum256([]byte(path)))
}

func (s State) path(parts ...string) string { return filepath.Join(string(s), filepath.Join(parts...)) }

// lock is held by the one command whose writes to the worktree's layers last.
func (s State) lock() string { return s.path("lock") }

// Caches returns the folder with what the worktree's commands have added to the user's caches.
func (s State) Caches() string { return s.path("caches") }

// agentView is where an agent's git folder is while it runs, or until that is collected.
func (s State) agentView() string { return s.path("view") }

// Layers is a result of set-up that shows in a worktree without being there.
type Layers struct {
	Dir     string
	Folders []string // from the top of the worktree, where each has the changes to it
}

// Tree returns the folder with what set-up made in the worktree, or "" if l is zero.
func (l Layers) Tree() string { return l.part("tree") }

// Caches returns the folder with what set-up added to the user's caches, or "" if l is zero.
func (l Layers) Caches() string { return l.part("caches") }

func (l Layers) part(name string) string {
	if l.Dir == "" {
		return ""
	}
	return filepath.Join(l.Dir, name)
}

// Layers returns those of the worktree. They are zero if it has none.
func (s State) Layers() (l Layers) {
	data, _ := os.ReadFile(s.path("layers.json"))
	_ = json.Unmarshal(data, &l) // it is written whole or not at all
	return l
}

// SetLayers gives the worktree l in place of those that it had.
func (s State) SetLayers(l Layers) error {
	if l.Dir == "" {
		return os.RemoveAll(s.path("layers.json"))
	}
	data, _ := json.Marshal(l) // strings always marshal
	return safefile.Write(s.path("layers.json"), data, 0o600)
}

// States returns all that a project has.
func States(project layout.Layout) (states []State) {
	entries, _ := os.ReadDir(statesOf(project)) // there may be none
	for _, entry := range entries {
		states = append(states, State(filepath.Join(statesOf(project), entry.Name())))
	}
	return states
}

// InUse reports whether a command runs with it, or it has commits that wait for Collect.
func (s State) InUse() bool {
	runs, _ := os.ReadDir(s.path("runs")) // there may be none
	return safefile.Exists(s.agentView()) ||
		slices.ContainsFunc(runs, func(run os.DirEntry) bool { return !run.IsDir() && safefile.Held(s.path("runs", run.Name())) })
}

// LayersInUse returns the Dir of each worktree's Layers.
func LayersInUse(project layout.Layout) (dirs []string) {
	for _, state := range States(project) {
		dirs = append(dirs, state.Layers().Dir)
	}
	return dirs
}

// Collect gives the repository the commits of an agent whose pane was killed. It does
// nothing while a command runs in the worktree.
func (s State) Collect(ctx context.Context) error {
	if !safefile.Exists(s.agentView()) {
		return nil
	}
	lock, err := safefile.TryAcquire(s.lock())
	if lock == nil {
		return err
	}
	defer lock.Release()
	return s.collect(ctx)
}

func (s State) collect(ctx context.Context) error {
	view, err := gitview.Open(s.agentView())
	if err == nil && safefile.Exists(view.Tree.GitDir) {
		_ = view.Home.Mend(ctx) // a lock that stays is named by what it hinders
		err = view.Finish(ctx)
	}
	if neverUsed := errors.Is(err, fs.ErrNotExist) && view.Tree.Top == ""; err != nil && !neverUsed {
		return fault.New(fault.Unavailable, "cannot take the commits in %s into the repository: %w", s.agentView(), err).AsTrouble().
			Hint("if that cannot be mended, move the folder away: the worktree keeps its files")
	}
	// Half a view would be taken for the agent's work.
	scrap := s.path("runs", rand.Text())
	if err := os.MkdirAll(s.path("runs"), 0o700); err != nil {
		return err
	}
	if err := os.Rename(s.agentView(), scrap); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return safefile.RemoveAll(scrap)
}

// Remove removes all of it, for a worktree that has gone.
func (s State) Remove() error { return safefile.RemoveAll(string(s)) }

// newRun makes a folder for what one command needs only while it runs, and clears away
// those of commands that were killed.
func (s State) newRun() (dir string, remove func(), err error) {
	if err := os.MkdirAll(s.path("runs"), 0o700); err != nil {
		return "", nil, err
	}
	old, _ := os.ReadDir(s.path("runs"))
	for _, entry := range old {
		if dir := s.path("runs", entry.Name()); entry.IsDir() && !safefile.Held(dir+".lock") {
			_, _ = safefile.RemoveAll(dir), os.Remove(dir+".lock") // the next one tries again
		}
	}
	dir = s.path("runs", rand.Text()[:10])
	lock, err := safefile.TryAcquire(dir + ".lock")
	if lock == nil {
		return "", nil, errors.Join(err, fs.ErrExist)
	}
	remove = func() {
		_, _ = safefile.RemoveAll(dir), os.Remove(dir+".lock")
		lock.Release()
	}
	return dir, remove, os.Mkdir(dir, 0o700)
}
