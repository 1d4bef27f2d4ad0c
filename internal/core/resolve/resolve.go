// Package resolve settles conflicts in a file without a model, and judges how
// others have settled them.
//
// Merge keeps both sides or declines: what either side added is in its result,
// and what either deleted is not. That says nothing about whether the result
// works, which only a gate can tell.
//
// Any text is merged by lines (lists.go), and JSON by keys (json.go). A program
// is cut into tokens (lex.go), and takes more steps:
//
//  1. The base's lines are found in each side (pair.go), and what one side
//     indents is indented in all versions (indent.go).
//  2. Edits of different lines are made (code.go), and lines that both sides add
//     at one place are put in order (blocks.go).
//  3. Lines that both sides change are merged by tokens (align.go, inline.go),
//     and laid out as the sides had them (layout.go).
//  4. The result is declined if it has new faults of syntax (faults.go), names
//     that clash (names.go), or arguments whose places are a guess (calls.go).
package resolve

import (
	"bytes"
	"cmp"
	"go/format"
	"path"
	"slices"
	"strings"
)

// File is the three versions of a file. A version in which the file does not
// exist is nil.
type File struct {
	Path               string
	Base, Ours, Theirs []byte
}

// Merge returns the file with the changes of both sides, or false.
func (f File) Merge() ([]byte, bool) {
	if f.Ours == nil || f.Theirs == nil || f.Binary() {
		return nil, false
	}
	merge := mergeText
	if path.Ext(f.Path) == ".json" {
		merge = mergeJSON
	}
	merged, ok := merge(File{f.Path, trimBOM(f.Base), trimBOM(f.Ours), trimBOM(f.Theirs)})
	if !ok || checkSyntax(f.Path, merged) != nil || f.redeclaresInGo(merged) {
		return nil, false
	}
	if marked, _ := choose(hasBOM(f.Base), hasBOM(f.Ours), hasBOM(f.Theirs)); marked {
		merged = append([]byte(bom), merged...)
	}
	// Two tidy sides can add up to imports out of order or fields out of line.
	if path.Ext(f.Path) == ".go" && formatted(f.Ours) && formatted(f.Theirs) {
		tidy, err := format.Source(merged)
		return tidy, err == nil
	}
	return merged, true
}

// Binary reports whether some version of the file is not text.
func (f File) Binary() bool {
	return slices.ContainsFunc([][]byte{f.Base, f.Ours, f.Theirs}, func(data []byte) bool {
		return bytes.IndexByte(data, 0) >= 0
	})
}

// bom is the byte order mark. It belongs to the file, not to its first line.
const bom = "\ufeff"

func hasBOM(data []byte) bool    { return bytes.HasPrefix(data, []byte(bom)) }
func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte(bom)) }

func formatted(source []byte) bool {
	tidy, err := format.Source(source)
	return err == nil && bytes.Equal(tidy, source)
}

// text is a file as lines that all have their ending.
type text struct {
	lines  []string
	ending string // of the first line; "" if the file shows none
	open   bool   // the last line had none
}

func split(data []byte) text {
	t := text{lines: slices.Collect(strings.Lines(string(data)))}
	if len(t.lines) > 0 {
		t.ending = t.lines[0][len(strings.TrimRight(t.lines[0], "\r\n")):]
		t.open = !bytes.HasSuffix(data, []byte("\n"))
	}
	return t
}

// mixed reports whether the lines have endings of more than one kind.
func (t text) mixed() bool {
	return slices.ContainsFunc(t.lines, func(line string) bool {
		ending := line[len(strings.TrimRight(line, "\r\n")):]
		return ending != t.ending && ending != ""
	})
}

func mergeText(f File) ([]byte, bool) {
	if f.Base == nil { // two files that merely share a name do not add up to one
		return nil, false
	}
	base, ours, theirs := split(f.Base), split(f.Ours), split(f.Theirs)
	ending, ok := choose(base.ending, cmp.Or(ours.ending, base.ending), cmp.Or(theirs.ending, base.ending))
	ending = cmp.Or(ending, "\n")
	// The endings are the file's, unless a version mixes them. Then each is its line's.
	mixed := base.mixed() || ours.mixed() || theirs.mixed()
	if !ok || mixed && cmp.Or(ours.ending, ending) != cmp.Or(theirs.ending, ending) {
		return nil, false
	}
	for _, t := range []text{base, ours, theirs} {
		if t.open {
			t.lines[len(t.lines)-1] += cmp.Or(t.ending, "\n")
		}
		for i := 0; i < len(t.lines) && !mixed; i++ {
			t.lines[i] = strings.TrimSuffix(t.lines[i], cmp.Or(t.ending, "\n")) + "\n"
		}
	}
	lines, ok := mergeLines(f.Path, base.lines, ours.lines, theirs.lines)
	merged := strings.Join(lines, "")
	if !mixed {
		merged = strings.ReplaceAll(merged, "\n", ending)
	}
	if open, _ := choose(base.open, ours.open, theirs.open); open {
		merged = strings.TrimSuffix(merged, ending)
	}
	return []byte(merged), ok
}

// mergeLines merges a program by its syntax, and any other text line by line.
func mergeLines(name string, base, ours, theirs []string) ([]string, bool) {
	if l, known := languageOf(name); known {
		if p, ok := readProgram(l, base, ours, theirs); ok {
			return p.merge()
		}
	}
	merged, ok := mergeLists(base, ours, theirs)
	return merged, ok && keepsBrackets(base, ours, theirs, merged) &&
		!declaresTwice(declaredInLines(ours), declaredInLines(theirs), declaredInLines(merged))
}

// choose merges a value that cannot be divided: it is that of the side that
// changed it, or false if both did, differently.
func choose[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}
