package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestSetTouchesOnlyItsEntry(t *testing.T) {
	for _, c := range []struct{ before, key, value, after string }{
		{"", "run.parallel", "8", "run:\n  parallel: 8\n"},
		{"# only a comment", "merge.auto", "on", "# only a comment\nmerge:\n  auto: true\n"},
		{
			"# top\n\nrun:\n    # how many\n    parallel: 4 # at once\n\n# end\n", "run.parallel", "8",
			"# top\n\nrun:\n    # how many\n    parallel: 8 # at once\n\n# end\n",
		},
		{
			"agents:\r\n  yolo: no\r\n\r\n# next\r\nrun:\r\n", "agents.timeLimit", "90m",
			"agents:\r\n  yolo: no\r\n  timeLimit: 1h30m\r\n\r\n# next\r\nrun:\r\n",
		},
		{"models: # by role\nrun:\n", "models.scout", "haiku", "models: # by role\n  scout: haiku\nrun:\n"},
		{
			"project:\n  qualityGates: # strict\n  - name: Old\n    command: old\n  name: x\n", "project.qualityGates", "go test ./a, ./b",
			"project:\n  qualityGates: # strict\n    - go test ./a, ./b\n  name: x\n",
		},
		{"", "project.qualityGates", "[ -f x ] && make", "project:\n  qualityGates:\n    - '[ -f x ] && make'\n"},
		{"", "project.qualityGates", "true", "project:\n  qualityGates:\n    - \"true\"\n"},
		{"", "project.qualityGates", "[a, b c]", "project:\n  qualityGates:\n    - a\n    - b c\n"},
		{"worktrees:\n  copy: [\n    a,\n  ]\n  setup: x\n", "worktrees.copy", ".env, b", "worktrees:\n  copy:\n    - .env\n    - b\n  setup: x\n"},
		{"worktrees:\n  copy: [a] # few\n", "worktrees.copy", "", "worktrees:\n  copy: [] # few\n"},
		{"worktrees:\n  setup: |\n    a\n\n    b\nrun:\n", "worktrees.setup", "c: d # e", "worktrees:\n  setup: 'c: d # e'\nrun:\n"},
		{"prices:\n  gpt-5.1: {input: 1} # list\n", "prices.gpt-5.1.output", "2.5", "prices:\n  gpt-5.1: {input: 1, output: 2.5} # list\n"},
		{`{"run": {"parallel": 1}}`, "run.parallel", "2", "{\"run\": {\"parallel\": 2}}\n"},
		{"", "runtime.aider.command", "aider --yes", "runtime:\n  aider:\n    command:\n      - aider\n      - --yes\n"},
		{"", "guards.deny", "[{command: git push}]", "guards:\n  deny:\n    - command: git push\n"},
		{"run:\n  parallel: many\n", "run.parallel", "2", "run:\n  parallel: 2\n"},
	} {
		path := saved(t, c.before)
		err := config.Set(t.Context(), path, c.key, c.value)
		if got, _ := os.ReadFile(path); err != nil || string(got) != c.after {
			t.Errorf("%s = %s in %q (%v):\ngot  %q\nwant %q", c.key, c.value, c.before, err, got, c.after)
		}
	}
}

func TestSetRefusesAndWritesNothing(t *testing.T) {
	const before = "merge:\n  auto: perhaps\n"
	path := saved(t, before)
	for _, c := range [][3]string{
		{"run.paralel", "2", "did you mean run.parallel?"},
		{"run.parallel.x", "2", "did you mean run.parallel?"},
		{"run.parallel", "two", "run.parallel must be a whole number"},
		{"budget", "5", "set one of budget.maxUsd, budget.agentMaxUsd"},
		{"agents.staggerDelayMs", "0", "has no effect here"},
		{"runtime.pi.args", `-p "a b"`, "must be a list"},
		{"models..", "x", "unknown key"},
		{"run.parallel", "2", ":2: merge.auto must be"},
	} {
		if err := config.Set(t.Context(), path, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s = %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
	if got, _ := os.ReadFile(path); string(got) != before {
		t.Errorf("the file became %q", got)
	}
}

func TestConcurrentSetsAreAllKept(t *testing.T) {
	path := saved(t, "")
	var sets sync.WaitGroup
	for i := range 16 {
		sets.Go(func() {
			if err := config.Set(t.Context(), path, fmt.Sprint("models.role", i), "m"); err != nil {
				t.Error(err)
			}
		})
	}
	sets.Wait()
	if models := load(t, path).Models; len(models) != 16 {
		t.Errorf("got %v", models)
	}
}

func TestCreate(t *testing.T) {
	root := t.TempDir()
	path, gate := filepath.Join(root, ".overstory", "config.yaml"), []string{"npm test", `echo "a: b" # c`}
	testkit.Must(t, os.WriteFile(filepath.Join(root, "package-lock.json"), nil, 0o644))
	testkit.Must(t, config.Create(t.Context(), path, "null", "1.0", gate))
	testkit.Must(t, config.Create(t.Context(), path, "other", "main", nil))
	if c := load(t, path); c.Project.Name != "null" || c.Project.CanonicalBranch != "1.0" || !slices.Equal(c.Gate(), gate) || c.Worktrees.Setup != "npm ci" {
		t.Errorf("got %+v", c)
	}
}

func TestDetect(t *testing.T) {
	const tested = `{"scripts": {"test": "vitest"}}`
	for _, c := range []struct {
		files       map[string]string
		gate, setup string
	}{
		{map[string]string{"README.md": ""}, "", ""},
		{map[string]string{"go.mod": "", "Makefile": "test:"}, "go test ./...", ""},
		{map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", ""},
		{map[string]string{"package.json": "\ufeff" + tested, "package-lock.json": ""}, "npm test", "npm ci"},
		{map[string]string{"package.json": `{"devDependencies": {"a": "1"}}`}, "", "npm install --no-package-lock"},
		{map[string]string{"package.json": tested, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile"},
		{map[string]string{"package.json": tested, "yarn.lock": ""}, "yarn test", "yarn install --frozen-lockfile"},
		{map[string]string{"package.json": tested, "bun.lockb": ""}, "bun run test", "bun install --frozen-lockfile"},
		{map[string]string{"Cargo.toml": "", "tests/test_a.py": ""}, "cargo test; python3 -m pytest", ""},
		{map[string]string{"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run python -m pytest", ""},
		{map[string]string{"pytest.ini": "", "poetry.lock": ""}, "poetry run python -m pytest", "poetry install"},
		{map[string]string{"Makefile": "test := 1\n# test: no\n.PHONY: test\nall check: build\n"}, "make check", ""},
	} {
		root := t.TempDir()
		for name, content := range c.files {
			testkit.Must(t, safefile.Write(filepath.Join(root, name), []byte(content), 0o644))
		}
		if gate, setup := strings.Join(config.DetectGate(root), "; "), config.DetectSetup(root); gate != c.gate || setup != c.setup {
			t.Errorf("%v: got %q and %q, want %q and %q", c.files, gate, setup, c.gate, c.setup)
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add(sample, "runtime.codex.path", "x")
	f.Add("run: {}\n", "notify.command", "a\n  b\n")
	f.Fuzz(func(t *testing.T, text, key, value string) {
		path := saved(t, text)
		if config.Set(t.Context(), path, key, value) != nil {
			return
		}
		if _, err := config.Get(path, key); err != nil {
			t.Errorf("what was set does not load: %v", err)
		}
	})
}
