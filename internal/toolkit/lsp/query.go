package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Place is a point in a file. Lines count from 1, and characters from 0.
type Place struct {
	Path      string `json:"filePath" jsonschema:"the file, absolute or from the project's root"`
	Line      int    `json:"line" jsonschema:"from 1"`
	Character int    `json:"character" jsonschema:"from 0"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Character) }

// Finding is something at a place: a diagnostic and its severity, or a symbol
// and its kind.
type Finding struct {
	Place
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s: %s", f.Place, f.Kind, f.Text) }

type (
	position struct{ Line, Character int }
	span     struct{ Start, End position }
	location struct {
		URI   string
		Range span
	}
	diagnostic struct {
		Range    span
		Severity int
		Message  string
	}
)

func (p *Pool) place(path string, at position) Place {
	if rel, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(rel) {
		path = rel
	}
	return Place{path, at.Line + 1, at.Character}
}

// requestAt makes one request about a place.
func (p *Pool) requestAt(ctx context.Context, at Place, method string, params object, result any) error {
	if at.Line < 1 || at.Character < 0 {
		return fault.New(fault.Invalid, "lines count from 1 and characters from 0")
	}
	return p.withDocument(ctx, at.Path, func(ctx context.Context, d document) error {
		params["textDocument"] = d.params()["textDocument"]
		params["position"] = object{"line": at.Line - 1, "character": at.Character}
		return d.call(ctx, method, params, result)
	})
}

// Definition returns where the symbol at a place is defined.
func (p *Pool) Definition(ctx context.Context, at Place) ([]Place, error) {
	return p.locate(ctx, at, "textDocument/definition", object{})
}

// References returns where the symbol at a place is used.
func (p *Pool) References(ctx context.Context, at Place, withDeclaration bool) ([]Place, error) {
	return p.locate(ctx, at, "textDocument/references", object{"context": object{"includeDeclaration": withDeclaration}})
}

func (p *Pool) locate(ctx context.Context, at Place, method string, params object) ([]Place, error) {
	answer := json.RawMessage("null")
	if err := p.requestAt(ctx, at, method, params, &answer); err != nil {
		return nil, err
	}
	if answer[0] == '{' {
		answer = fmt.Appendf(nil, "[%s]", answer)
	}
	var locations []location
	err := json.Unmarshal(answer, &locations)
	places := []Place{}
	for _, l := range locations {
		places = append(places, p.place(pathOf(l.URI), l.Range.Start))
	}
	return places, err
}

// Diagnostics returns a file's errors, warnings, information and hints.
func (p *Pool) Diagnostics(ctx context.Context, path string) ([]Finding, error) {
	findings := []Finding{}
	err := p.withDocument(ctx, path, func(ctx context.Context, d document) error {
		found, err := d.diagnose(ctx)
		for _, item := range found {
			severity := nth("error warning information hint", max(item.Severity, 1))
			findings = append(findings, Finding{p.place(d.path, item.Range.Start), severity, item.Message})
		}
		return err
	})
	return findings, err
}

func (d document) diagnose(ctx context.Context) (found []diagnostic, err error) {
	if d.pulls {
		var report struct{ Items []diagnostic }
		err := d.call(ctx, "textDocument/diagnostic", d.params(), &report)
		return report.Items, err
	}
	// A server that only publishes never says that it has finished, and often
	// publishes in stages. We take its last word before a pause.
	var pause <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-d.gone:
			return nil, errGone
		case <-pause:
			return found, nil
		case params := <-d.published:
			var report struct {
				URI         string
				Diagnostics []diagnostic
			}
			if json.Unmarshal(params, &report) == nil && pathOf(report.URI) == d.path {
				found, pause = report.Diagnostics, time.After(1500*time.Millisecond)
			}
		}
	}
}

type symbol struct {
	Name           string
	Kind           int
	Location       *location
	SelectionRange span
	Children       []symbol
}

// Symbols returns the outline of a file or, with a query, the symbols that
// match it anywhere in the workspace of that file's language.
func (p *Pool) Symbols(ctx context.Context, path, query string) (findings []Finding, err error) {
	err = p.withDocument(ctx, path, func(ctx context.Context, d document) error {
		method, params := "textDocument/documentSymbol", d.params()
		if query != "" {
			method, params = "workspace/symbol", object{"query": query}
		}
		var symbols []symbol
		err := d.call(ctx, method, params, &symbols)
		findings = p.flatten(d.path, symbols)
		return err
	})
	return findings, err
}

func (p *Pool) flatten(path string, symbols []symbol) (findings []Finding) {
	const kinds = "file module namespace package class method property field constructor enum interface function " +
		"variable constant string number boolean array object key null member struct event operator parameter"
	for _, s := range symbols {
		at := cmp.Or(s.Location, &location{uriOf(path), s.SelectionRange})
		findings = append(findings, Finding{p.place(pathOf(at.URI), at.Range.Start), nth(kinds, s.Kind), s.Name})
		findings = append(findings, p.flatten(path, s.Children)...)
	}
	return findings
}

// nth names one of the protocol's constants, which count from 1.
func nth(names string, n int) string {
	if all := strings.Fields(names); 1 <= n && n <= len(all) {
		return all[n-1]
	}
	return "other"
}
