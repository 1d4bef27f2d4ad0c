package git

import (
	"context"
	"strings"
)

// Worktree is one of a repository's checkouts.
type Worktree struct {
	Path    string
	Head    string
	Branch  string // "" on a detached HEAD
	Missing bool   // its folder is gone
}

// Worktrees lists the repository's checkouts, the main one first.
func (r Repo) Worktrees(ctx context.Context) ([]Worktree, error) {
	lines, err := r.list(ctx, "worktree", "list", "--porcelain", "-z")
	var trees []Worktree
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		if key == "worktree" {
			trees = append(trees, Worktree{Path: value})
			continue
		}
		switch tree := &trees[len(trees)-1]; key {
		case "HEAD":
			tree.Head = value
		case "branch":
			tree.Branch = strings.TrimPrefix(value, Branch(""))
		case "prunable":
			tree.Missing = true
		}
	}
	return trees, err
}

// Uncommitted returns the paths that are staged, edited or untracked, and not
// ignored.
func (r Repo) Uncommitted(ctx context.Context) ([]string, error) {
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	return entries, err
}
