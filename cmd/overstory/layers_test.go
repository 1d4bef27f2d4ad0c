package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/overstory-go/overstory/"

// layers lists the packages from the top down. A package may import those of its
// own layer and of the layers below. A sub-package is in its parent's layer.
var layers = []string{
	"cmd/overstory",
	"internal/front/cli internal/front/hook internal/cluster/hub internal/front/mcp internal/front/tui internal/front/web",
	"internal/executor internal/project internal/toolkit/harness internal/toolkit/install internal/compat/legacy internal/cluster/worker",
	"sling merge group",
	"internal/exec/site internal/exec/wire",
	"mail agents worktree",
	"internal/core/board internal/toolkit/boulder internal/core/event internal/core/guard internal/toolkit/lsp internal/toolkit/modestate internal/toolkit/omo " +
		"internal/exec/pane internal/core/plan internal/core/resolve internal/exec/runtime internal/core/spend internal/compat/tracker",
	"internal/sys/config internal/sys/git internal/sys/jsonc internal/sys/layout internal/sys/nomad internal/sys/proc internal/sys/safefile internal/sys/sqlite internal/sys/tmux",
	"templates internal/base",
}

// doors names the one package that may import each way to the outside.
var doors = map[string]string{
	"os/exec":                        "internal/sys/proc",
	"github.com/go-git/go-git/v5":    "internal/sys/git",
	"github.com/hashicorp/nomad/api": "internal/sys/nomad",
	"github.com/mattn/go-sqlite3":    "internal/sys/sqlite",
	"github.com/urfave/cli/v3":       "internal/front/cli",
}

func within(pkg, parent string) bool { return pkg == parent || strings.HasPrefix(pkg, parent+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool {
		return slices.ContainsFunc(strings.Fields(layer), func(member string) bool { return within(pkg, member) })
	})
}

func TestImportsPointDown(t *testing.T) {
	for pkg, imports := range sourceImports(t) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, path := range imports {
			if other, ours := strings.CutPrefix(path, module); ours && layerOf(other) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is not at or below its layer", pkg, other)
			}
			if pkg == "merge" && path == module+"sling" {
				t.Error("merge imports sling: it is to be handed its resolver")
			}
			for door, keeper := range doors {
				if within(path, door) && !within(pkg, keeper) {
					t.Errorf("%s imports %s: go through %s", pkg, path, keeper)
				}
			}
		}
	}
}

// sourceImports returns what each package imports, tests and their kit aside.
func sourceImports(t *testing.T) map[string][]string {
	const root = "../.."
	imports := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"testdata", "testkit", "e2e"}, name)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), root+"/")
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports[pkg] = append(imports[pkg], imported)
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("found %d packages: %v", len(imports), err)
	}
	return imports
}
