package git

import (
	"context"
	"strconv"
	"strings"
)

// Lines is how much a change does to one file. Both counts are 0 for a binary one.
type Lines struct {
	Path           string
	Added, Removed int
}

// Range is what lies between two commits, given by their full ids. Without From, it is
// what To adds to its first parent.
type Range struct{ From, To string }

// LinesIn counts the lines that each range changes, in one process, and returns them by
// the range's To. A To that the repository no longer has is left out.
func (r Repo) LinesIn(ctx context.Context, ranges []Range) (map[string][]Lines, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	var input strings.Builder
	for _, each := range ranges {
		input.WriteString(strings.TrimSpace(each.To+" "+each.From) + "\n")
	}
	out, err := r.output(ctx, call{stdin: strings.NewReader(input.String()), args: []string{
		"diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-renames", "--no-textconv", "--diff-merges=first-parent",
	}})
	counts, commit := map[string][]Lines{}, ""
	for record := range strings.SplitSeq(string(out), "\x00") {
		fields := strings.SplitN(record, "\t", 3)
		if len(fields) < 3 {
			commit = strings.TrimSpace(record)
			delete(counts, commit) // it may have been asked for twice
			continue
		}
		added, _ := strconv.Atoi(fields[0]) // "-" for a binary file
		removed, _ := strconv.Atoi(fields[1])
		counts[commit] = append(counts[commit], Lines{fields[2], added, removed})
	}
	return counts, err
}
