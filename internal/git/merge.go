package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/overstory-go/overstory/internal/proc"
)

// Blob is a tree's entry for one path. The zero Blob is no entry.
type Blob struct{ Mode, ID string }

// Regular reports whether b is a file, and not a link or a submodule.
func (b Blob) Regular() bool { return strings.HasPrefix(b.Mode, "100") }

// Clash is a path that git could not merge, with its three versions.
type Clash struct {
	Path               string
	Base, Ours, Theirs Blob
}

// Merged is the outcome of merging two commits.
type Merged struct {
	Tree    string // holds conflict markers where there are Clashes
	Clashes []Clash
	// Structural means that some conflict is not about lines of text: it
	// concerns a deletion, a rename, a folder or a binary file.
	Structural bool
}

// Conflicts returns the paths of the clashes.
func (m Merged) Conflicts() []string {
	var paths []string
	for _, clash := range m.Clashes {
		paths = append(paths, clash.Path)
	}
	return paths
}

// MergeTrees merges two commits without touching a ref, an index or a file.
func (r Repo) MergeTrees(ctx context.Context, ours, theirs string) (Merged, error) {
	out, err := r.output(ctx, call{args: []string{"merge-tree", "--write-tree", "-z", ours, theirs}})
	records := strings.Split(string(out), "\x00")
	merged := Merged{Tree: records[0]}
	if proc.ExitCode(err) != 1 || len(out) == 0 {
		return merged, err
	}
	end := slices.Index(records, "")
	for _, record := range records[1:end] {
		info, path, _ := strings.Cut(record, "\t")
		fields, clash := strings.Fields(info), merged.clash(path)
		stages := map[string]*Blob{"1": &clash.Base, "2": &clash.Ours, "3": &clash.Theirs}
		*stages[fields[2]] = Blob{fields[0], fields[1]}
	}
	// Each message is a count, that many paths, a kind and a sentence.
	for messages := records[end+1:]; len(messages) > 0; {
		n, err := strconv.Atoi(messages[0])
		if err != nil || len(messages) < n+3 {
			break
		}
		if kind := messages[n+1]; strings.HasPrefix(kind, "CONFLICT") && kind != "CONFLICT (contents)" {
			merged.Structural = true
			if len(merged.Clashes) == 0 { // a folder that was split has no unmerged file
				merged.clash(messages[1])
			}
		}
		messages = messages[n+3:]
	}
	if len(merged.Clashes) == 0 {
		return merged, err
	}
	return merged, nil
}

// clash returns the clash at path, adding it unless it was the last one added.
func (m *Merged) clash(path string) *Clash {
	if n := len(m.Clashes); n == 0 || m.Clashes[n-1].Path != path {
		m.Clashes = append(m.Clashes, Clash{Path: path})
	}
	return &m.Clashes[len(m.Clashes)-1]
}

// TreeID returns the id of a commit's tree.
func (r Repo) TreeID(ctx context.Context, commit string) (string, error) {
	if tree, ok := inProcess(r, func(repo *gogit.Repository) (*object.Tree, error) { return treeOf(repo, commit) }); ok {
		return tree.Hash.String(), nil
	}
	return r.run(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Blobs returns what a tree or commit holds at each of paths, the zero Blob
// where it holds no file.
func (r Repo) Blobs(ctx context.Context, tree string, paths []string) (map[string]Blob, error) {
	records, err := r.list(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	blobs := make(map[string]Blob, len(paths))
	for _, path := range paths {
		blobs[path] = Blob{}
	}
	for _, record := range records {
		info, path, _ := strings.Cut(record, "\t")
		if _, wanted := blobs[path]; wanted {
			fields := strings.Fields(info)
			blobs[path] = Blob{fields[0], fields[2]}
		}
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

// Patch returns the change between two commits as a unified diff.
func (r Repo) Patch(ctx context.Context, from, to string) (string, error) {
	return r.run(ctx, "diff-tree", "-p", "-M", from, to)
}

// Messages returns, newest first, the messages of at most limit first-parent
// commits after base and up to tip. With paths, only of those that touch one.
func (r Repo) Messages(ctx context.Context, base, tip string, limit int, paths ...string) ([]string, error) {
	args := []string{"log", "-z", "--first-parent", "--no-show-signature", "--format=%B", "-n", strconv.Itoa(limit), base + ".." + tip, "--"}
	for _, path := range paths {
		args = append(args, ":(top,literal)"+path)
	}
	return r.list(ctx, args...)
}
