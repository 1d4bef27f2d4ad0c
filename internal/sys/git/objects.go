package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// This file reads and writes objects, and touches no ref, index or file of a checkout.

// Blob is a tree's entry for one path. The zero Blob is no entry.
type Blob struct{ Mode, ID string }

// Regular reports whether b is a file, and not a link or a submodule.
func (b Blob) Regular() bool { return strings.HasPrefix(b.Mode, "100") }

// TreeID returns the id of a commit's tree.
func (r Repo) TreeID(ctx context.Context, commit string) (string, error) {
	if tree, ok := inProcess(r, func(repo *gogit.Repository) (*object.Tree, error) { return treeOf(repo, commit) }); ok {
		return tree.Hash.String(), nil
	}
	return r.run(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Files returns all that a tree or commit holds, by path.
func (r Repo) Files(ctx context.Context, tree string) (map[string]Blob, error) {
	records, err := r.list(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	blobs := make(map[string]Blob, len(records))
	for _, record := range records {
		info, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info)
		blobs[path] = Blob{fields[0], fields[2]}
	}
	return blobs, err
}

// Blobs returns what a tree or commit holds at each of paths, the zero Blob
// where it holds no file.
func (r Repo) Blobs(ctx context.Context, tree string, paths []string) (map[string]Blob, error) {
	all, err := r.Files(ctx, tree)
	blobs := make(map[string]Blob, len(paths))
	for _, path := range paths {
		blobs[path] = all[path]
	}
	return blobs, err
}

// ReadBlob returns a file's content, which is nil for anything but a regular file.
func (r Repo) ReadBlob(ctx context.Context, blob Blob) ([]byte, error) {
	if !blob.Regular() {
		return nil, nil
	}
	data, err := r.output(ctx, call{args: []string{"cat-file", "blob", blob.ID}})
	return append([]byte{}, data...), err
}

// WriteBlob stores content as it is, and returns its id.
func (r Repo) WriteBlob(ctx context.Context, content []byte) (string, error) {
	out, err := r.output(ctx, call{args: []string{"hash-object", "-w", "--stdin"}, stdin: bytes.NewReader(content)})
	return strings.TrimSpace(string(out)), err
}

// EditTree returns a tree with some paths replaced. The zero Blob removes one.
func (r Repo) EditTree(ctx context.Context, tree string, edits map[string]Blob) (string, error) {
	dir, err := os.MkdirTemp("", "overstory-index-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	var lines bytes.Buffer
	for path, blob := range edits {
		if blob == (Blob{}) {
			blob = Blob{"0", strings.Repeat("0", len(tree))}
		}
		fmt.Fprintf(&lines, "%s %s\t%s\x00", blob.Mode, blob.ID, path)
	}
	var out []byte
	for _, c := range []call{
		{args: []string{"read-tree", "--no-recurse-submodules", tree}},
		{args: []string{"update-index", "-z", "--index-info"}, stdin: &lines},
		{args: []string{"write-tree"}},
	} {
		c.env = []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
		if out, err = r.output(ctx, c); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(string(out)), nil
}

// DraftCommit makes a commit for our own use: unsigned, unseen by hooks, and
// on no branch.
func (r Repo) DraftCommit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	return (&snapshot{Repo: r}).commit(ctx, tree, message, parents...)
}
