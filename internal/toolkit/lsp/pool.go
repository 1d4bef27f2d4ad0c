// Package lsp asks real language servers about code. Every answer is about the
// files as they are on disk at the time of the question.
package lsp

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// requestTimeout is how long one question may take, the server's start included.
const requestTimeout = 2 * time.Minute

// Pool starts language servers as they are needed, and keeps them until Close.
type Pool struct {
	Root    string // the workspace, which relative paths start from
	Env     proc.Env
	Servers map[string]omo.Server // beside the built-in ones, or in their place

	mu      sync.Mutex
	running map[string]*server
}

func builtin() map[string]omo.Server {
	return map[string]omo.Server{
		"gopls":      {Command: []string{"gopls"}, Extensions: []string{".go"}, Options: object{"pullDiagnostics": true}},
		"typescript": {Command: []string{"typescript-language-server", "--stdio"}, Extensions: []string{".ts", ".tsx", ".js", ".jsx", ".mjs"}},
		"pyright":    {Command: []string{"pyright-langserver", "--stdio"}, Extensions: []string{".py", ".pyi"}},
		"rust":       {Command: []string{"rust-analyzer"}, Extensions: []string{".rs"}},
		"clangd":     {Command: []string{"clangd"}, Extensions: []string{".c", ".h", ".cc", ".cpp", ".hpp"}},
	}
}

// Close ends the servers.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.running {
		s.stop()
	}
	clear(p.running)
}

// Check refuses a file that no installed server knows.
func (p *Pool) Check(path string) error {
	_, _, err := p.chooseServer(path)
	return err
}

func (p *Pool) chooseServer(path string) (string, omo.Server, error) {
	specs := builtin()
	maps.Copy(specs, p.Servers)
	for _, name := range append(slices.Sorted(maps.Keys(p.Servers)), slices.Sorted(maps.Keys(specs))...) {
		spec := specs[name]
		if spec.Disable || len(spec.Command) == 0 || !slices.Contains(spec.Extensions, filepath.Ext(path)) {
			continue
		}
		if !proc.Installed(spec.Command[0]) {
			return "", spec, fault.New(fault.Unavailable, "the language server %s is not installed", spec.Command[0]).
				Hint("install it, or name another under lsp.servers in ~/.omo/omo.jsonc")
		}
		return name, spec, nil
	}
	return "", omo.Server{}, fault.New(fault.Unavailable, "no language server is known for %s", filepath.Base(path)).
		Hint("name one under lsp.servers in ~/.omo/omo.jsonc")
}

// withDocument runs question with the file open in its server.
func (p *Pool) withDocument(ctx context.Context, path string, question func(context.Context, document) error) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Root, path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return fault.New(fault.NotFound, "%w", err)
	}
	name, spec, err := p.chooseServer(path)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	s := p.running[name]
	if s == nil || s.exited() {
		if s, err = start(ctx, spec, p.Root, p.Env); err != nil {
			return fault.New(fault.Unavailable, "%s did not start: %w", spec.Command[0], err)
		}
		if p.running == nil {
			p.running = map[string]*server{}
		}
		p.running[name] = s
	}
	doc, err := s.open(path, text)
	if err != nil {
		return err
	}
	return errors.Join(question(ctx, doc), doc.close())
}
