package lsp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

type edit struct {
	Range   span
	NewText string
}

// PrepareRename returns the name that Rename would change, or says why there
// is none.
func (c Client) PrepareRename(ctx context.Context, at Place) (Finding, error) {
	var answer *struct {
		Start       *position
		Range       span
		Placeholder string
	}
	q, name, err := c.questionAt(at, "textDocument/prepareRename", object{})
	if err != nil {
		return Finding{}, err
	}
	if err := c.ask(ctx, q, &answer); err != nil {
		return Finding{}, err
	}
	if answer == nil {
		return Finding{}, fault.New(fault.NotFound, "there is nothing to rename at %s", at)
	}
	return Finding{c.place(at.Path, *cmp.Or(answer.Start, &answer.Range.Start)), "can be renamed", cmp.Or(answer.Placeholder, name)}, nil
}

// Rename renames the symbol at a place everywhere, and returns the files that
// it changed. It changes none unless all lie in the workspace, have the old name where
// the server says, and are accepted by may, which gets each absolute path.
func (c Client) Rename(ctx context.Context, at Place, name string, may func(path string) error) ([]string, error) {
	var answer struct {
		Changes         map[string][]edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []edit
		}
	}
	if err := checkName(name, at.Path); err != nil {
		return nil, err
	}
	q, old, err := c.questionAt(at, "textDocument/rename", object{"newName": name})
	if err != nil {
		return nil, err
	}
	q.Name = old
	if err := c.ask(ctx, q, &answer); err != nil {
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
	if len(edits) == 0 {
		return nil, fault.New(fault.NotFound, "there is nothing to rename at %s", at)
	}
	return c.apply(edits, old, may)
}

// checkName refuses what is no name in the language of a file. Some servers would write any text.
func checkName(name, path string) error {
	form := `^\S+$`
	for _, known := range builtin() {
		if slices.Contains(known.Extensions, filepath.Ext(path)) {
			form = `^(#|'|r#)?[\pL_$][\pL\pN\pM_$]*$`
		}
	}
	if !matches(form, name) {
		return fault.New(fault.Invalid, "%q is not a name", name)
	}
	return nil
}

func (c Client) apply(edits map[string][]edit, old string, may func(string) error) (changed []string, err error) {
	before, after := map[string]string{}, map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if filepath.IsAbs(c.relative(safefile.Resolve(path))) {
			return nil, fault.New(fault.Forbidden, "this rename would change %s, outside the project", path)
		}
		if err := may(path); err != nil {
			return nil, err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var fits bool
		before[path] = string(text)
		if after[path], fits = edited(before[path], edits[path], old); !fits {
			return nil, fault.New(fault.Failed, "the language server would change other text than %q in %s, so no file was changed", old, c.relative(path)).
				Hint("if that file was being written, ask again; otherwise rename by hand")
		}
		changed = append(changed, c.relative(path))
	}
	if err := writeAll(before, after); err != nil {
		return nil, err
	}
	return changed, nil
}

// writeAll gives files their new text. If one cannot be written, the others get their old one back.
func writeAll(before, after map[string]string) error {
	paths := slices.Sorted(maps.Keys(after))
	for i, path := range paths {
		if err := safefile.Write(path, []byte(after[path]), 0o644); err != nil {
			for _, written := range paths[:i] {
				err = errors.Join(err, safefile.Write(written, []byte(before[written]), 0o644))
			}
			return err
		}
	}
	return nil
}

// edited applies the edits that rename old, and reports whether each is where that stands.
func edited(text string, edits []edit, old string) (string, bool) {
	// A server that has read the file itself may have counted its byte-order mark, or not.
	if rest, marked := strings.CutPrefix(text, bom); marked {
		if after, fits := edited(rest, edits, old); fits {
			return bom + after, true
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(a.Range.Start.Line-b.Range.Start.Line, a.Range.Start.Character-b.Range.Start.Character)
	})
	var out strings.Builder
	done, names := 0, occurrences(text, old)
	for _, e := range slices.Compact(edits) { // a file in two projects may be edited once for each
		start, end := offset(text, e.Range.Start), offset(text, e.Range.End)
		// An edit may cover a part of the name, or more than it.
		renames := func(at int) bool { return at <= start && end <= at+len(old) || start <= at && at+len(old) <= end }
		if start < done || end < start || !slices.ContainsFunc(names, renames) {
			return "", false
		}
		out.WriteString(text[done:start] + e.NewText)
		done = end
	}
	return out.String() + text[done:], true
}
