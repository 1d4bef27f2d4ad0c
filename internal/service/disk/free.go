package disk

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/deps"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Freed is what a removal did. It is valid even with an error.
type Freed struct {
	Removed int
	InUse   []string // what was kept for that reason
	Size    du.Size
}

// remove counts the removal of paths, which reports false if it has left them alone.
func (f *Freed) remove(name string, remove func() (bool, error), paths ...string) error {
	var removed bool
	size, err := du.Freed(func() (err error) {
		removed, err = remove()
		return err
	}, paths...)
	switch {
	case err != nil:
	case !removed:
		f.InUse = append(f.InUse, name)
		return nil // any change of its size is its user's
	default:
		f.Removed++
	}
	f.Size += size
	return err
}

// Approximate reports whether the disk may have freed less than the sizes say.
func (s *Service) Approximate() bool {
	return du.SharesBlocks(string(s.Layout.Trees())) || du.SharesBlocks(s.Layout.Root)
}

// FreeScratch removes what the program makes again when it needs it: the queue's worktrees,
// the sandbox's caches for worktrees that have gone, and the results of set-up that no
// worktree shows.
func (s *Service) FreeScratch(ctx context.Context, who access.Caller) (freed Freed, err error) {
	if err := who.May(access.Own, "free disk space"); err != nil {
		return freed, err
	}
	if err := s.Queue.Recover(ctx); err != nil {
		return freed, err
	}
	for _, tree := range s.Queue.Scratches() {
		if err := freed.remove(filepath.Base(tree.Dir), func() (bool, error) {
			err := s.Queue.RemoveScratch(ctx, tree.Dir)
			if fault.CodeOf(err) == merge.CodeBlocked {
				return false, nil
			}
			return true, err
		}, tree.Dir, string(sandbox.StateOf(s.Layout, tree.Dir))); err != nil {
			return freed, err
		}
	}
	if err := s.freeSandboxes(ctx, &freed); err != nil {
		return freed, err
	}
	for _, result := range deps.Results(s.Layout) {
		if err := freed.remove("shared dependencies", func() (bool, error) { return deps.Remove(s.Layout, result.Dir) }, result.Dir); err != nil {
			return freed, err
		}
	}
	freed.InUse = slices.Compact(freed.InUse)
	return freed, nil
}

// freeSandboxes removes what the sandbox keeps for worktrees that git no longer has.
func (s *Service) freeSandboxes(ctx context.Context, freed *Freed) error {
	states := sandbox.States(s.Layout) // first, since a worktree is made before its state
	trees, err := s.Repo.Worktrees(ctx)
	if err != nil {
		return err
	}
	for _, state := range states {
		if slices.ContainsFunc(trees, func(tree git.Worktree) bool { return sandbox.StateOf(s.Layout, tree.Path) == state }) {
			continue
		}
		if err := freed.remove(filepath.Base(string(state)), func() (bool, error) {
			if state.InUse() {
				return false, nil
			}
			return true, state.Remove()
		}, string(state)); err != nil {
			return err
		}
	}
	return nil
}

// FreeLogs deletes the logs of gates and the output of agents, but for those that still run.
func (s *Service) FreeLogs(who access.Caller) (freed Freed, err error) {
	if err := who.May(access.Own, "free disk space"); err != nil {
		return freed, err
	}
	ended := slices.Concat(
		slices.DeleteFunc(s.gateLogs(), safefile.Held),
		slices.DeleteFunc(s.outputs(), func(file string) bool { return s.Slinger.Alive(filepath.Base(filepath.Dir(file))) }),
	)
	for _, file := range ended {
		if err := freed.remove(file, func() (bool, error) { return true, os.RemoveAll(file) }, file); err != nil {
			return freed, err
		}
	}
	return freed, nil
}
