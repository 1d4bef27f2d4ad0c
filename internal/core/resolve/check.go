package resolve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	gotoken "go/token"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// Sound returns what is plainly wrong with result as a new version of the file:
// the marks of a model that answered in prose, gave up or stopped halfway. A
// nil result is a deletion.
func (f File) Sound(result []byte) error {
	if result == nil && f.Ours != nil && f.Theirs != nil {
		return fmt.Errorf("%s was deleted, though both sides have it", f.Path)
	}
	if result == nil || f.Binary() {
		return nil
	}
	var sides [][]byte
	for _, side := range [][]byte{f.Ours, f.Theirs} {
		if bytes.Equal(side, result) && side != nil {
			return nil
		} else if side != nil {
			sides = append(sides, side)
		}
	}
	if f.hasConflictMarkers(result) {
		return fmt.Errorf("%s still has conflict markers", f.Path)
	}
	if len(sides) > 0 && len(bytes.TrimSpace(result)) == 0 {
		return fmt.Errorf("%s was left empty", f.Path)
	}
	// A template, or JSON with comments, did not parse before either.
	parsed := true
	for _, side := range sides {
		parsed = parsed && checkSyntax(f.Path, side) == nil
	}
	if err := checkSyntax(f.Path, result); err != nil && parsed && len(sides) > 0 {
		return fmt.Errorf("%s does not parse: %w", f.Path, err)
	}
	if shared := common(words(f.Ours), words(f.Theirs)); 2*len(common(shared, words(result))) < len(shared) {
		return fmt.Errorf("%s lost most of what both sides agree on", f.Path)
	}
	return nil
}

// Keeps is Sound for the resolution of a conflict, which must also show a trace
// of each side's change.
func (f File) Keeps(result []byte) error {
	return cmp.Or(f.KeepsOurs(result), f.checkSideKept(result, f.Theirs, f.Ours, "branch"))
}

// KeepsOurs is Sound for a change that was made again on top of Ours. It need
// not look like Theirs, but must not undo what Ours changed.
func (f File) KeepsOurs(result []byte) error {
	return cmp.Or(f.Sound(result), f.checkSideKept(result, f.Ours, f.Theirs, "target"))
}

func (f File) checkSideKept(result, side, other []byte, whose string) error {
	if side == nil || other == nil {
		return nil
	}
	if line := f.lostLine(result, side, other); line != "" {
		return fmt.Errorf("%s drops the %s's change: %.80q", f.Path, whose, line)
	}
	if f.dropsSide(result, side, other) {
		return fmt.Errorf("%s drops the %s's change", f.Path, whose)
	}
	return nil
}

// lostLine returns a line that side added and result has no trace of, or "". A
// line may be rewritten, if a word that tells it from the others is kept. It
// looks at each line because git merges most of a file by itself, so words of
// both sides are there even when the conflict was settled by deleting one.
func (f File) lostLine(result, side, other []byte) string {
	old, sides, kept := normalizedLines(f.Base), normalizedLines(side), normalizedLines(result)
	rewritten := wordSet{}
	for line := range kept {
		if !old[line] && !sides[line] {
			maps.Copy(rewritten, words([]byte(line)))
		}
	}
	known := []wordSet{words(f.Base), words(other)}
	for _, line := range slices.Sorted(maps.Keys(sides)) {
		if old[line] || kept[line] {
			continue
		}
		telling := words([]byte(line))
		for _, set := range known {
			if rest := except(telling, set); len(rest) > 0 {
				telling = rest
			}
		}
		if len(telling) > 0 && len(common(telling, rewritten)) == 0 {
			return line
		}
	}
	return ""
}

// normalizedLines returns the lines of data, whatever their indentation and alignment.
func normalizedLines(data []byte) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		set[strings.Join(strings.Fields(line), " ")] = true
	}
	return set
}

// dropsSide reports whether result has none of the words that side alone brought
// in. Of a side that brought none, it can only tell that the other was copied.
func (f File) dropsSide(result, side, other []byte) bool {
	added := except(words(side), words(f.Base))
	own := except(added, words(other))
	switch {
	case len(added) == 0:
		return bytes.Equal(result, other) && !bytes.Equal(side, other)
	case len(own) == 0: // the other side did as much and more
		own = added
	}
	return len(common(own, words(result))) == 0
}

type wordSet map[string]bool

func words(data []byte) wordSet {
	set := wordSet{}
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return !isWordRune(r) }) {
		set[string(word)] = true
	}
	return set
}

func common(a, b wordSet) wordSet {
	set := maps.Clone(a)
	maps.DeleteFunc(set, func(word string, _ bool) bool { return !b[word] })
	return set
}

func except(a, b wordSet) wordSet {
	set := maps.Clone(a)
	maps.DeleteFunc(set, func(word string, _ bool) bool { return b[word] })
	return set
}

// hasConflictMarkers reports whether result has more lines that look like conflict
// markers than the sides account for. A heading's underline looks like one.
func (f File) hasConflictMarkers(result []byte) bool {
	return slices.ContainsFunc([]string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"}, func(marker string) bool {
		count := func(data []byte) int { return countMarker(data, marker) }
		ours, theirs := count(f.Ours), count(f.Theirs)
		return count(result) > max(ours, theirs, ours+theirs-count(f.Base))
	})
}

// checkSyntax checks the syntax of the kinds of file that it knows.
func checkSyntax(name string, data []byte) (err error) {
	switch path.Ext(name) {
	case ".go":
		_, err = parser.ParseFile(gotoken.NewFileSet(), name, data, parser.SkipObjectResolution)
	case ".json":
		err = json.Unmarshal(trimBOM(data), new(json.RawMessage))
	case ".toml":
		err = toml.Unmarshal(trimBOM(data), new(any)) // which refuses a repeated key
	case ".yaml", ".yml":
		for decoder := yaml.NewDecoder(bytes.NewReader(data)); err == nil; {
			err = decoder.Decode(new(any)) // which also refuses a repeated key
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}
