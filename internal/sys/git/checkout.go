package git

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// AddWorktree checks out all of a branch that exists in a new worktree at path,
// which must be absent or empty.
func (r Repo) AddWorktree(ctx context.Context, path, branch string) error {
	if err := r.addEmptyWorktree(ctx, path, "--", path, branch); err != nil {
		return err
	}
	// The rest is what git worktree add does.
	tree := Repo{path}
	// Most of a start goes on making files, which git can do side by side.
	if _, err := tree.output(ctx, call{
		args:   []string{"read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"},
		config: []string{fmt.Sprint("checkout.workers=", min(runtime.NumCPU(), 4)), "checkout.thresholdForParallelism=500"},
	}); err != nil {
		return err
	}
	head, err := tree.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	_, err = tree.run(ctx, "hook", "run", "--ignore-missing", "post-checkout", "--", strings.Repeat("0", len(head)), head, "1")
	return err
}

// addEmptyWorktree adds a worktree with no files yet, in which every file can be
// checked out: it has git-crypt's keys, and is not sparse even if this checkout is.
func (r Repo) addEmptyWorktree(ctx context.Context, path string, args ...string) error {
	if err := r.addWorktree(ctx, path, args...); err != nil {
		return err
	}
	home, err := Find(r.Dir)
	if err != nil {
		return err
	}
	tree, err := Find(path)
	if err != nil {
		return err
	}
	if tree.GitDir == home.GitDir {
		return fmt.Errorf("%s was removed as it was made", path)
	}
	if err := home.lendCryptKeys(tree); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(tree.GitDir, "info", "sparse-checkout"))
}

func (r Repo) addWorktree(ctx context.Context, path string, args ...string) error {
	// Once HEAD has a reflog git keeps it up, and it tells of commits that were left behind.
	add := call{args: append([]string{"worktree", "add", "--quiet", "--no-checkout"}, args...), config: []string{"core.logAllRefUpdates=true"}}
	err := r.callContended(ctx, add)
	if !failedWith(err, "missing but already registered") {
		return err
	}
	// Someone deleted the folder of an earlier worktree by hand. Pruning would
	// also forget the user's own worktrees on a disk that is not mounted.
	_ = os.Remove(path) // if it is there it is empty, and git would reject it
	if err := r.RemoveWorktree(ctx, path, false); err != nil {
		return err
	}
	return r.callContended(ctx, add)
}

// RemoveWorktree removes the worktree at path, or only git's record of it if
// the folder is gone. Without force git refuses one that has uncommitted work
// or submodules, and it always refuses one that is locked.
func (r Repo) RemoveWorktree(ctx context.Context, path string, force bool) error {
	args := []string{"worktree", "remove"}
	if force {
		args = append(args, "--force")
	}
	return r.runContended(ctx, append(args, "--", path)...)
}

// ForceCheckout puts branch at commit, checks it out, and discards all else
// but ignored files: edits, untracked files, an unfinished merge or rebase, and
// the lock of a git that was killed. An empty branch detaches HEAD. It is only
// for a worktree of ours in which nothing runs. Edits to files that git was told
// to overlook are discarded if those are among hidden.
func (r Repo) ForceCheckout(ctx context.Context, branch, commit string, hidden ...string) error {
	here, err := Find(r.Dir)
	if err != nil {
		return err
	}
	if err := clearState(here.GitDir, "rebase-merge", "rebase-apply", "sequencer"); err != nil {
		return err
	}
	for _, flag := range []string{"--no-skip-worktree", "--no-assume-unchanged"} {
		if err := r.runOnPaths(ctx, hidden, "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	args := []string{"checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit, "--"}
	if branch != "" {
		args = slices.Replace(args, 4, 5, "--no-track", "-B", branch)
	}
	if err := r.runContended(ctx, args...); err != nil {
		return err
	}
	_, err = r.run(ctx, "clean", "-ffdq")
	return err
}

// runContended runs a command that another git may stand in the way of, by
// holding a lock or by being half way through adding or removing a worktree.
// Git waits for neither.
func (r Repo) runContended(ctx context.Context, args ...string) error {
	return r.callContended(ctx, call{args: args})
}

func (r Repo) callContended(ctx context.Context, c call) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		_, err := r.output(ctx, c)
		busy := failedWith(err, ".lock': File exists", "could not lock config file", "/commondir", "could not create directory of", "Invalid path")
		if !busy || pause > 2*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause + rand.N(pause)):
		}
	}
}

// failedWith reports whether git failed with one of the phrases, for the cases
// that its exit status does not tell apart.
func failedWith(err error, phrases ...string) bool {
	failure, ok := errors.AsType[*proc.Error](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(failure.Stderr, phrase) })
}
