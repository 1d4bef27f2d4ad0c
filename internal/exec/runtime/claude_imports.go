package runtime

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// externalImports returns the files outside dir that the instructions of a session
// in dir import with @PATH. Claude Code asks once for each repository whether it
// may. An absolute path always counts, since from a worktree it leads outside.
func externalImports(dir, home string) (external []string) {
	dir = safefile.Resolve(dir)
	files := instructionFiles(dir, safefile.Resolve(home))
	for i := 0; i < len(files); i++ { // it grows
		for _, written := range importsIn(files[i]) {
			path := filepath.Join(filepath.Dir(files[i]), written)
			if rest, ok := strings.CutPrefix(written, "~/"); ok {
				written = filepath.Join(home, rest)
			}
			absolute := filepath.IsAbs(written)
			if absolute {
				path = written
			}
			path = safefile.Resolve(path)
			if info, err := os.Stat(path); err != nil || info.IsDir() || slices.Contains(files, path) || slices.Contains(external, path) {
				continue
			}
			if absolute || !strings.HasPrefix(path, dir+"/") {
				external = append(external, path)
			} else {
				files = append(files, path)
			}
		}
	}
	return external
}

// instructionFiles returns what Claude Code loads from dir and the folders above
// it. The person's own ~/.claude may import anything, and is left out.
func instructionFiles(dir, home string) (files []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		names := []string{"CLAUDE.md", "CLAUDE.local.md"}
		if dir != home {
			rules, _ := doublestar.Glob(os.DirFS(dir), ".claude/rules/**/*.md") // the pattern is sound
			names = append(append(names, ".claude/CLAUDE.md"), rules...)
		}
		for _, name := range names {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// importsIn returns the paths that follow an @ in a file, outside its code and comments.
func importsIn(file string) (paths []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	prose := regexp.MustCompile("(?s)```.*?```|<!--.*?-->|`[^`\n]*`").ReplaceAllString(string(text), " ")
	for _, match := range regexp.MustCompile(`(?:^|\s)@((?:\\ |[^\s#])+)`).FindAllStringSubmatch(prose, -1) {
		paths = append(paths, strings.ReplaceAll(match[1], `\ `, " "))
	}
	return paths
}
