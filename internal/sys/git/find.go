package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Checkout says where a working tree and its git folders are.
type Checkout struct {
	Top       string // the working tree's root
	GitDir    string // its own git folder
	CommonDir string // the git folder that all worktrees share
}

// Find returns the checkout that dir lies in. It starts no process, because
// every hook call begins here.
func Find(dir string) (Checkout, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return Checkout{}, err
	}
	for top := start; ; top = filepath.Dir(top) {
		gitDir := filepath.Join(top, ".git")
		if target, ok := readPointer(gitDir, "gitdir: "); ok {
			gitDir = target
		}
		if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err == nil {
			common, ok := readPointer(filepath.Join(gitDir, "commondir"), "")
			if !ok {
				common = gitDir
			}
			return Checkout{Top: top, GitDir: gitDir, CommonDir: common}, nil
		}
		if top == filepath.Dir(top) {
			return Checkout{}, fault.New(fault.Unavailable, "%s is not in a git repository", start).
				Hint("go to one, or make one with: git init")
		}
	}
}

// readPointer reads a file that holds a path, possibly a relative one.
func readPointer(file, prefix string) (string, bool) {
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	if err != nil || !ok {
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, true
}

// CheckUsable refuses a repository that agents could not work in: git is
// missing, nothing is committed, git does not know who commits, or a branch has the
// name under which theirs go.
func (r Repo) CheckUsable(ctx context.Context) error {
	if !proc.Installed("git") {
		return fault.New(fault.Unavailable, "git is not installed").Hint("install it and try again")
	}
	if _, err := r.Resolve(ctx, "HEAD"); fault.CodeOf(err) == fault.NotFound {
		return fault.New(fault.Unavailable, "this repository has no commits").
			Hint("make one with: git add -A && git commit --allow-empty -m 'First commit'")
	} else if err != nil {
		return err
	}
	var asking sync.WaitGroup
	var unknown [2]error
	for i, ident := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		// A guessed user@host is never what anyone wants on their branch.
		asking.Go(func() { _, unknown[i] = r.run(ctx, "-c", "user.useConfigOnly=true", "var", ident) })
	}
	asking.Wait()
	if unknown[0] != nil || unknown[1] != nil {
		return fault.New(fault.Unavailable, "git has no identity to commit with").
			Hint("set one with: git config user.name NAME && git config user.email EMAIL")
	}
	return r.CheckRoomFor(ctx, "overstory/AGENT/TASK")
}
