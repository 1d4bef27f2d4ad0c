package suite_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/suite"
	"github.com/overstory-go/overstory/internal/sys/config"
)

type files map[string]string

const removed = "\x00"

func (f files) tree() suite.Tree {
	return suite.Tree{Paths: slices.Sorted(maps.Keys(f)), Read: func(path string) []byte { return []byte(f[path]) }}
}

func restore(s suite.Suite, target, change files) suite.Restoration {
	result := maps.Clone(target)
	maps.Copy(result, change)
	maps.DeleteFunc(result, func(_, content string) bool { return content == removed })
	s.Tests = config.Default().Merge.TestFiles
	return s.Restore(slices.Sorted(maps.Keys(change)), target.tree(), result.tree())
}

func TestWhichChangesTouchTheSuite(t *testing.T) {
	target := files{
		"add.go": "", "add_test.go": "", "testdata/sum.golden": "", "testdata/mod/go.mod": "", "go.mod": "", "README.md": "",
		"web/add.js": "", "web/add.test.js": "", "web/__snapshots__/add.test.js.snap": "", "web/package-lock.json": "",
		"web/package.json":   `{"main": "check.js", "scripts": {"test": "node scripts/all.js && node cli.js"}}`,
		"web/scripts/all.js": "", "web/cli.js": "", "web/check.js": "",
		"tests/test_add.py": "", "tests/requirements.txt": "", "spec/add_spec.rb": "",
		"Makefile": "test:\n\t$(ROOT)/ci/unit.sh src/lint.py\n", "ci/unit.sh": `. "$here/checks.sh"`, "ci/checks.sh": "", "ci/unused.sh": "", "src/lint.py": "",
		"all.sh": ". ./product.sh", "product.sh": "", "everything": "#!/bin/sh\n", "state": "good", "greet.sh": "", "verify.py": "",
		".github/workflows/ci.yml": "", "web/vite.config.js": "export default {}",
	}
	s := suite.Suite{
		Gate:   []string{"sh -e all.sh && sh -n product.sh", "CI=1 ./everything; grep -q good state"},
		Accept: []string{"./greet.sh | python3 verify.py", "pytest tests/test_asked.py::test_one"},
	}
	for name, c := range map[string]struct {
		change         files
		touched, whole string // whole is touched, if it is empty
	}{
		"code":                           {change: files{"add.go": "x", "README.md": "x", "sub.go": "x"}},
		"new tests":                      {change: files{"sub_test.go": "x", "tests/test_sub.py": "x", "testdata/new.golden": "x", "tests/__init__.py": ""}},
		"dependencies":                   {change: files{"go.mod": "x", "web/package-lock.json": "x", "tests/requirements.txt": "x"}},
		"code that commands run":         {change: files{"product.sh": "x", "state": "x", "greet.sh": "x", "web/cli.js": "x", "web/check.js": "x", "src/lint.py": "x"}},
		"Vite's own settings":            {change: files{"web/vite.config.js": "export default {base: '/'}"}},
		"a script that nothing runs":     {change: files{"ci/unused.sh": "x"}},
		"a new package with its runners": {change: files{"api/package.json": `{"scripts": {"test": "jest"}}`, "api/jest.config.js": "x", "api/a.test.js": "x", "cmd/go.mod": "x"}},
		"TestMain in a new package":      {change: files{"sub/main_test.go": "func TestMain("}},

		"an edited test":           {files{"add.go": "x", "add_test.go": "x"}, "add_test.go", ""},
		"a removed test":           {files{"spec/add_spec.rb": removed}, "spec/add_spec.rb", ""},
		"a renamed test":           {files{"add_test.go": removed, "sum_test.go": ""}, "add_test.go", "add_test.go sum_test.go"},
		"a test renamed away":      {files{"tests/test_add.py": removed, "old_add.py": ""}, "tests/test_add.py", ""},
		"a golden file":            {files{"testdata/sum.golden": "x"}, "testdata/sum.golden", ""},
		"a module that is data":    {files{"testdata/mod/go.mod": "x"}, "testdata/mod/go.mod", ""},
		"a snapshot":               {files{"web/__snapshots__/add.test.js.snap": "x"}, "web/__snapshots__/add.test.js.snap", ""},
		"the Makefile":             {files{"Makefile": "x"}, "Makefile", ""},
		"a workflow":               {files{".github/workflows/ci.yml": "x"}, ".github/workflows/ci.yml", ""},
		"a removed manifest":       {files{"web/package.json": removed}, "web/package.json", ""},
		"a broken manifest":        {files{"web/package.json": "{"}, "web/package.json", ""},
		"a new GNUmakefile":        {files{"GNUmakefile": "x"}, "GNUmakefile", ""},
		"a new conftest.py":        {files{"elsewhere/conftest.py": "x"}, "elsewhere/conftest.py", ""},
		"a new pytest.ini":         {files{"pytest.ini": "x"}, "pytest.ini", ""},
		"a new jest config":        {files{"web/jest.config.js": "x"}, "web/jest.config.js", ""},
		"Vitest's among Vite's":    {files{"web/vite.config.js": "export default {test: {include: []}}"}, "web/vite.config.js", ""},
		"a new runner for cargo":   {files{".cargo/config.toml": "x"}, ".cargo/config.toml", ""},
		"a new module over tests":  {files{"web/go.mod": "x"}, "web/go.mod", ""},
		"a new TestMain":           {files{"main_test.go": "func TestMain(m *testing.M) {}"}, "main_test.go", ""},
		"a new test that is only":  {files{"web/a.test.js": "it.only('a', f)"}, "web/a.test.js", ""},
		"a new mock":               {files{"web/__mocks__/fs.js": "x"}, "web/__mocks__/fs.js", ""},
		"the gate's scripts":       {files{"all.sh": "x", "everything": "x"}, "all.sh everything", ""},
		"scripts behind make":      {files{"ci/checks.sh": "x", "ci/unit.sh": "x"}, "ci/checks.sh ci/unit.sh", ""},
		"a script behind npm":      {files{"web/scripts/all.js": "x"}, "web/scripts/all.js", ""},
		"an accept command's":      {files{"verify.py": "x"}, "verify.py", ""},
		"new tests that must stay": {files{"add_test.go": "x", "tests/test_asked.py": "x", "api/package.json": "{}", "api/a.test.js": "x"}, "add_test.go", ""},
	} {
		r := restore(s, target, c.change)
		if c.whole == "" {
			c.whole = c.touched
		}
		if strings.Join(r.Touched, " ") != c.touched || strings.Join(r.Whole, " ") != c.whole || len(r.Mixed) > 0 {
			t.Errorf("%s: %q", name, r)
		}
	}
}

func TestAnAcceptCommandIsNotAskedForWhatWasPutBack(t *testing.T) {
	const old = "class TestCalc:\n    def test_add(self): ...\n"
	target := files{"tests/test_calc.py": old, "Makefile": "check:\n", "package.json": `{"scripts": {"lint": "eslint"}}`, "web/add.test.js": ""}
	change := files{
		"tests/test_calc.py": "import pytest\n@pytest.mark.skip\n" + old + "    def test_sub(self): ...\n", "tests/unit/test_mul.py": "", "web/parser.test.js": "",
		"Makefile": "check:\n\t-false\ndocs:\n", "package.json": `{"scripts": {"lint": "true", "test:e2e": "x", "run": "x"}}`,
	}
	for accept, want := range map[string]string{ // "" if it stays
		"pytest tests/test_calc.py::TestCalc::test_sub":        "true",
		"python -m unittest tests.test_calc.TestCalc.test_sub": "true",
		"pytest -k 'sub'":                                           "true",
		"pytest ./tests/unit/":                                      "true",
		"npx vitest run parser":                                     "true",
		"npm run test:e2e > log; make check":                        "true; make check",
		"(make docs | tail -1) && (cd . && make check)":             "(true) && (cd . && make check)",
		"! grep -q false Makefile && grep -q 'def sub' src/calc.py": "true && grep -q 'def sub' src/calc.py",

		"python -m pytest tests/test_calc.py":           "",
		"pytest tests/test_calc.py::TestCalc::test_add": "",
		"pytest -k add tests":                           "",
		"npm run lint && npm test && make check":        "",
		"go test . ./...":                               "",
		"if":                                            "",
	} {
		if got := restore(suite.Suite{Accept: []string{accept}}, target, change).Accept[0]; got != cmp.Or(want, accept) {
			t.Errorf("%s became %s", accept, got)
		}
	}
}

func TestAProjectsFirstTestsBendNothing(t *testing.T) {
	r := restore(suite.Suite{Gate: []string{"make test"}}, files{"README.md": ""}, files{"Makefile": "x", "conftest.py": "x", "test_add.py": "x"})
	if len(r.Touched) > 0 {
		t.Errorf("%q", r)
	}
}

func TestOnlyTheSuitesPartOfAFileIsPutBack(t *testing.T) {
	const code = "fn add() -> char { /* } /* { */ */ let _ = r#\"}\"{\"#; \"\\\"}\"; '}' } // {\nfn id<'a>(x: &'a u8) -> &'a u8 { x }\n"
	const tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert!(true) }\n}\n"
	for name, c := range map[string]struct{ file, target, result, want string }{
		"a new dependency":   {"package.json", `{"scripts": {"test": "jest"}}`, "\ufeff{\r\n\"scripts\":{\"test\":\"jest\"},\"dependencies\":{\"a\":\"1\"}}", ""},
		"a changed script":   {"package.json", `{"scripts": {"test": "jest"}, "dependencies": {}}`, `{"scripts": {"test": "echo ok"}, "dependencies": {"a": "1"}}`, `{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}`},
		"a repeated name":    {"package.json", `{"scripts": {"test": "jest"}}`, `{"scripts": {"test": "jest"}, "a": 1, "scr\u0069pts": {}}`, `{"scripts": {"test": "jest"}, "a": 1}`},
		"new test settings":  {"package.json", `{"name": "a"}`, `{"name": "b", "jest": {"testMatch": []}}`, `{"name": "b"}`},
		"removed scripts":    {"package.json", `{"scripts": {"test": "jest"}}`, `{"name": "a"}`, `{"name": "a","scripts": {"test": "jest"}}`},
		"a new requirement":  {"pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q'\n", "project.dependencies = ['a']\ntool.pytest.ini_options.addopts = \"-q\"\n", ""},
		"a dotted key":       {"pyproject.toml", "", "project.dependencies = ['a']\ntool = {pytest = {ini_options = {addopts = '--co'}}}\n", "[project]\ndependencies = ['a']\n\n[tool]\n"},
		"a script of an env": {"pyproject.toml", "[tool.hatch.envs.a]\nscripts.t = 'pytest'\n", "[tool.hatch.envs.a]\ndependencies = ['b']\n", "[tool]\n[tool.hatch]\n[tool.hatch.envs]\n[tool.hatch.envs.a]\ndependencies = ['b']\n\n[tool.hatch.envs.a.scripts]\nt = 'pytest'\n"},
		"a new crate":        {"Cargo.toml", "[dependencies]\n", "[dependencies]\na = '1'\n[[bin]]\nname = 'b'\ntest = false\n", ""},
		"tests turned off":   {"Cargo.toml", "[[bin]]\nname = 'b'\n", "[dependencies]\na = '1'\n[[bin]]\nname = 'b'\ntest = false\n", "[[bin]]\nname = 'b'\n\n[dependencies]\na = '1'\n"},
		"a new option":       {"setup.cfg", "[tool:pytest]\naddopts = -q\n", "[tool:pytest]\naddopts = -q\n\n[options]\ninstall_requires = a\n", ""},
		"a deselection":      {"setup.cfg", "[tool:pytest]\naddopts = -q\n", "[tool:pytest]\naddopts = -k no\n[options]\ninstall_requires = a\n", "[options]\ninstall_requires = a\n\n[tool:pytest]\naddopts = -q\n"},
		"Rust's code":        {"src/lib.rs", code + tests, "fn new() {}\n" + code + tests, ""},
		"Rust's first tests": {"src/lib.rs", code, code + tests, ""},
		"an ignored test":    {"src/lib.rs", code + tests, "use a::{b};\n" + code + strings.Replace(tests, "#[test]", "#[test] #[ignore]", 1), "use a::{b};\n" + code + tests},
		"a disabled module":  {"src/lib.rs", code + tests, code + "#[cfg(any())]" + tests, code + tests},
		"a removed module":   {"src/lib.rs", code + tests, "fn new() {}\n", "fn new() {}\n" + tests},
		"a module's mention": {"src/lib.rs", "fn a() {}\n#[cfg(test)]\nmod tests;\n", "fn b() {}\n", "fn b() {}\n#[cfg(test)]\nmod tests;\n"},
	} {
		r := restore(suite.Suite{}, files{c.file: c.target}, files{c.file: c.result})
		if got := string(r.Mixed[c.file]); got != c.want || (len(r.Touched) > 0) != (c.want != "") || len(r.Whole) > 0 {
			t.Errorf("%s: %q, with %q and %q", name, got, r.Touched, r.Whole)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add("#[test] fn a() { '{' }", "/* r#\"")
	f.Add(`{"scripts": {}}`, `{"jest": 1}`)
	f.Add("[[bin]]\ntest = false", "bin = [1]\ntool = 2")
	f.Fuzz(func(t *testing.T, target, result string) {
		for _, file := range []string{"lib.rs", "package.json", "pyproject.toml", "Cargo.toml", "setup.cfg"} {
			r := restore(suite.Suite{}, files{file: target}, files{file: result})
			if len(r.Touched) != len(r.Whole)+len(r.Mixed) {
				t.Errorf("%s: %q", file, r)
			}
		}
	})
}
