package resolve

import (
	"maps"
	"slices"
	"strings"
)

// Undoes reports whether Theirs, a later version of Ours, takes back something that
// Ours changed in Base: it has a passage just as Base had it, or has lost lines that
// Ours inserted. To build on a change, or to reword it, does not undo it.
//
// unaware, if known, is Theirs from before its author had Ours. None of its lines can
// be a rewording.
func (f File) Undoes(unaware []byte) bool {
	if f.Ours == nil || f.Theirs == nil || f.Binary() {
		return false
	}
	before, arrived, after := trimmedLines(f.Base), trimmedLines(f.Ours), trimmedLines(f.Theirs)
	own := diff(arrived, after)
	for _, back := range diff(arrived, before) {
		changed := arrived[back.start:back.end]
		if len(wordsOf(changed))+len(wordsOf(back.lines)) == 0 {
			continue // brackets and blank lines
		}
		for _, e := range own {
			exact := e.start == back.start && e.end == back.end && slices.Equal(e.lines, back.lines)
			if exact && len(back.lines) > 0 {
				return true
			}
		}
		if len(back.lines) == 0 && mostlyGone(changed, back.start, own, trimmedLines(unaware)) {
			return true
		}
	}
	return false
}

// mostlyGone reports whether edits remove most of lines, which begin at index first,
// and write nothing like them but for lines that were there already.
func mostlyGone(lines []string, first int, edits []edit, already []string) bool {
	var written []wordSet
	for _, e := range edits {
		for _, line := range e.lines {
			if !slices.Contains(already, line) || slices.Contains(lines, line) {
				written = append(written, words([]byte(line)))
			}
		}
	}
	gone, all := 0, 0
	for i, line := range lines {
		own := words([]byte(line))
		if len(own) == 0 {
			continue
		}
		all++
		removed := slices.ContainsFunc(edits, func(e edit) bool { return e.start <= first+i && first+i < e.end })
		if removed && !slices.ContainsFunc(written, func(other wordSet) bool { return 2*len(common(own, other)) > len(own) }) {
			gone++
		}
	}
	return 2*gone > all
}

// trimmedLines returns the lines of data, whatever their indentation and their endings.
func trimmedLines(data []byte) (lines []string) {
	for line := range strings.Lines(string(trimBOM(data))) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func wordsOf(lines []string) wordSet {
	all := wordSet{}
	for _, line := range lines {
		maps.Copy(all, words([]byte(line)))
	}
	return all
}

// AddsConflictMarkers reports whether after has more of git's conflicts, each from its
// first marker to its last, than before.
func AddsConflictMarkers(before, after []byte) bool {
	count := func(data []byte) int { return min(countMarker(data, "<<<<<<<"), countMarker(data, ">>>>>>>")) }
	return count(after) > count(before)
}

func countMarker(data []byte, marker string) (n int) {
	for line := range strings.Lines(string(data)) {
		if word, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " "); word == marker {
			n++
		}
	}
	return n
}
