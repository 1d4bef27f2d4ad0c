package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// server is a running language server.
type server struct {
	*conn
	stop func()
	root string
	spec omo.Server
	news *news

	pulls    bool // it gives diagnostics when asked, and not only when it likes
	tsserver bool // it passes requests on to TypeScript's own server

	seen    map[string]string // each file's size and time when the server last heard of it
	open    map[string]string // the text of each file that is open in it
	unasked map[string]bool   // the files that were made since it started, and that it may not have loaded
	version int               // of the last text that it was sent
}

func start(ctx context.Context, spec omo.Server, root string) (*server, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout := io.Pipe()
	stderr := proc.NewTail(2 << 10)
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	exited := make(chan error, 1)
	go func() {
		err := proc.Cmd{Args: spec.Command, Dir: root, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(life)
		_, _, _ = stdin.Close(), toServer.Close(), stdout.Close()
		exited <- err
	}()
	s := &server{root: root, spec: spec, news: newNews(), open: map[string]string{}, unasked: map[string]bool{}}
	s.conn = newConn(fromServer, toServer, s.news.hear)
	s.stop = func() {
		kill()
		_ = fromServer.Close()
		<-exited
	}
	s.seen = s.scan()

	var hello struct {
		Capabilities struct {
			DiagnosticProvider     any
			ExecuteCommandProvider struct{ Commands []string }
		}
	}
	err = s.call(ctx, "initialize", object{
		"processId": os.Getpid(), "rootUri": uriOf(root), "initializationOptions": spec.Options,
		"workspaceFolders": []object{{"uri": uriOf(root), "name": filepath.Base(root)}},
		"capabilities": object{
			"window":    object{"workDoneProgress": true},
			"workspace": object{"didChangeWatchedFiles": object{}},
			"textDocument": object{
				"publishDiagnostics": object{}, "diagnostic": object{"dynamicRegistration": true}, "rename": object{"prepareSupport": true},
				"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true},
			},
		},
	}, &hello)
	if err == nil {
		err = s.notify("initialized", object{})
	}
	if err == nil { // pyright reads nothing until it has been configured
		err = s.notify("workspace/didChangeConfiguration", object{"settings": object{}})
	}
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%w %s", err, proc.LastLines(stderr.String(), 1))
	}
	s.pulls = hello.Capabilities.DiagnosticProvider != nil
	s.tsserver = slices.Contains(hello.Capabilities.ExecuteCommandProvider.Commands, tsserverRequest)
	return s, nil
}

func (s *server) exited() bool {
	select {
	case <-s.gone:
		return true
	default:
		return false
	}
}

// answer opens what a question needs, and puts it to the server.
func (s *server) answer(ctx context.Context, q question) (a answer, err error) {
	wanted, all, err := s.filesFor(q)
	if err != nil {
		return a, err
	}
	if err := s.showFiles(q, wanted); err != nil {
		return a, err
	}
	if err := s.awaitLoaded(ctx, q.Method != diagnosticMethod); err != nil {
		return a, err
	}
	if q.Method == diagnosticMethod {
		found, err := s.diagnose(ctx, q.Path)
		a.Result, _ = json.Marshal(found) // plain values
		return a, err
	}
	s.loadNewFiles(ctx)
	params := object{"textDocument": documentOf(q.Path)}
	maps.Copy(params, q.Params)
	a = answer{Result: json.RawMessage("null"), Partial: s.tsserver && !all}
	err = s.call(ctx, q.Method, params, &a.Result)
	return a, err
}

// awaitLoaded waits until the server has read the project. Before that it would answer from the
// part that it has seen, and not say so.
func (s *server) awaitLoaded(ctx context.Context, indexed bool) error {
	const patience = requestTimeout / 2 // at the timeout it would be taken to hang, and be ended
	if !proc.Until(ctx, patience, func() bool { return !s.news.isLoading(indexed) || s.exited() }) {
		return fault.New(fault.Unavailable, "the language server is still loading the project").Hint("ask again later")
	}
	return nil
}

// loadNewFiles asks something about each open file that is new. Until then gopls may not know of a
// new package, and would leave the uses there out.
func (s *server) loadNewFiles(ctx context.Context) {
	for path := range s.open {
		if s.unasked[path] {
			delete(s.unasked, path)
			start := object{"textDocument": documentOf(path), "position": object{"line": 0, "character": 0}}
			_ = s.call(ctx, "textDocument/definition", start, new(any)) // there need be nothing to define
		}
	}
}

func documentOf(path string) object { return object{"uri": uriOf(path)} }

func uriOf(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}
