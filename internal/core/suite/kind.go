package suite

import (
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
)

// kind is what a file is to the suite, as far as its name tells.
type kind int

const (
	code         kind = iota
	test              // or its data
	runner            // says what the gate runs, and how strictly
	manifest          // says that too, beside its dependencies
	dependencies      // always the branch's own
)

var (
	runnerFiles = anywhere(`{GNUmakefile,Makefile,makefile} *.mk {J,j,.j}ustfile Taskfile.{yml,yaml}
		.github/{workflows,actions} .gitlab-ci.yml .circleci .travis.yml Jenkinsfile .pre-commit-config.yaml
		.golangci.{yml,yaml,toml,json}
		{jest,vitest,playwright,cypress,ava,eslint}.config.* {jest,vitest}.{setup,workspace}.* setupTests.* karma.conf.*
		.{mocha,nyc,c8,tap,eslint}rc* .eslintignore tsconfig*.json biome.json{,c} .npmrc bunfig.toml
		{,.}pytest.{ini,toml} conftest.py {site,user}customize.py tox.{ini,toml} noxfile.py .coveragerc
		{,.}mypy.ini {,.}ruff.toml .flake8 pyrightconfig.json
		.cargo/config{,.toml} .config/nextest.toml {,.}clippy.toml
		Rakefile .rspec .rubocop.yml`)

	dependencyFiles = anywhere(`go.{mod,sum,work,work.sum} *.lock *.lockb *-lock.{json,yaml} npm-shrinkwrap.json requirements*.txt Pipfile Gemfile`)

	// In these, even a manifest is only some test's data.
	dataFolders = anywhere(`testdata fixtures __fixtures__`)
)

func anywhere(globs string) (s scope.Scope) {
	for glob := range strings.FieldsSeq(globs) {
		s = append(s, "**/"+glob)
	}
	return s
}

func (s Suite) kindOf(file string) kind {
	isTest := s.Tests.Covers(file)
	switch {
	case isTest && dataFolders.Covers(file):
		return test
	case manifests[path.Base(file)] != nil:
		return manifest
	case dependencyFiles.Covers(file):
		return dependencies
	case runnerFiles.Covers(file):
		return runner
	case isTest:
		return test
	}
	return code
}

// Includes reports whether a file is, by its name, a test or a part of the build.
func (s Suite) Includes(file string) bool { return s.kindOf(file) != code }

// reachOf returns the folder whose tests a file can affect.
func reachOf(file string) string {
	if above, _, hidden := strings.Cut("/"+path.Dir(file), "/."); hidden { // such as .cargo
		return path.Clean("." + above)
	}
	if path.Ext(file) == ".go" || runnerFiles.Covers(file) && path.Ext(file) != ".py" {
		return path.Dir(file)
	}
	return "." // one process may load them all
}

// affectsOtherTests reports whether a new test file shows a way to skip or end the
// tests that run with it. A wrong yes costs only a run of the gate.
func affectsOtherTests(file string, content []byte) bool {
	signs := map[string][]string{
		".go": {"func TestMain(", "func init(", "os.Exit(", "syscall.Exit("},
		".py": {"_exit(", "pytest.exit(", "pytest_plugins", "def load_tests(", "sys.modules"},
		".rb": {"exit", "RSpec.configure"},
		".rs": {"process::exit"},
	}[path.Ext(file)]
	if slices.Contains([]string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"}, path.Ext(file)) {
		signs = []string{".only", "process.exit"}
	}
	if path.Base(file) == "__init__.py" || strings.Contains("/"+file, "/__mocks__/") { // loaded unasked
		return len(content) > 0
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(string(content), sign) })
}
