// Package scope describes the files that a task owns, and whether two tasks
// could touch the same one.
package scope

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Scope is a list of files, folders and globs, relative to the repository's
// root. Whatever an entry names, it covers all that lies under it too. An
// entry also stands for itself, so that app/[id]/page.tsx needs no escaping.
// The empty Scope covers nothing.
type Scope []string

// Everything is the entry that covers the whole tree.
const Everything = "**"

// IgnoreFiles is the entry for git's ignore rules. They are every agent's to change, since
// each may make something that git should ignore.
const IgnoreFiles = "**/.gitignore"

// The time to match or to compare an entry is exponential in these.
const (
	maxAlternatives = 256
	maxDeepGlobs    = 4
)

// An entry is copied once for each pair of braces in it.
const (
	maxLength = 4096
	maxBraces = 32
)

// Parse cleans entries as people write them, each possibly a list separated by
// commas, and refuses one that leaves the repository.
func Parse(lists ...string) (Scope, error) {
	var scope Scope
	seen := map[string]bool{}
	for _, list := range lists {
		for _, entry := range splitList(list) {
			entry = strings.TrimSpace(entry)
			if entry == "" {
				continue
			}
			clean := path.Clean(entry)
			if path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
				return nil, fault.New(fault.Invalid, "%q is outside the repository", entry).
					Hint("name files from the repository's root").About(entry)
			}
			if len(clean) > maxLength || strings.Count(clean, "{") > maxBraces {
				return nil, fault.New(fault.Limit, "%.80q is longer than %d bytes, or has more than %d pairs of braces",
					entry, maxLength, maxBraces).Hint("name the folder instead")
			}
			if alternatives(clean) > maxAlternatives || strings.Count(clean, Everything) > maxDeepGlobs {
				return nil, fault.New(fault.Limit, "%.80q has more than %d alternatives in braces, or more than %d of %s",
					entry, maxAlternatives, maxDeepGlobs, Everything).Hint("name the folder instead").About(entry)
			}
			if clean == "." {
				clean = Everything
			}
			if !seen[clean] {
				scope, seen[clean] = append(scope, clean), true
			}
		}
	}
	return scope, nil
}

// splitList splits at the commas that are not inside braces.
func splitList(list string) []string {
	var entries []string
	depth, start := 0, 0
	for i, r := range list {
		switch {
		case r == '{':
			depth++
		case r == '}' && depth > 0:
			depth--
		case r == ',' && depth == 0:
			entries = append(entries, list[start:i])
			start = i + 1
		}
	}
	return append(entries, list[start:])
}

// Covers reports whether file lies in the scope.
func (s Scope) Covers(file string) bool {
	return slices.ContainsFunc(s, func(entry string) bool {
		for name := file; name != "." && name != "/"; name = path.Dir(name) {
			if matches(entry, name) {
				return true
			}
		}
		return false
	})
}

func matches(pattern, name string) bool {
	matched, _ := doublestar.Match(pattern, name) // a malformed pattern is only a name
	return matched || pattern == name
}

// Outside returns the files that the scope does not cover.
func (s Scope) Outside(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), s.Covers)
}

// Inside returns the files that the scope covers.
func (s Scope) Inside(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !s.Covers(file) })
}
