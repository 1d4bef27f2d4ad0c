package git

import (
	"context"
	"strconv"
	"strings"
)

// Edit is a change of one path. A rename is two.
type Edit struct {
	Path     string
	Old, New Blob
}

// Edits returns what differs between two commits.
func (r Repo) Edits(ctx context.Context, from, to string) ([]Edit, error) {
	return r.diffTree(ctx, "", from, to)
}

// EditsMatching is Edits for the text files in which a line that matches an extended
// regular expression was added or removed.
func (r Repo) EditsMatching(ctx context.Context, from, to, pattern string) ([]Edit, error) {
	return r.diffTree(ctx, "", "-G"+pattern, from, to)
}

// EditsIn returns what each of commits changes. Of a merge it returns what differs from
// all of its parents, with the first one's as Old.
func (r Repo) EditsIn(ctx context.Context, commits []string) ([]Edit, error) {
	return r.diffTree(ctx, strings.Join(commits, "\n")+"\n", "--stdin", "--no-commit-id", "--root", "-c")
}

func (r Repo) diffTree(ctx context.Context, input string, args ...string) (edits []Edit, err error) {
	args = append([]string{"diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-textconv", "--ignore-submodules=none"}, args...)
	out, err := r.output(ctx, call{args: args, stdin: strings.NewReader(input)})
	for records := strings.Split(string(out), "\x00"); len(records) > 2; records = records[2:] {
		// A mode for each parent and the result, an id for each of them, and a status.
		fields := strings.Fields(strings.TrimLeft(records[0], ":"))
		sides := len(fields) / 2
		blob := func(side int) Blob {
			if fields[side] == "000000" {
				return Blob{}
			}
			return Blob{fields[side], fields[sides+side]}
		}
		edits = append(edits, Edit{records[1], blob(0), blob(sides - 1)})
	}
	return edits, err
}

// Sizes returns the size in bytes of the regular files that edits write, by their ids.
func (r Repo) Sizes(ctx context.Context, edits []Edit) (map[string]int64, error) {
	var ids strings.Builder
	for _, edit := range edits {
		if edit.New.Regular() {
			ids.WriteString(edit.New.ID + "\n")
		}
	}
	out, err := r.output(ctx, call{args: []string{"cat-file", "--batch-check=%(objectname) %(objectsize)"}, stdin: strings.NewReader(ids.String())})
	sizes := map[string]int64{}
	for line := range strings.Lines(string(out)) {
		id, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		sizes[id], _ = strconv.ParseInt(size, 10, 64) // it says "missing" of one that a partial clone lacks
	}
	return sizes, err
}

// ReadLink returns where a symbolic link leads, or "" for anything else.
func (r Repo) ReadLink(ctx context.Context, blob Blob) (string, error) {
	if blob.Mode != "120000" {
		return "", nil
	}
	return r.run(ctx, "cat-file", "blob", blob.ID)
}
