package lsp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// server is a running language server.
type server struct {
	*conn
	stop  func()
	root  string
	spec  omo.Server
	pulls bool              // it gives diagnostics when asked, and not only when it likes
	seen  map[string]string // each file's size and time when the server last heard of it
}

func start(ctx context.Context, spec omo.Server, root string, env proc.Env) (*server, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout := io.Pipe()
	stderr := proc.NewTail(2 << 10)
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	exited := make(chan error, 1)
	go func() {
		err := proc.Cmd{Args: spec.Command, Dir: root, Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(life)
		_, _, _ = stdin.Close(), toServer.Close(), stdout.Close()
		exited <- err
	}()
	s := &server{conn: newConn(fromServer, toServer), root: root, spec: spec}
	s.stop = func() {
		kill()
		_ = fromServer.Close()
		<-exited
	}
	s.seen = s.scan()

	var hello struct {
		Capabilities struct{ DiagnosticProvider any }
	}
	err = s.call(ctx, "initialize", object{
		"processId": os.Getpid(), "rootUri": uriOf(root), "initializationOptions": spec.Options,
		"workspaceFolders": []object{{"uri": uriOf(root), "name": filepath.Base(root)}},
		"capabilities": object{
			"workspace": object{"didChangeWatchedFiles": object{}},
			"textDocument": object{
				"publishDiagnostics": object{}, "diagnostic": object{}, "rename": object{"prepareSupport": true},
				"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true},
			},
		},
	}, &hello)
	if err == nil {
		err = s.notify("initialized", object{})
	}
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%w %s", err, proc.LastLines(stderr.String(), 1))
	}
	s.pulls = hello.Capabilities.DiagnosticProvider != nil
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

// scan notes the state of the files that the server may have read.
func (s *server) scan() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.root {
			return nil // what we cannot read, the server cannot either
		}
		name := entry.Name()
		if entry.IsDir() && (name[0] == '.' || name == "node_modules" || name == "target") {
			return fs.SkipDir
		}
		if ext := filepath.Ext(name); slices.Contains(s.spec.Extensions, ext) || slices.Contains([]string{".mod", ".work", ".toml"}, ext) {
			if info, err := entry.Info(); err == nil {
				files[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return files
}

// notifyChangedFiles tells the server what was written since the last question. It
// would otherwise answer, and rename, by files that are no longer there.
func (s *server) notifyChangedFiles() error {
	const created, changed, deleted = 1, 2, 3
	var changes []object
	now := s.scan()
	for path, state := range now {
		if before, known := s.seen[path]; !known {
			changes = append(changes, object{"uri": uriOf(path), "type": created})
		} else if before != state {
			changes = append(changes, object{"uri": uriOf(path), "type": changed})
		}
	}
	for path := range s.seen {
		if now[path] == "" {
			changes = append(changes, object{"uri": uriOf(path), "type": deleted})
		}
	}
	s.seen = now
	if changes == nil {
		return nil
	}
	return s.notify("workspace/didChangeWatchedFiles", object{"changes": changes})
}

// document is a file that is open in a server.
type document struct {
	*server
	path string
}

func (s *server) open(path string, text []byte) (document, error) {
	if err := s.notifyChangedFiles(); err != nil {
		return document{}, err
	}
	for len(s.published) > 0 {
		<-s.published
	}
	ext := strings.TrimPrefix(filepath.Ext(path), ".")
	language := cmp.Or(map[string]string{
		"ts": "typescript", "tsx": "typescriptreact", "js": "javascript", "mjs": "javascript", "jsx": "javascriptreact",
		"py": "python", "pyi": "python", "rs": "rust", "h": "c", "cc": "cpp", "hpp": "cpp",
	}[ext], ext)
	return document{s, path}, s.notify("textDocument/didOpen", object{
		"textDocument": object{"uri": uriOf(path), "languageId": language, "version": 1, "text": string(text)},
	})
}

func (d document) close() error { return d.notify("textDocument/didClose", d.params()) }

func (d document) params() object { return object{"textDocument": object{"uri": uriOf(d.path)}} }

func uriOf(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}
