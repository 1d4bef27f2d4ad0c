package git

import (
	"context"
	"strings"
)

// Others returns every path that git does not track, ignored or not. A folder with
// nothing tracked in it stands for all that it holds.
func (b Bench) Others(ctx context.Context) ([]string, error) {
	out, err := b.runCalls(ctx, plainCall("ls-files", "-z", "--others", "--directory"))
	paths := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, "/")
	}
	return paths, err
}

// Tracked returns the regular files and the submodules in the index.
func (b Bench) Tracked(ctx context.Context) (files, submodules []string, err error) {
	out, err := b.runCalls(ctx, plainCall("ls-files", "-z", "--stage"))
	for entry := range strings.SplitSeq(out, "\x00") {
		_, path, _ := strings.Cut(entry, "\t")
		switch {
		case strings.HasPrefix(entry, "100"):
			files = append(files, path)
		case strings.HasPrefix(entry, "160000"):
			submodules = append(submodules, path)
		}
	}
	return files, submodules, err
}

// Refresh has the index take note of files that were touched and not changed, so
// that the next checkout does not write them again.
func (b Bench) Refresh(ctx context.Context) error {
	_, err := b.runCalls(ctx, plainCall("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"))
	return err
}
