package lsp

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// This file keeps a server's view of the tree the same as the disk's.

// maxOpen bounds the files that are opened for each reason. A server reads the rest itself.
const maxOpen = 200

// bom is a byte-order mark. Servers differ on whether it counts as a character, so none is sent one.
const bom = "\uFEFF"

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.TrimPrefix(string(data), bom), err
}

// showFiles opens the files that the answer to q depends on, and closes the others.
//
// Those that were just written are among them, since some servers watch the disk themselves and
// notice late. So are those that hold q.Name, which may be in no project that the server has loaded.
func (s *server) showFiles(q question) error {
	text, err := readText(q.Path)
	if err != nil {
		return fault.New(fault.NotFound, "%w", err)
	}
	written, err := s.notifyChangedFiles()
	if err != nil {
		return err
	}
	wanted := s.sourcesAmong(written, func(string) bool { return true })
	if q.Name != "" {
		maps.Copy(wanted, s.sourcesAmong(slices.Sorted(maps.Keys(s.seen)), func(text string) bool { return len(occurrences(text, q.Name)) > 0 }))
	}
	wanted[q.Path] = text

	if q.Method == diagnosticMethod && s.onlyPublishes() { // and only of a file that is new to it
		if err := s.close(q.Path); err != nil {
			return err
		}
	}
	for len(s.news.published) > 0 {
		<-s.news.published
	}
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		if err := s.show(path, wanted[path]); err != nil {
			return err
		}
	}
	for path := range s.open { // last, since a server drops a project in which nothing is open
		if _, stays := wanted[path]; !stays {
			if err := s.close(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// sourcesAmong returns the text of the files in the server's language that keep accepts.
func (s *server) sourcesAmong(paths []string, keep func(text string) bool) map[string]string {
	sources := map[string]string{}
	for _, path := range paths {
		if len(sources) == maxOpen || !slices.Contains(s.spec.Extensions, filepath.Ext(path)) {
			continue
		}
		if text, err := readText(path); err == nil && keep(text) {
			sources[path] = text
		}
	}
	return sources
}

func (s *server) show(path, text string) error {
	before, isOpen := s.open[path]
	if isOpen && before == text {
		return nil
	}
	s.open[path] = text
	s.version++
	document := object{"uri": uriOf(path), "version": s.version}
	if isOpen {
		return s.notify("textDocument/didChange", object{"textDocument": document, "contentChanges": []object{{"text": text}}})
	}
	document["languageId"], document["text"] = languageOf(path), text
	return s.notify("textDocument/didOpen", object{"textDocument": document})
}

func (s *server) close(path string) error {
	if _, isOpen := s.open[path]; !isOpen {
		return nil
	}
	delete(s.open, path)
	return s.notify("textDocument/didClose", object{"textDocument": documentOf(path)})
}

func languageOf(path string) string {
	ext := strings.TrimPrefix(filepath.Ext(path), ".")
	return cmp.Or(map[string]string{
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
		"py": "python", "pyi": "python", "rs": "rust", "h": "c", "cc": "cpp", "hpp": "cpp",
	}[ext], ext)
}

// scan notes the state of the files that the server may have read.
func (s *server) scan() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.root {
			return nil // what we cannot read, the server cannot either
		}
		name := entry.Name()
		if entry.IsDir() && (name[0] == '.' || name == "node_modules" || name == "site-packages" || name == "target") {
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

// notifyChangedFiles tells the server what has changed since the last question, and returns the
// files that were written. It would otherwise answer, and rename, by files that are no longer there.
func (s *server) notifyChangedFiles() (written []string, err error) {
	const created, changed, deleted = 1, 2, 3
	var changes []object
	now := s.scan()
	for path, state := range now {
		kind := changed
		if before, known := s.seen[path]; !known {
			kind = created
		} else if before == state {
			continue
		}
		written, changes = append(written, path), append(changes, object{"uri": uriOf(path), "type": kind})
	}
	for path := range s.seen {
		if now[path] == "" {
			changes = append(changes, object{"uri": uriOf(path), "type": deleted})
		}
	}
	s.seen = now
	if changes == nil {
		return nil, nil
	}
	return written, s.notify("workspace/didChangeWatchedFiles", object{"changes": changes})
}
