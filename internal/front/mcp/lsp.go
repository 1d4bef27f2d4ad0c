package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/lsp"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// maxLines keeps an answer from filling the model's context.
const maxLines = 200

func (s *server) languageServers() lsp.Client {
	return lsp.Client{Root: omo.Root(s.Project.Dir), Exe: s.Project.Exe, Env: s.Project.Env, LSP: s.config().LSP}
}

func (s *server) offerLSP() {
	offer(s, "lsp_diagnostics", reads, "List a file's errors and warnings, from its language server.", s.diagnostics)
	offer(s, "lsp_symbols", reads, "Outline a file, or search the workspace for symbols.", s.symbols)

	offer(s, "lsp_goto_definition", reads, "Find where a symbol is defined.",
		func(ctx context.Context, at lsp.Place) (any, error) {
			places, err := s.languageServers().Definition(ctx, at)
			return lines(places, maxLines), err
		})

	offer(s, "lsp_find_references", reads, "Find every use of a symbol.",
		func(ctx context.Context, in struct {
			lsp.Place
			Declaration *bool `json:"includeDeclaration,omitempty"`
		}) (any, error) {
			return withWarning(s.languageServers(), func(c lsp.Client) ([]lsp.Place, error) {
				return c.References(ctx, in.Place, in.Declaration == nil || *in.Declaration)
			})
		})

	offer(s, "lsp_prepare_rename", reads, "Check that a symbol can be renamed.",
		func(ctx context.Context, at lsp.Place) (any, error) {
			name, err := s.languageServers().PrepareRename(ctx, at)
			return name.String(), err
		})

	offer(s, "lsp_rename", writes, "Rename a symbol in every file, and list the files changed.",
		func(ctx context.Context, in struct {
			lsp.Place
			Name string `json:"newName"`
		}) (any, error) {
			mayEdit := func(path string) error {
				return s.asAgent(ctx, func(p *app.App) error {
					return p.Sessions.MayUse(ctx, p.Caller, runtime.Tool{Name: "Edit", Writes: []string{path}})
				})
			}
			return withWarning(s.languageServers(), func(c lsp.Client) ([]string, error) {
				return c.Rename(ctx, in.Place, in.Name, mayEdit)
			})
		})
}

// withWarning returns the lines of an answer, after the client's warning if it has one.
func withWarning[T any](c lsp.Client, ask func(lsp.Client) ([]T, error)) (any, error) {
	var warning string
	c.Warn = func(said string) { warning = said + "\n" }
	items, err := ask(c)
	return warning + lines(items, maxLines), err
}

func (s *server) diagnostics(ctx context.Context, in struct {
	Path     string `json:"filePath"`
	Severity string `json:"severity,omitempty" jsonschema:"error, warning, information, hint or all"`
}) (any, error) {
	if !slices.Contains([]string{"", "all", "error", "warning", "information", "hint"}, in.Severity) {
		return nil, fault.New(fault.Invalid, "there is no severity %q", in.Severity).Hint("use error, warning, information, hint or all")
	}
	found, err := s.languageServers().Diagnostics(ctx, in.Path)
	if in.Severity != "" && in.Severity != "all" {
		found = slices.DeleteFunc(found, func(f lsp.Finding) bool { return f.Kind != in.Severity })
	}
	return lines(found, maxLines), err
}

func (s *server) symbols(ctx context.Context, in struct {
	Path  string `json:"filePath" jsonschema:"for the workspace, any file of the language"`
	Scope string `json:"scope,omitempty" jsonschema:"document or workspace"`
	Query string `json:"query,omitempty"`
	Limit uint   `json:"limit,omitempty"`
}) (any, error) {
	if in.Scope == "" || in.Scope == "document" {
		in.Query = ""
	} else if in.Scope != "workspace" || in.Query == "" {
		return nil, fault.New(fault.Invalid, "scope must be document, or workspace with a query")
	}
	found, err := s.languageServers().Symbols(ctx, in.Path, in.Query)
	return lines(found, int(cmp.Or(in.Limit, maxLines))), err
}

func lines[T any](items []T, limit int) string {
	var text strings.Builder
	for i, item := range items {
		if i == limit {
			fmt.Fprintf(&text, "and %d more", len(items)-limit)
			break
		}
		fmt.Fprintln(&text, item)
	}
	return cmp.Or(strings.TrimSpace(text.String()), "none")
}
