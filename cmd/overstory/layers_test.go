package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/overstory-go/overstory/"

// rows lists the packages from the top down, without internal/. A package may import
// any of a row below its own.
var rows = []string{
	"cmd/overstory",
	"front/*",
	"cluster/*",
	"app",
	"service/*",
	"core/lifecycle core/planfile compat/legacy",
	"sling",
	"core/wiring",
	"merge group",
	"exec/site exec/site/* exec/gate exec/lineup exec/scratch exec/wire",
	"core/agentstate core/access core/outbox",
	"agents mail worktree",
	"core/board core/event core/failure core/flaky core/guard core/plan core/planedit core/provider core/pull core/resolve core/speculate core/spend core/suite toolkit/* compat/tracker exec/broker exec/deps exec/fresh exec/pane exec/runtime exec/sandbox exec/treeenv",
	"sys/* sys/forge/*",
	"base/* templates",
}

// edges lists what a package may import of its own row. A name without a folder is in
// the package's own.
var edges = map[string]string{
	"front/cli": "hook mcp tui web",

	"service/loop":       "notify status session delegation liveplan runs progress messaging scopes issues pulls landing outages team relocate budget",
	"service/doctor":     "status remote runs team relocate disk",
	"service/history":    "status budget",
	"service/notify":     "status progress",
	"service/status":     "delegation runs progress messaging scopes pulls recap checks outages team budget",
	"service/remote":     "session messaging team budget",
	"service/session":    "delegation messaging groups landing outages team budget",
	"service/moveover":   "issues landing",
	"service/delegation": "messaging tasks landing team",
	"service/planner":    "messaging tasks landing team",
	"service/liveplan":   "runs progress",
	"service/runs":       "progress tasks pulls landing checks team relocate budget",
	"service/progress":   "review scopes tasks pulls recap checks budget",
	"service/messaging":  "tasks issues landing team",
	"service/groups":     "issues",
	"service/review":     "scopes tasks landing checks",
	"service/revert":     "tasks pulls",
	"service/scopes":     "team",
	"service/tasks":      "issues landing checks team",
	"service/issues":     "landing",
	"service/pulls":      "recap landing",
	"service/recap":      "landing",
	"service/landing":    "checks team",
	"service/checks":     "team",
	"service/outages":    "team",
	"service/team":       "budget",

	"exec/scratch":    "gate",
	"exec/broker":     "runtime sandbox",
	"exec/deps":       "fresh sandbox",
	"exec/pane":       "broker sandbox treeenv",
	"exec/sandbox":    "runtime",
	"exec/site/local": "exec/site",
	"exec/site/nomad": "exec/site exec/wire",
	"exec/treeenv":    "sandbox",

	"core/board":      "plan",
	"core/lifecycle":  "planfile",
	"core/planedit":   "board plan",
	"core/guard":      "exec/runtime",
	"core/provider":   "exec/runtime",
	"core/spend":      "exec/runtime",
	"toolkit/boulder": "core/plan omo",
	"toolkit/harness": "exec/runtime boulder lsp modestate omo",
	"toolkit/install": "exec/runtime harness",
	"toolkit/lsp":     "omo",

	"sys/config":   "git layout safefile",
	"sys/git":      "proc safefile",
	"sys/gitview":  "git safefile",
	"sys/jsonc":    "safefile",
	"sys/layout":   "git proc safefile",
	"sys/looplock": "layout proc safefile",
	"sys/nomad":    "config",
	"sys/sqlite":   "safefile",
	"sys/stray":    "git safefile",
	"sys/tmux":     "layout proc safefile",

	"sys/forge/connect": "sys/config sys/forge sys/git sys/proc gitea github",
	"sys/forge/gitea":   "sys/forge",
	"sys/forge/github":  "sys/forge",

	"base/commitmsg": "text",
	"base/reasoning": "fault",
	"base/scope":     "fault",
}

// doors names the one package that may import each way to the outside.
var doors = map[string]string{
	"os/exec":                         "sys/proc",
	"github.com/go-git/go-git/v5":     "sys/git",
	"code.gitea.io/sdk/gitea":         "sys/forge/gitea",
	"github.com/google/go-github/v93": "sys/forge/github",
	"github.com/hashicorp/nomad/api":  "sys/nomad",
	"github.com/mattn/go-sqlite3":     "sys/sqlite",
	"github.com/urfave/cli/v3":        "front/cli",
}

func rowOf(pkg string) int {
	return slices.IndexFunc(rows, func(row string) bool {
		return slices.ContainsFunc(strings.Fields(row), func(pattern string) bool {
			matches, _ := path.Match(pattern, pkg)
			return matches
		})
	})
}

func edgesOf(pkg string) []string {
	names := strings.Fields(edges[pkg])
	for i, name := range names {
		if !strings.Contains(name, "/") {
			names[i] = path.Join(path.Dir(pkg), name)
		}
	}
	return names
}

func TestImportsFollowTheRowsAndEdges(t *testing.T) {
	all := sourceImports(t)
	for pkg, imports := range all {
		if rowOf(pkg) < 0 {
			t.Errorf("%s is in no row", pkg)
		}
		for _, imported := range imports {
			other, ours := shortName(imported)
			if ours && rowOf(other) <= rowOf(pkg) && (rowOf(other) < rowOf(pkg) || !slices.Contains(edgesOf(pkg), other)) {
				t.Errorf("%s imports %s, which is not in a row below, and is no listed edge in its own", pkg, other)
			}
			for door, keeper := range doors {
				if strings.HasPrefix(imported+"/", door+"/") && pkg != keeper {
					t.Errorf("%s imports %s: go through %s", pkg, imported, keeper)
				}
			}
		}
	}
	for pkg := range edges {
		for _, other := range edgesOf(pkg) {
			if !slices.ContainsFunc(all[pkg], func(imported string) bool { name, _ := shortName(imported); return name == other }) {
				t.Errorf("%s no longer imports %s: drop that edge", pkg, other)
			}
		}
	}
}

// shortName returns an import path as rows and edges have it, and whether it is ours.
func shortName(importPath string) (string, bool) {
	name, ours := strings.CutPrefix(importPath, module)
	return strings.TrimPrefix(name, "internal/"), ours
}

// sourceImports returns what each package imports, tests and their kit aside.
func sourceImports(t *testing.T) map[string][]string {
	const root = "../.."
	imports := map[string][]string{}
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"testdata", "testkit", "e2e"}, name)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(file)), root+"/")
		pkg = strings.TrimPrefix(pkg, "internal/")
		for _, spec := range parsed.Imports {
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
