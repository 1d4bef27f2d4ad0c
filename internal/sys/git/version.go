package git

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file answers which version of one file a checkout has. Paths are relative to
// the Repo's folder.

// Differs reports whether the file at path differs between two commits.
func (r Repo) Differs(ctx context.Context, a, b, path string) (bool, error) {
	same, err := r.runYesNo(ctx, "diff-tree", "--quiet", "-r", a, b, "--", ":(literal)"+path)
	return !same, err
}

// Modified reports whether the file at path is anything but as HEAD has it. One that
// git does not track is.
func (r Repo) Modified(ctx context.Context, path string) (bool, error) {
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--ignored", "--", ":(literal)"+path)
	return len(entries) > 0, err
}

// Stashes returns the commits of the stash, newest first.
func (r Repo) Stashes(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--")
	return strings.Fields(out), err
}

// BlobAt returns what a tree or a commit holds at path. Unlike Blobs, it does not go
// through all the rest.
func (r Repo) BlobAt(ctx context.Context, tree, path string) (Blob, error) {
	records, err := r.list(ctx, "ls-tree", "-z", tree, "--", ":(literal)"+path)
	if len(records) == 0 {
		return Blob{}, err
	}
	fields := strings.Fields(records[0])
	return Blob{fields[0], fields[2]}, err
}

// FileAt returns the content of the file at path in a commit, as a checkout would
// get it. It is nil if the commit has no such file.
func (r Repo) FileAt(ctx context.Context, commit, path string) ([]byte, error) {
	name := commit + ":./" + path
	if _, err := r.run(ctx, "rev-parse", "--verify", "--quiet", name); proc.ExitCode(err) == 1 {
		return nil, nil
	}
	return r.output(ctx, call{args: []string{"cat-file", "--filters", name}})
}
