package runtime

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// patchedFiles returns the files that a patch in Codex's format touches.
func patchedFiles(patch string) (files []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if file, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok {
				files = append(files, strings.TrimSpace(file))
			}
		}
	}
	return files
}

// patchedByCommand returns the files that a shell command changes through
// apply_patch, which Codex offers as a program too.
func patchedByCommand(command string) (files []string) {
	if !strings.Contains(command, "*** Begin Patch") {
		return nil
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return patchedFiles(command)
	}
	dir := ""
	for node := range syntax.Preorder(script) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		switch filepath.Base(literal(call.Args[0])) {
		case "cd":
			dir = joinUnresolved(dir, literal(call.Args[len(call.Args)-1]))
		case "apply_patch", "applypatch":
			// The patch may be an argument, a here-document or piped in, so
			// every header in the command counts.
			for _, file := range patchedFiles(command) {
				files = append(files, joinUnresolved(dir, file))
			}
		}
	}
	return files
}

// literal returns word without its quotes.
func literal(word *syntax.Word) string {
	var text strings.Builder
	for node := range syntax.Preorder(word) {
		switch part := node.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		}
	}
	return text.String()
}

// joinUnresolved is not filepath.Join, which would resolve ".." without regard to links.
func joinUnresolved(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}
