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

// expandBraces turns a/{b,c} into a/b and a/c, innermost braces first.
func expandBraces(pattern string) []string {
	end := strings.IndexByte(pattern, '}')
	start := strings.LastIndexByte(pattern[:max(end, 0)], '{')
	if start < 0 {
		return []string{pattern}
	}
	var all []string
	for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
		all = append(all, expandBraces(pattern[:start]+choice+pattern[end+1:])...)
	}
	return all
}
