package layout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Trees is the folder with a project's worktrees and scratch trees. It lies outside
// the checkout, where neither the person's tools nor a tree's find the other's files.
//
// The project and the folder each record the other. The first record gives all of a
// project's processes one place, whatever their environments, and the second keeps a
// copy of the project out of it.
type Trees string

// Worktrees returns the folder of the agents' worktrees.
func (t Trees) Worktrees() string { return filepath.Join(string(t), "worktrees") }

// Scratch returns the folder of the merge queue's worktrees.
func (t Trees) Scratch() string { return filepath.Join(string(t), "scratch") }

func (t Trees) ownerFile() string { return filepath.Join(string(t), "overstory-project.json") }

// Owner returns where the folder's project was last seen, and whether it is still
// there. The layout is zero if the folder is no project's.
func (t Trees) Owner() (owner Layout, present bool) {
	data, err := os.ReadFile(t.ownerFile())
	if err != nil || json.Unmarshal(data, &owner) != nil {
		return Layout{}, false
	}
	return owner, owner.recordedTrees() == t
}

func (l Layout) treesFile() string { return filepath.Join(l.State, "trees") }

func (l Layout) recordedTrees() Trees {
	path, _ := os.ReadFile(l.treesFile()) // there is none at first
	return Trees(path)
}

// Trees returns the project's folder of trees or, if it has none yet, the one that
// ClaimTrees would give it in this process's environment.
func (l Layout) Trees() Trees {
	if own, _ := l.ownTrees(); own != "" {
		return own
	}
	return l.vacantTrees(os.Environ())
}

// ownTrees returns the recorded folder, unless that belongs to the project which this
// one was copied from. It reports whether the folder's own record is up to date.
func (l Layout) ownTrees() (trees Trees, current bool) {
	trees = l.recordedTrees()
	if trees == "" {
		return "", false
	}
	owner, present := trees.Owner()
	if present && !safefile.Same(owner.State, l.State) {
		return "", false
	}
	return trees, present
}

func (l Layout) vacantTrees(env proc.Env) Trees {
	first := filepath.Join(StateHome(env), fmt.Sprintf("%.40s-%.6s", filepath.Base(l.Root), l.ID()))
	dir := first
	for n := 2; safefile.Exists(dir); n++ { // an earlier project at this path has left one
		dir = fmt.Sprint(first, "-", n)
	}
	return Trees(dir)
}

// ClaimTrees returns the project's folder of trees. If it has none, one is made in
// the state folder that env names.
func (l Layout) ClaimTrees(ctx context.Context, env proc.Env) (Trees, error) {
	if trees, current := l.ownTrees(); current {
		return trees, nil
	}
	lock, err := safefile.Acquire(ctx, l.Lock("trees"))
	if err != nil {
		return "", err
	}
	defer lock.Release()
	// The recorded one may be on another machine, from which the project was copied.
	if trees, _ := l.ownTrees(); trees != "" && l.occupy(trees) == nil {
		return trees, nil
	}
	trees := l.vacantTrees(env)
	if err := l.occupy(trees); err != nil {
		return "", fault.New(fault.Unavailable, "cannot make a folder for worktrees: %w", err).
			Hint("set XDG_STATE_HOME to a folder that you may write to")
	}
	return trees, nil
}

// occupy makes the folder, and both records.
func (l Layout) occupy(trees Trees) error {
	if err := os.MkdirAll(string(trees), 0o700); err != nil {
		return err
	}
	if _, err := git.Find(string(trees)); err == nil { // as when a home folder is a repository
		if err := safefile.Write(filepath.Join(string(trees), ".gitignore"), []byte("*\n"), 0o644); err != nil {
			return err
		}
	}
	if err := safefile.Write(l.treesFile(), []byte(trees), 0o600); err != nil {
		return err
	}
	data, _ := json.Marshal(l) // strings always marshal
	return safefile.Write(trees.ownerFile(), data, 0o600)
}

// StateHome returns the folder in which the user of env has a Trees for each project.
func StateHome(env proc.Env) string {
	if dir := env.Get("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return safefile.Resolve(filepath.Join(dir, "overstory"))
	}
	home := env.Get("HOME")
	if !filepath.IsAbs(home) { // as under a service manager
		home = "/"
		if me, err := user.Current(); err == nil {
			home = me.HomeDir
		}
	}
	return safefile.Resolve(filepath.Join(home, ".local", "state", "overstory"))
}

// AbandonedTrees returns the folders in a StateHome whose project is no longer where
// it was last seen.
func AbandonedTrees(stateHome string) ([]Trees, error) {
	entries, err := os.ReadDir(stateHome)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var abandoned []Trees
	for _, entry := range entries {
		trees := Trees(filepath.Join(stateHome, entry.Name()))
		if owner, present := trees.Owner(); owner.Root != "" && !present {
			abandoned = append(abandoned, trees)
		}
	}
	return abandoned, err
}
