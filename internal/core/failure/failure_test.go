package failure_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// suite is a project with tests that fail, for a real runner.
type suite struct {
	tools    func(testing.TB) string // the folder with the runner, unless this machine has it
	commands []string                // that must all find the same
	files    map[string]string
	want     map[string]string // by test, a part of its message
	// file has the test named edited, whose source has "3 - 1", and others that have not.
	file, edited string
	// broken is a file that cannot be built or loaded, with its content.
	broken [2]string
}

func jsTools(t testing.TB) string {
	return testkit.NPM(t, "typescript@5.9.3", "vitest@3.2.4", "jest@30.2.0", "@biomejs/biome@2.3.8")
}

var jsFiles = map[string]string{"package.json": "{}", "src/calc.test.js": `describe('calc', () => {
  it('adds (a + b)', () => {
    console.log('noise')
    expect(3 - 1).toBe(4)
  })
  it('is fine', () => {})
})
test("throws", () => { throw new Error('boom') })
`}

var suites = map[failure.Tool]suite{
	failure.Go: {
		commands: []string{"go test -vet=off ./...", "go test -vet=off -v ./..."},
		files: map[string]string{
			"go.mod": "module example.com/calc\n\ngo 1.22\n",
			"calc_test.go": `package calc

import "testing"

func TestFine(t *testing.T) { t.Log("noise") }

func TestAdd(t *testing.T) {
	t.Errorf("got %d\nwant 4", 3 - 1)
}

func TestTable(t *testing.T) {
	for _, row := range []string{"good", "bad row", "last"} {
		t.Run(row, func(t *testing.T) {
			t.Parallel()
			if len(row) > 4 {
				t.Fatal("too long")
			}
		})
	}
}
`,
			"crash/crash_test.go": "package crash\n\nimport \"testing\"\n\nfunc TestPanic(*testing.T) { panic(\"boom\") }\n",
		},
		want: map[string]string{
			"TestAdd (example.com/calc)":           "calc_test.go:8: got 2\n    want 4",
			"TestTable/bad_row (example.com/calc)": "too long",
			"TestPanic (example.com/calc/crash)":   "crash_test.go:5",
		},
		file: "calc_test.go", edited: "TestAdd", broken: [2]string{"crash/bad.go", "package crash\n\nvar _ = nothing\n"},
	},
	failure.Pytest: {
		tools: testkit.Python, commands: []string{"pytest", "pytest -q --tb=short -rN --color=yes"},
		files: map[string]string{"tests/test_calc.py": `import pytest

def test_add():
    print("noise")
    assert 3 - 1 == 4

class TestRows:
    @pytest.mark.parametrize("row", ["a - b.c", "good"])
    def test_row(self, row):
        assert row == "good"

@pytest.fixture
def db():
    raise RuntimeError("no database")

def test_db(db):
    pass
`},
		want: map[string]string{
			"tests/test_calc.py::test_add":                    "assert (3 - 1) == 4",
			"tests/test_calc.py::TestRows::test_row[a - b.c]": "+ a - b.c",
			"tests/test_calc.py::test_db":                     "RuntimeError: no database",
		},
		file: "tests/test_calc.py", edited: "test_add", broken: [2]string{"tests/test_bad.py", "import nothing\n"},
	},
	failure.Jest: {
		tools: jsTools, commands: []string{"jest --colors --runInBand"}, files: jsFiles,
		want: map[string]string{"calc › adds (a + b) (src/calc.test.js)": "Expected: 4\nReceived: 2", "throws (src/calc.test.js)": "boom"},
		file: "src/calc.test.js", edited: "adds", broken: [2]string{"bad.test.js", "require('./nothing')\n"},
	},
	failure.Vitest: {
		tools: jsTools, commands: []string{"vitest run --globals"}, files: jsFiles,
		want: map[string]string{"calc > adds (a + b) (src/calc.test.js)": "expected 2 to be 4", "throws (src/calc.test.js)": "Error: boom"},
		file: "src/calc.test.js", edited: "adds", broken: [2]string{"bad.test.js", "require('./nothing')\n"},
	},
	failure.Cargo: {
		tools:    func(t testing.TB) string { return testkit.Conda(t, "rust=1.96.0") },
		commands: []string{"cargo test --offline", "RUST_BACKTRACE=1 cargo test --offline -q"},
		files: map[string]string{
			"Cargo.toml": "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n\n[lib]\ndoctest = false\n",
			"src/lib.rs": `#[cfg(test)]
mod tests {
    #[test]
    fn sum() {
        println!("noise");
        assert_eq!(3 - 1, 4)
    }

    #[test]
    fn sum_of_none() {}

    #[test]
    #[should_panic]
    fn calm() {}
}
`},
		want: map[string]string{"tests::sum": "left: 2\n right: 4", "tests::calm": "did not panic"},
		file: "src/lib.rs", edited: "tests::sum", broken: [2]string{"tests/bad.rs", "const N: i8 = nothing;\n"},
	},
}

// project writes the suite's files, and returns them and what runs a command among them.
func (s suite) project(t *testing.T) (testkit.Repo, func(command string) (output string, passed bool)) {
	dir, env := testkit.Repo{T: t, Dir: t.TempDir()}, proc.Env(os.Environ())
	if s.tools != nil {
		env = env.With("PATH=" + s.tools(t) + string(os.PathListSeparator) + env.Get("PATH"))
	}
	for name, content := range s.files {
		dir.Write(name, content)
	}
	return dir, func(command string) (string, bool) {
		var output strings.Builder
		cmd := proc.Shell(dir.Dir, command)
		cmd.Env = env
		err := cmd.Log(t.Context(), &output)
		return output.String(), err == nil
	}
}

func (s suite) checkFound(t *testing.T, tests []failure.Test, output string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(failure.Names(tests))), slices.Sorted(maps.Keys(s.want))) {
		t.Fatalf("found %q in:\n%s", failure.Names(tests), output)
	}
	before := s.files[s.file]
	for _, test := range tests {
		if want := s.want[test.String()]; !strings.Contains(test.Message, want) || strings.Contains(test.Message, "\x1b") || strings.Count(test.Message, "\n") > 8 {
			t.Errorf("the message of %s is not short, or lacks %q:\n%s", test, want, test.Message)
		}
		changed := test.MayBeIn(s.file) && test.ChangedBetween(before, strings.Replace(before, "3 - 1", "3 + 1", 1))
		if changed != strings.Contains(test.Name, s.edited) {
			t.Errorf("whether %s has changed is %v", test, changed)
		}
	}
}

func TestTheOutputOfRealRunners(t *testing.T) {
	if testing.Short() {
		t.Skip("it installs the runners")
	}
	for tool, s := range suites {
		t.Run(string(tool), func(t *testing.T) {
			t.Parallel()
			dir, run := s.project(t)
			var tests []failure.Test
			for _, command := range s.commands {
				output, _ := run(command)
				tests = failure.Read(output)
				s.checkFound(t, tests, output)
			}

			narrowed := s.commands[0] + " " + failure.SkipOption(tests)
			if output, passed := run(narrowed); !passed || tool != failure.Go && !strings.Contains(output, "1 passed") {
				t.Errorf("%s does not pass what is left:\n%s", narrowed, output)
			}

			dir.Write(s.broken[0], s.broken[1])
			output, _ := run(narrowed)
			tests = failure.Read(output)
			if len(tests) != 1 || tests[0].Name != "" || tests[0].File == "" || !strings.Contains(tests[0].Message, "nothing") {
				t.Errorf("found %#v in:\n%s", tests, output)
			}
		})
	}
}

func TestAGoTestThatHangsIsNamed(t *testing.T) {
	_, run := suite{files: map[string]string{
		"go.mod": "module slow\n", "slow_test.go": "package slow\n\nimport \"testing\"\n\nfunc TestSlow(*testing.T) { select {} }\n",
	}}.project(t)
	output, _ := run("go test -vet=off -timeout 300ms")
	if tests := failure.Read(output); len(tests) != 1 || tests[0].Name != "TestSlow" || !strings.Contains(tests[0].Message, "timed out") {
		t.Errorf("found %#v in:\n%s", tests, output)
	}
}

func TestATestIsKnownAsChangedWhereverItIsWritten(t *testing.T) {
	const cases = "@mark.parametrize('n', [\n    1,\n])\n@slow\ndef test_a(n):\n    pass\n\n\ndef test_b():\n    pass\n"
	const methods = "func (s *Suite) TestA() {\n\tcheck(1)\n}\n\nfunc (s *Suite) TestB() {\n}\n"
	const plain = "func TestA(t *testing.T) {\n\tcheck(1)\n}\n"
	for _, c := range []struct {
		test         failure.Test
		file, source string // whose 1 becomes a 2
		want         bool
	}{
		{failure.Test{Tool: failure.Pytest, File: "test_x.py", Name: "test_a[2]"}, "test_x.py", cases, true},
		{failure.Test{Tool: failure.Pytest, File: "test_x.py", Name: "test_b"}, "test_x.py", cases, false},
		{failure.Test{Tool: failure.Go, File: "api", Name: "TestSuite/TestA"}, "x_test.go", methods, true},
		{failure.Test{Tool: failure.Go, File: "api", Name: "TestSuite/TestB"}, "x_test.go", methods, false},
		{failure.Test{Tool: failure.Go, File: "example.com/api/v2", Name: "TestA", Message: "x_test.go:2: no"}, "backend/x_test.go", plain, true},
		{failure.Test{Tool: failure.Go, File: "example.com/api/v2", Name: "TestA", Message: "y_test.go:2: no"}, "backend/x_test.go", plain, false},
	} {
		if got := c.test.MayBeIn(c.file) && c.test.ChangedBetween(c.source, strings.Replace(c.source, "1", "2", 1)); got != c.want {
			t.Errorf("whether %s has changed in %s is %v", c.test, c.file, got)
		}
	}
}

func TestAReportIsShortAndBeginsWithTheTests(t *testing.T) {
	var tests []failure.Test
	for i := range 500 {
		tests = append(tests, failure.Test{Tool: failure.Cargo, Name: fmt.Sprint("case_", i), Message: "wrong\n" + strings.Repeat("é", 10_000)})
	}
	report := failure.Report(tests, "500 failed")
	if len(report) > 10<<10 || !strings.Contains(report, "and 480 more") || !strings.HasSuffix(report, "500 failed") {
		t.Errorf("the report has %d bytes:\n%s", len(report), report)
	}
	if short := failure.Shorten(report, 3); short != "case_0\n    wrong\n…" {
		t.Errorf("its start is %q", short)
	}
}

func TestOtherOutputIsLeftAsItIs(t *testing.T) {
	const output = "# Heading\n  indented\nFAIL the build\nFAIL\t\u00a0\nerror: no\n____\n==== ====\nFAILED to connect\nlast"
	if report := failure.Report(failure.Read(output), output); report != output || failure.Shorten(report, 1) != "last" {
		t.Errorf("the report is %q", report)
	}
}
