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
	"github.com/overstory-go/overstory/internal/sys/safefile"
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

// filesFor returns the text of the files that the answer to q depends on, and whether that is
// all of them.
//
// Those that were just written are among them, since some servers watch the disk themselves and
// notice late. So are those that hold q.Name, which may be in no project that the server has loaded.
func (s *server) filesFor(q question) (wanted map[string]string, all bool, err error) {
	text, err := readText(q.Path)
	if err != nil {
		return nil, false, fault.New(fault.NotFound, "%w", err)
	}
	written, err := s.notifyChangedFiles()
	if err != nil {
		return nil, false, err
	}
	wanted, _ = s.sourcesAmong(written, func(string) bool { return true })
	wanted[q.Path] = text
	if q.Name == "" {
		return wanted, true, nil
	}
	holders, all := s.sourcesAmong(slices.Sorted(maps.Keys(s.seen)), func(text string) bool { return len(occurrences(text, q.Name)) > 0 })
	maps.Copy(wanted, holders)
	return wanted, all, nil
}

// showFiles opens the files that are wanted for q, and closes the others.
func (s *server) showFiles(q question, wanted map[string]string) error {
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

// sourcesAmong returns the text of the files in the server's language that keep accepts, up to maxOpen.
func (s *server) sourcesAmong(paths []string, keep func(text string) bool) (sources map[string]string, all bool) {
	sources = map[string]string{}
	for _, path := range paths {
		if !slices.Contains(s.spec.Extensions, filepath.Ext(path)) {
			continue
		}
		if text, err := readText(path); err == nil && keep(text) {
			if len(sources) == maxOpen {
				return sources, false
			}
			sources[path] = text
		}
	}
	return sources, true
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
		if entry.IsDir() && holdsNoSources(path) {
			return fs.SkipDir
		}
		if ext := filepath.Ext(path); slices.Contains(s.spec.Extensions, ext) || slices.Contains([]string{".mod", ".work", ".toml"}, ext) {
			if info, err := entry.Info(); err == nil {
				files[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return files
}

// holdsNoSources reports whether a folder is hidden, or has what was installed or built.
func holdsNoSources(dir string) bool {
	name := filepath.Base(dir)
	return name[0] == '.' || name == "node_modules" || name == "site-packages" ||
		name == "target" && safefile.Exists(filepath.Join(filepath.Dir(dir), "Cargo.toml"))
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
			kind, s.unasked[path] = created, true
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
