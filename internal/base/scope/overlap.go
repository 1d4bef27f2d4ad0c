package scope

import (
	"path"
	"slices"
	"strings"
)

// Overlap returns the entries of s that may cover a file which other covers.
// It looks at no tree, since the file may not exist yet, and when in doubt it
// says that they overlap.
func (s Scope) Overlap(other Scope) []string {
	var shared []string
	for _, a := range s {
		if slices.ContainsFunc(other, func(b string) bool { return entriesMeet(a, b) }) {
			shared = append(shared, a)
		}
	}
	return shared
}

func entriesMeet(a, b string) bool {
	for _, x := range expandBraces(a) {
		for _, y := range expandBraces(b) {
			if pathsMeet(strings.Split(x, "/"), strings.Split(y, "/"), false, false) {
				return true
			}
		}
	}
	return false
}

// pathsMeet reports whether some path matches both lists of segments. A list
// that has run out covers the rest, unless its last segment looked like a
// file: otherwise **/*.md would overlap main.go, by way of main.go/x.md.
func pathsMeet(a, b []string, aIsFile, bIsFile bool) bool {
	switch {
	case len(a) == 0:
		return !aIsFile || !slices.ContainsFunc(b, func(s string) bool { return s != Everything })
	case len(b) == 0:
		return pathsMeet(b, a, bIsFile, aIsFile)
	case a[0] == Everything:
		return pathsMeet(a[1:], b, false, bIsFile) || pathsMeet(a, b[1:], false, looksLikeFile(b[0]))
	case b[0] == Everything:
		return pathsMeet(b, a, bIsFile, aIsFile)
	}
	// Where one list goes on, it shows that this segment is a folder.
	return segmentsMeet(a[0], b[0]) && pathsMeet(a[1:], b[1:], false, false)
}

func looksLikeFile(segment string) bool {
	ext := path.Ext(segment)
	return ext != "" && ext != segment
}

const wildcards = `*?[]\`

// segmentsMeet reports whether some name may match both patterns. Two patterns
// with wildcards are compared by their fixed beginnings and ends.
func segmentsMeet(a, b string) bool {
	startA, startB := strings.IndexAny(a, wildcards), strings.IndexAny(b, wildcards)
	if startA < 0 || startB < 0 {
		return matches(a, b) || matches(b, a)
	}
	headA, headB := a[:startA], b[:startB]
	tailA, tailB := a[strings.LastIndexAny(a, wildcards)+1:], b[strings.LastIndexAny(b, wildcards)+1:]
	return (strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) &&
		(strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}

// expandBraces turns a/{b,c} into a/b and a/c.
func expandBraces(pattern string) []string {
	before, choices, after := cutBraces(pattern)
	if choices == nil {
		return []string{pattern}
	}
	var all []string
	for _, choice := range choices {
		all = append(all, expandBraces(before+choice+after)...)
	}
	return all
}

// alternatives returns how many patterns expandBraces would, or enough of them to
// be too many.
func alternatives(pattern string) int {
	for n := 1; ; {
		before, choices, after := cutBraces(pattern)
		if choices == nil || n > maxAlternatives {
			return n
		}
		n, pattern = n*len(choices), before+after
	}
}

// cutBraces cuts a pattern around its first innermost braces, if it has any.
func cutBraces(pattern string) (before string, choices []string, after string) {
	for start, i := -1, 0; i < len(pattern); i++ {
		if pattern[i] == '{' {
			start = i
		} else if pattern[i] == '}' && start >= 0 {
			return pattern[:start], strings.Split(pattern[start+1:i], ","), pattern[i+1:]
		}
	}
	return pattern, nil, ""
}
