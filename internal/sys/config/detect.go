package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// DetectGate returns the test commands of the project at root, one for each
// language that it has tests set up for. A Makefile's test target counts when
// nothing else does.
func DetectGate(root string) []string {
	dir := checkout(root)
	var gate []string
	if dir.has("go.mod") {
		gate = append(gate, "go test ./...")
	}
	if script := dir.packageJSON().Scripts["test"]; script != "" && !strings.Contains(script, "no test specified") {
		gate = append(gate, dir.packageManager().test)
	}
	if dir.has("Cargo.toml") {
		gate = append(gate, "cargo test")
	}
	if dir.usesPytest() {
		gate = append(gate, dir.pytest())
	}
	if len(gate) > 0 {
		return gate
	}
	for _, target := range []string{"test", "check"} {
		if dir.hasMakeTarget(target) {
			return []string{"make " + target}
		}
	}
	return nil
}

// DetectSetup returns the command that installs the dependencies of the project
// at root, or "" if its tools need none.
func DetectSetup(root string) string {
	dir := checkout(root)
	var steps []string
	manifest, manager := dir.packageJSON(), dir.packageManager()
	if dir.has(manager.lock) || len(manifest.Dependencies)+len(manifest.DevDependencies) > 0 || manifest.Workspaces != nil {
		steps = append(steps, manager.install)
	}
	if dir.has("poetry.lock") {
		steps = append(steps, "poetry install")
	}
	return strings.Join(steps, " && ")
}

// checkout is a project's top folder.
type checkout string

// has reports whether a file matches one of the patterns.
func (c checkout) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		entries, _ := os.ReadDir(filepath.Join(string(c), filepath.Dir(pattern))) // a missing folder has no files
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			matched, _ := filepath.Match(filepath.Base(pattern), entry.Name())
			return matched && !entry.IsDir()
		})
	})
}

// read returns a file's text, or as much of it as can be read.
func (c checkout) read(name string) string {
	text, _ := safefile.ReadText(filepath.Join(string(c), name), maxSize)
	return text
}

type packageJSON struct {
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]any
	Workspaces                    any
}

func (c checkout) packageJSON() (manifest packageJSON) {
	_ = json.Unmarshal([]byte(c.read("package.json")), &manifest) // a broken one sets nothing up
	return manifest
}

type packageManager struct{ lock, install, test string }

func (c checkout) packageManager() packageManager {
	for _, manager := range []packageManager{
		{"pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"},
		{"yarn.lock", "yarn install --frozen-lockfile", "yarn test"},
		{"bun.lock*", "bun install --frozen-lockfile", "bun run test"},
		{"package-lock.json", "npm ci", "npm test"},
		{"npm-shrinkwrap.json", "npm ci", "npm test"},
	} {
		if c.has(manager.lock) {
			return manager
		}
	}
	// A lock file made here would end up in some agent's commit.
	return packageManager{"package-lock.json", "npm install --no-package-lock", "npm test"}
}

func (c checkout) usesPytest() bool {
	mentions := func(name string) bool { return strings.Contains(c.read(name), "pytest") }
	return c.has("pytest.ini", "conftest.py", "test_*.py", "tests/conftest.py", "tests/test_*.py", "test/test_*.py") ||
		slices.ContainsFunc([]string{"pyproject.toml", "setup.cfg", "tox.ini"}, mentions)
}

// pytest runs as a module so that it imports the worktree's code, not a copy
// that is installed from another checkout.
func (c checkout) pytest() string {
	switch {
	case c.has("uv.lock"):
		return "uv run python -m pytest"
	case c.has("poetry.lock"):
		return "poetry run python -m pytest"
	}
	return "python3 -m pytest"
}

func (c checkout) hasMakeTarget(target string) bool {
	for line := range strings.Lines(c.read("GNUmakefile") + "\n" + c.read("Makefile") + "\n" + c.read("makefile")) {
		targets, rest, isRule := strings.Cut(line, ":")
		if isRule && !strings.ContainsAny(targets, "\t#=") && !strings.HasPrefix(rest, "=") && slices.Contains(strings.Fields(targets), target) {
			return true
		}
	}
	return false
}
