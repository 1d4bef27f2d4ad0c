package git

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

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
