package lsp

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

type edit struct {
	Range   span
	NewText string
}

// PrepareRename returns the name that Rename would change, or says why there
// is none.
func (p *Pool) PrepareRename(ctx context.Context, at Place) (Finding, error) {
	var answer *struct {
		Start       *position
		Range       span
		Placeholder string
	}
	if err := p.requestAt(ctx, at, "textDocument/prepareRename", object{}, &answer); err != nil {
		return Finding{}, err
	}
	if answer == nil {
		return Finding{}, fault.New(fault.NotFound, "there is nothing to rename at %s", at)
	}
	return Finding{p.place(at.Path, *cmp.Or(answer.Start, &answer.Range.Start)), "can be renamed", answer.Placeholder}, nil
}

// Rename renames the symbol at a place everywhere, and returns the files that
// it changed. It changes none unless all lie in the workspace and may, which
// gets each absolute path, accepts them.
func (p *Pool) Rename(ctx context.Context, at Place, name string, may func(path string) error) ([]string, error) {
	var answer struct {
		Changes         map[string][]edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []edit
		}
	}
	if err := p.requestAt(ctx, at, "textDocument/rename", object{"newName": name}, &answer); err != nil {
		return nil, err
	}
	edits := map[string][]edit{}
	for uri, list := range answer.Changes {
		edits[pathOf(uri)] = list
	}
	for _, change := range answer.DocumentChanges {
		if change.Kind != "" {
			return nil, fault.New(fault.Invalid, "this rename would %s files, which must be done by hand", change.Kind)
		}
		path := pathOf(change.TextDocument.URI)
		edits[path] = append(edits[path], change.Edits...)
	}
	return p.apply(edits, may)
}

func (p *Pool) apply(edits map[string][]edit, may func(string) error) (changed []string, err error) {
	paths, texts := slices.Sorted(maps.Keys(edits)), map[string][]byte{}
	for _, path := range paths {
		if filepath.IsAbs(p.place(path, position{}).Path) {
			return nil, fault.New(fault.Forbidden, "this rename would change %s, outside the project", path)
		}
		if err := may(path); err != nil {
			return nil, err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		texts[path] = edited(text, edits[path])
	}
	for _, path := range paths {
		if err := safefile.Write(path, texts[path], 0o644); err != nil {
			return changed, err
		}
		changed = append(changed, p.place(path, position{}).Path)
	}
	return changed, nil
}

func edited(text []byte, edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(a.Range.Start.Line-b.Range.Start.Line, a.Range.Start.Character-b.Range.Start.Character)
	})
	var out []byte
	done := 0
	for _, e := range edits {
		start := max(done, offset(text, e.Range.Start))
		out = append(append(out, text[done:start]...), e.NewText...)
		done = max(start, offset(text, e.Range.End))
	}
	return append(out, text[done:]...)
}

// offset returns the byte at a position, whose characters are UTF-16 units.
func offset(text []byte, at position) (i int) {
	for range at.Line {
		next := bytes.IndexByte(text[i:], '\n')
		if next < 0 {
			return len(text)
		}
		i += next + 1
	}
	for units := 0; units < at.Character && i < len(text) && text[i] != '\n'; {
		r, size := utf8.DecodeRune(text[i:])
		i, units = i+size, units+utf16.RuneLen(r)
	}
	return i
}
