package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/proc"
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

// UnlockBranch removes the lock on a branch that nobody can be changing.
func (r Repo) UnlockBranch(branch string) error {
	home, err := Find(r.Dir)
	if err != nil || branch == "" {
		return err
	}
	return os.RemoveAll(filepath.Join(home.CommonDir, filepath.FromSlash(Branch(branch))+".lock"))
}

// finishFiles brings the files of a fast-forward that was killed halfway to what
// they are in commit, and leaves all others alone. Those files had no edits when
// it began, or it would not have been begun.
func (r Repo) finishFiles(ctx context.Context, began time.Time, branch, commit string) error {
	here, err := Find(r.Dir)
	if err != nil {
		return err
	}
	clearLocks(began, filepath.Join(here.GitDir, "index.lock"), filepath.Join(here.GitDir, "HEAD.lock"),
		filepath.Join(here.GitDir, "ORIG_HEAD.lock"), filepath.Join(here.CommonDir, Branch(branch)+".lock"))
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	files, err := r.Changed(ctx, head, commit)
	// The index goes back first, so that each file is known to it or to commit.
	for _, args := range [][]string{{"reset", "--quiet", head}, {"restore", "--source", commit, "--staged", "--worktree"}} {
		if err == nil && len(files) > 0 {
			_, err = r.output(ctx, call{
				args:  append(args, "--pathspec-from-file=-", "--pathspec-file-nul"),
				env:   []string{"GIT_LITERAL_PATHSPECS=1"},
				stdin: strings.NewReader(strings.Join(files, "\x00")),
			})
		}
	}
	return err
}

// clearLocks removes those of the lock files that a git which was started at
// began and then killed must have left. A lock does not say whose it is. But one
// that is older than our git is not its, and a live git does not sit on one,
// untouched, for a second.
func clearLocks(began time.Time, paths ...string) {
	for _, path := range paths {
		before, err := os.Stat(path)
		if err != nil || before.ModTime().Before(began.Add(-50*time.Millisecond)) { // file times are coarse
			continue
		}
		time.Sleep(time.Second)
		if after, err := os.Stat(path); err == nil && os.SameFile(before, after) && after.ModTime().Equal(before.ModTime()) {
			_ = os.Remove(path) // if it stays, git names it
		}
	}
}
