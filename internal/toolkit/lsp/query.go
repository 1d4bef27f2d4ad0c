package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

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

// relative returns a path from the tree's root, or unchanged if it lies outside.
func (c Client) relative(path string) string {
	if rel, err := filepath.Rel(c.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

func (c Client) place(path string, at position) Place {
	return Place{c.relative(path), at.Line + 1, at.Character}
}

// questionAt returns a question about a place, and the name that stands there.
func (c Client) questionAt(at Place, method string, params object) (q question, name string, err error) {
	if at.Line < 1 || at.Character < 0 {
		return q, "", fault.New(fault.Invalid, "lines count from 1 and characters from 0")
	}
	text, err := readText(c.abs(at.Path))
	if err != nil {
		return q, "", fault.New(fault.NotFound, "%w", err)
	}
	params["position"] = object{"line": at.Line - 1, "character": at.Character}
	return question{Path: at.Path, Method: method, Params: params}, nameAt(text, offset(text, position{at.Line - 1, at.Character})), nil
}

// Definition returns where the symbol at a place is defined.
func (c Client) Definition(ctx context.Context, at Place) ([]Place, error) {
	q, _, err := c.questionAt(at, "textDocument/definition", object{})
	if err != nil {
		return nil, err
	}
	return c.locate(ctx, q)
}

// References returns where the symbol at a place is used.
func (c Client) References(ctx context.Context, at Place, withDeclaration bool) ([]Place, error) {
	q, name, err := c.questionAt(at, "textDocument/references", object{"context": object{"includeDeclaration": withDeclaration}})
	if err != nil {
		return nil, err
	}
	q.Name = name
	return c.locate(ctx, q)
}

func (c Client) locate(ctx context.Context, q question) ([]Place, error) {
	var answer json.RawMessage
	if err := c.ask(ctx, q, &answer); err != nil {
		return nil, err
	}
	if answer[0] == '{' {
		answer = fmt.Appendf(nil, "[%s]", answer)
	}
	var locations []location
	err := json.Unmarshal(answer, &locations)
	places := []Place{}
	for _, l := range locations {
		places = append(places, c.place(pathOf(l.URI), l.Range.Start))
	}
	return places, err
}

// Diagnostics returns a file's errors, warnings, information and hints.
func (c Client) Diagnostics(ctx context.Context, path string) ([]Finding, error) {
	var found []diagnostic
	err := c.ask(ctx, question{Path: path, Method: diagnosticMethod}, &found)
	findings := []Finding{}
	for _, item := range found {
		severity := nth("error warning information hint", max(item.Severity, 1))
		findings = append(findings, Finding{c.place(c.abs(path), item.Range.Start), severity, item.Message})
	}
	return findings, err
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
func (c Client) Symbols(ctx context.Context, path, query string) ([]Finding, error) {
	q := question{Path: path, Method: "textDocument/documentSymbol"}
	if query != "" {
		q.Method, q.Params = "workspace/symbol", object{"query": query}
	}
	var symbols []symbol
	err := c.ask(ctx, q, &symbols)
	return c.flatten(c.abs(path), symbols), err
}

func (c Client) flatten(path string, symbols []symbol) (findings []Finding) {
	const kinds = "file module namespace package class method property field constructor enum interface function " +
		"variable constant string number boolean array object key null member struct event operator parameter"
	for _, s := range symbols {
		at := cmp.Or(s.Location, &location{uriOf(path), s.SelectionRange})
		findings = append(findings, Finding{c.place(pathOf(at.URI), at.Range.Start), nth(kinds, s.Kind), s.Name})
		findings = append(findings, c.flatten(path, s.Children)...)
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
