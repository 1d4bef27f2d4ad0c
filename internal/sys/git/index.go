package git

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Tracks reports whether the index has the file at path, or one under it. Git
// reads an index several times faster than go-git, its start included.
func (r Repo) Tracks(ctx context.Context, path string) (bool, error) {
	paths, err := r.list(ctx, "ls-files", "-z", "--", ":(literal)"+path)
	return len(paths) > 0, err
}

// NotIgnored returns those of paths that no ignore rule covers.
func (r Repo) NotIgnored(ctx context.Context, paths []string) ([]string, error) {
	// The ./ keeps a name that starts with a colon from being read as magic.
	out, err := r.output(ctx, call{
		args:  []string{"check-ignore", "-z", "--stdin", "--no-index"},
		stdin: strings.NewReader("./" + strings.Join(paths, "\x00./")),
	})
	if err != nil && proc.ExitCode(err) != 1 {
		return nil, err
	}
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(string(out), "\x00") {
		ignored[path] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return ignored["./"+path] }), nil
}

// Untracked returns the files that are neither tracked nor ignored. A folder
// with nothing tracked in it is listed once, with a final slash.
func (r Repo) Untracked(ctx context.Context) ([]string, error) {
	return r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
}
