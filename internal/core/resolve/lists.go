package resolve

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// mergeLists applies the edits of both sides to base. Edits may touch, which is
// where git gives up, but they may not disagree about a line.
func mergeLists(base, ours, theirs []string) ([]string, bool) {
	edits := append(diff(base, ours), diff(base, theirs)...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })

	var agreed []edit
	for _, e := range edits {
		if n := len(agreed); n > 0 {
			if both, ok := combineEdits(agreed[n-1], e); ok {
				agreed[n-1] = both
				continue
			}
			if e.start < agreed[n-1].end {
				return nil, false
			}
		}
		agreed = append(agreed, e)
	}
	var merged []string
	next := 0
	for _, e := range agreed {
		merged = append(append(merged, base[next:e.start]...), e.lines...)
		next = e.end
	}
	merged = append(merged, base[next:]...)
	return merged, balanced(base, ours, theirs, merged)
}

// combineEdits returns one edit that does what two do, if they have something in
// common. b does not start before a.
func combineEdits(a, b edit) (edit, bool) {
	replaced := a.end - a.start
	switch {
	case len(a.lines) == 0 && len(b.lines) == 0 && b.start <= a.end:
		return edit{a.start, max(a.end, b.end), nil}, true
	case includes(a, b):
		return a, true
	case includes(b, a):
		return b, true
	case a.start != b.start || a.end != b.end:
		return edit{}, false
	case a.inserts():
		return edit{a.start, a.end, joinBlocks(a.lines, b.lines)}, true
	case len(a.lines) > replaced && len(b.lines) > replaced && slices.Equal(a.lines[:replaced], b.lines[:replaced]):
		// The same change, and then each side's own new lines.
		return edit{a.start, a.end, slices.Concat(a.lines[:replaced], joinBlocks(a.lines[replaced:], b.lines[replaced:]))}, true
	}
	return edit{}, false
}

// includes reports whether the edit part was also made by whole, at its start
// or at its end.
func includes(whole, part edit) bool {
	n, extra := len(part.lines), len(whole.lines)-len(part.lines)
	if n == 0 || extra < 0 || part.start < whole.start || part.end > whole.end {
		return false
	}
	if extra > 0 && n < part.end-part.start && part.end-part.start == whole.end-whole.start {
		return false // whole's extra lines may be an edit of those that part deleted
	}
	return part.start == whole.start && slices.Equal(whole.lines[:n], part.lines) ||
		part.end == whole.end && !part.inserts() && slices.Equal(whole.lines[extra:], part.lines)
}

// joinBlocks returns two blocks that were added at one place. Each stays whole: a
// line that they share, such as a closing brace, is needed twice. Only imports
// are needed once, and in order.
func joinBlocks(ours, theirs []string) []string {
	all := slices.Concat(ours, theirs)
	if !allImports(all) {
		return all
	}
	byModule := func(a, b string) int { return strings.Compare(moduleOf(a), moduleOf(b)) }
	if slices.IsSortedFunc(ours, byModule) && slices.IsSortedFunc(theirs, byModule) {
		slices.SortStableFunc(all, byModule)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(line string) bool {
		repeat := seen[line]
		seen[line] = true
		return repeat
	})
}

func allImports(lines []string) bool {
	return !slices.ContainsFunc(lines, func(line string) bool { return !isImport(line) })
}

// isImport recognises an import that is complete on its line.
func isImport(line string) bool {
	word, _, _ := strings.Cut(line, " ")
	return (slices.Contains([]string{"import", "use", "using", "#include", "require"}, word) ||
		word == "from" && strings.Contains(line, " import ")) &&
		strings.Count(line, "(")+strings.Count(line, "{") == strings.Count(line, ")")+strings.Count(line, "}")
}

// moduleOf returns the part of an import by which imports are kept in order.
func moduleOf(line string) string {
	if quote := strings.IndexAny(line, `"'`); quote >= 0 {
		return strings.ToLower(line[quote+1:])
	}
	return line
}

// balanced checks a merge by counting: each line must have come and gone as
// often as the sides made it. This catches what edits cannot show, such as a
// line that one side moved and the other deleted.
func balanced(base, ours, theirs, merged []string) bool {
	counts := map[string][4]int{}
	for i, lines := range [][]string{base, ours, theirs, merged} {
		for _, line := range lines {
			count := counts[line]
			count[i]++
			counts[line] = count
		}
	}
	for line, count := range counts {
		a, b, got := count[1]-count[0], count[2]-count[0], count[3]-count[0]
		low, high := a+b, a+b
		if a > 0 && b > 0 { // the sides may have made the same change
			low = max(a, b)
		} else if a < 0 && b < 0 {
			high = min(a, b)
		}
		if (got < low || got > high) && strings.ContainsFunc(line, isWordRune) {
			return false
		}
	}
	return true
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
