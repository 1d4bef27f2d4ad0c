package git

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// Ignores reports whether the repository's own ignore rules cover the file or
// folder at rel, tracked or not. It starts no process, for the sake of hooks,
// and so does not know the user's global rules.
func (c Checkout) Ignores(rel string, isDir bool) bool {
	parts := strings.Split(rel, "/")
	patterns := ignorePatterns(filepath.Join(c.CommonDir, "info", "exclude"), nil)
	for i := range parts {
		patterns = append(patterns, ignorePatterns(filepath.Join(c.Top, filepath.Join(parts[:i]...), ".gitignore"), parts[:i])...)
		// Nothing can bring back what lies in an ignored folder.
		if gitignore.NewMatcher(patterns).Match(parts[:i+1], isDir || i+1 < len(parts)) {
			return true
		}
	}
	return false
}

func ignorePatterns(file string, folder []string) (patterns []gitignore.Pattern) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(file) // git, too, goes on without one that it cannot read
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, folder))
		}
	}
	return patterns
}
