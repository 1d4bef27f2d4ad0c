// Package resolve settles conflicts in a file without a model, and judges how
// others have settled them.
//
// Merge keeps both sides or declines: what either side added is in its result,
// and what either deleted is not. That says nothing about whether the result
// works, which only a gate can tell.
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
	if !ok || checkSyntax(f.Path, merged) != nil {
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

func mergeText(f File) ([]byte, bool) {
	base, ours, theirs := split(f.Base), split(f.Ours), split(f.Theirs)
	// Two files that merely share a name do not add up to one, and a change of
	// line endings would be undone on the other side's lines.
	if f.Base == nil || ours.ending != theirs.ending && ours.ending != "" && theirs.ending != "" {
		return nil, false
	}
	ending := cmp.Or(ours.ending, theirs.ending, base.ending, "\n")
	for _, t := range []text{base, ours, theirs} {
		if t.open {
			t.lines[len(t.lines)-1] += ending
		}
	}
	lines, ok := mergeLists(base.lines, ours.lines, theirs.lines)
	merged := strings.Join(lines, "")
	if open, _ := choose(base.open, ours.open, theirs.open); open {
		merged = strings.TrimSuffix(merged, ending)
	}
	return []byte(merged), ok
}

// choose merges a value that cannot be divided: it is that of the side that
// changed it, or false if both did, differently.
func choose[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}
