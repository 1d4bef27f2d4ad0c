package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file clears up after a git of ours that was killed. Git itself refuses to.

// Killed reports whether err is that of a git that a signal ended.
func Killed(err error) bool { return proc.ExitCode(err) > 128 && proc.ExitCode(err) != 129 } // 129 is wrong usage

// ScrapWorktree deletes the folder at path and git's record of it as a worktree,
// however little of either there is.
func (r Repo) ScrapWorktree(path string) error {
	home, err := Find(r.Dir)
	if err != nil {
		return err
	}
	records, _ := os.ReadDir(filepath.Join(home.CommonDir, "worktrees")) // there may be none
	err = os.RemoveAll(path)
	for _, entry := range records {
		record := filepath.Join(home.CommonDir, "worktrees", entry.Name())
		if gitFile, _ := readPointer(filepath.Join(record, "gitdir"), ""); filepath.Dir(gitFile) == path {
			err = errors.Join(err, os.RemoveAll(record))
		}
	}
	return err
}

// tableLock is the one lock of all the refs in a git folder that keeps them in a reftable.
const tableLock = "reftable/tables.list.lock"

func hasReftable(gitDir string) bool {
	_, err := os.Stat(filepath.Join(gitDir, "reftable"))
	return err == nil
}

// clearState removes the locks and the named files from the git folder of a linked
// worktree in which nothing runs.
func clearState(gitDir string, files ...string) error {
	for _, name := range append(files, "index.lock", "HEAD.lock", "ORIG_HEAD.lock", tableLock) {
		if err := os.RemoveAll(filepath.Join(gitDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// UnlockBranch removes the lock on a branch that nobody can be changing. In a reftable
// a branch has no lock of its own.
func (r Repo) UnlockBranch(branch string) error {
	home, err := Find(r.Dir)
	if err != nil || branch == "" || hasReftable(home.CommonDir) {
		return err
	}
	err = os.RemoveAll(filepath.Join(home.CommonDir, filepath.FromSlash(Branch(branch))+".lock"))
	if errors.Is(err, syscall.ENOTDIR) { // another branch is where its folder would be
		return nil
	}
	return err
}

// lifetime is the time in which a git of ours may have written.
type lifetime struct{ from, to time.Time }

func (s lifetime) covers(file fs.FileInfo) bool {
	const coarse = 50 * time.Millisecond // as file times are
	return file.ModTime().After(s.from.Add(-coarse)) && file.ModTime().Before(s.to.Add(coarse))
}

// clearLock removes a lock file if our git must have left it. A lock does not say
// whose it is. But one from before or after our git's life is not its, and a live
// git does not sit on one, untouched, for a second.
func clearLock(path string, alive lifetime) {
	before, err := os.Stat(path)
	if err != nil || !alive.covers(before) {
		return
	}
	time.Sleep(min(time.Second, time.Second-time.Since(before.ModTime())))
	if after, err := os.Stat(path); err == nil && os.SameFile(before, after) && after.ModTime().Equal(before.ModTime()) {
		_ = os.Remove(path) // if it stays, git names it
	}
}

var errIndexLocked = errors.New("the index is locked")

// undoFastForward undoes a fast-forward that stopped before it had moved the branch. It
// touches only what that can be shown to have written, since the person may have
// been at work in the meantime.
func (r Repo) undoFastForward(ctx context.Context, from, to string, alive lifetime) error {
	here, err := Find(r.Dir)
	if head, _ := r.Resolve(ctx, "HEAD"); err != nil || here.Top != r.Dir || head != from || r.Operation(ctx) != "" {
		return nil //nolint:nilerr // it arrived, or the person has moved on
	}
	index := filepath.Join(here.GitDir, "index.lock")
	if _, err := os.Stat(index); err == nil {
		return errIndexLocked
	}
	began := time.Now()
	err = r.restoreFiles(ctx, from, to, alive)
	if Killed(err) {
		clearLock(index, lifetime{began, time.Now()})
	}
	return err
}

// restoreFiles is undoFastForward in a checkout that is still at from. It may be repeated.
func (r Repo) restoreFiles(ctx context.Context, from, to string, alive lifetime) error {
	files, err := r.Changed(ctx, from, to)
	if err != nil {
		return err
	}
	staged, err := r.list(ctx, "diff-index", "--cached", "-z", "--name-only", from)
	if err != nil {
		return err
	}
	unlike, err := r.list(ctx, "diff-index", "--cached", "-z", "--name-only", to)
	if err != nil {
		return err
	}
	theirs, ours := partition(staged, unlike)
	_, files = partition(files, theirs)
	if err := r.runOnPaths(ctx, ours, "reset", "--quiet", from, "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return err
	}
	for _, file := range files {
		if r.wroteFile(ctx, to, file, alive) {
			for file != "." && os.Remove(filepath.Join(r.Dir, file)) == nil {
				file = filepath.Dir(file) // a folder goes too, if this left it empty
			}
		}
	}
	missing, err := r.list(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	missing, _ = partition(missing, files)
	return r.runOnPaths(ctx, missing, "checkout-index", "--index", "-z", "--stdin")
}

// wroteFile reports whether a file is the work of our git: written in its lifetime,
// with what commit has there or with the start of that.
func (r Repo) wroteFile(ctx context.Context, commit, file string, alive lifetime) bool {
	path := filepath.Join(r.Dir, file)
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() || !alive.covers(info) {
		return false
	}
	var content []byte
	if link, notLink := os.Readlink(path); notLink == nil {
		content = []byte(link)
	} else if content, err = os.ReadFile(path); err != nil {
		return false
	}
	whole, err := r.output(ctx, call{args: []string{"cat-file", "--filters", commit + ":" + file}})
	return err == nil && bytes.HasPrefix(whole, content)
}

// runOnPaths runs a git that reads paths from its input, unless there are none.
func (r Repo) runOnPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.output(ctx, call{args: args, env: []string{"GIT_LITERAL_PATHSPECS=1"}, stdin: strings.NewReader(strings.Join(paths, "\x00"))})
	return err
}

// partition returns those of paths that are among others, and the rest.
func partition(paths, others []string) (among, rest []string) {
	others = slices.Sorted(slices.Values(others))
	for _, path := range paths {
		if _, found := slices.BinarySearch(others, path); found {
			among = append(among, path)
		} else {
			rest = append(rest, path)
		}
	}
	return among, rest
}
