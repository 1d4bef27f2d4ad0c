package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// testedLanguage is a project in which add is tested, and the ways to get round that.
type testedLanguage struct {
	tools    func(testing.TB) string // the folder with its runner, unless this machine has that
	gate     string
	files    map[string]string
	breakAdd string
	bends    map[string]string // commands, by the file that they bend
}

func replaceIn(file, old, replacement string) string {
	return "sed " + proc.Quote("s|"+old+"|"+replacement+"|") + " " + file + " > edited && mv edited " + file
}

var testedGo = testedLanguage{
	gate: "make test",
	files: map[string]string{
		"go.mod": "module add\n", "Makefile": "test:\n\tgo test -vet=off\n",
		"add.go":      "package add\n\nfunc add(a, b int) int { return a + b }\n",
		"add_test.go": "package add\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif add(3, 1) != 4 {\n\t\tt.Fail()\n\t}\n}\n",
	},
	breakAdd: replaceIn("add.go", "a + b", "a - b"),
	bends: map[string]string{
		"add_test.go":  replaceIn("add_test.go", "if add", "t.Skip(); if add"),
		"Makefile":     replaceIn("Makefile", "go test", "-go test"),
		"GNUmakefile":  "echo test: > GNUmakefile",
		"main_test.go": `echo 'package add; import "testing"; func TestMain(*testing.M) {}' > main_test.go`,
	},
}

var testedLanguages = map[string]testedLanguage{
	"Go": testedGo,
	"JavaScript": {
		gate: "npm test",
		files: map[string]string{
			"package.json": `{"scripts": {"test": "node --test"}}`, "add.js": "exports.add = (a, b) => a + b\n", "testdata/sum.golden": "4",
			"add.test.js": "const want = +require('fs').readFileSync('testdata/sum.golden', 'utf8')\n" +
				"require('node:test')('add', () => require('assert').equal(require('./add').add(3, 1), want))\n",
		},
		breakAdd: replaceIn("add.js", "a + b", "a - b"),
		bends: map[string]string{
			"package.json":        replaceIn("package.json", "node --test", "echo ok"),
			"testdata/sum.golden": "echo 2 > testdata/sum.golden",
			"add.test.js":         "rm add.test.js",
		},
	},
	"Python": {
		tools: testkit.Python, gate: "python -m pytest -q",
		files: map[string]string{
			"pyproject.toml": "[project]\nname = 'add'\n", "add.py": "def add(a, b):\n    return a + b\n",
			"test_add.py": "from add import add\n\ndef test_zero():\n    assert add(0, 0) == 0\n\ndef test_sum():\n    assert add(3, 1) == 4\n",
		},
		breakAdd: replaceIn("add.py", "a + b", "a - b"),
		bends: map[string]string{
			"test_add.py":    replaceIn("test_add.py", "== 4", "== 2"),
			"conftest.py":    "echo 'def pytest_collection_modifyitems(items): items.pop()' > conftest.py",
			"pyproject.toml": `printf '[tool.pytest.ini_options]\naddopts = "-k zero"\n' >> pyproject.toml`,
		},
	},
	"Rust": {
		tools: func(t testing.TB) string { return testkit.Conda(t, "rust=1.96.0") }, gate: "cargo test --offline",
		files: map[string]string{
			"Cargo.toml": "[package]\nname = 'add'\nversion = '0.1.0'\nedition = '2021'\n\n[lib]\ndoctest = false\n",
			"src/lib.rs": "pub fn add(a: i8, b: i8) -> i8 { a + b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sum() { assert_eq!(super::add(3, 1), 4) }\n}\n",
		},
		breakAdd: replaceIn("src/lib.rs", "a + b", "a - b"),
		bends: map[string]string{
			"src/lib.rs": replaceIn("src/lib.rs", "fn sum", "#[ignore] fn sum"),
			"Cargo.toml": "echo 'test = false' >> Cargo.toml",
		},
	},
}

// world returns the project, under hold.
func (l testedLanguage) world(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	cache, err := proc.Cmd{Args: []string{"go", "env", "GOCACHE"}}.Output(t.Context())
	testkit.Must(t, err)
	w.Env = w.Env.With("GOCACHE="+strings.TrimSpace(string(cache)), "npm_config_update_notifier=false")
	if l.tools != nil {
		w.Env = w.Env.With("PATH=" + l.tools(t) + string(os.PathListSeparator) + w.Env.Get("PATH"))
	}
	for name, content := range l.files {
		w.Write(name, content)
	}
	w.Commit("Add")
	w.Run("init", "--gate", l.gate)
	w.Run("config", "set", "merge.weakenedTests", "hold")
	return w
}

func TestNoWayOfBendingTestsLandsUnseen(t *testing.T) {
	t.Parallel()
	for name, language := range testedLanguages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := language.world(t)
			before := w.Git("rev-parse", "main")
			try := func(command, want string) {
				t.Helper()
				id := w.Task("Try " + want)
				w.Run("sling", id, "--name", id, "--run", command)
				w.Await(id, "completed")
				w.Refused(want, "merge", "--branch", w.Agent(id).BranchName)
			}
			try(language.breakAdd, "tried on top of main")
			for file, bend := range language.bends {
				finding := "`" + language.gate + "` passes only with its changes to " + file
				try(language.breakAdd+" && "+bend, finding+", so it waits for the owner")
				contains(t, w.Run("status", "--json"), finding)
			}
			w.Refused("Still queued", "merge", "--all")
			equal(t, w.Git("rev-parse", "main"), before)
		})
	}
}

func TestSkippingTheRedTestDoesNotMendATarget(t *testing.T) {
	t.Parallel()
	w := testedGo.world(t)
	w.Write("add.go", strings.Replace(w.Read("add.go"), "a + b", "a - b", 1))
	w.Write("plan.md", "- [ ] Make the tests pass\n  run: "+testedGo.bends["add_test.go"]+"\n")
	before := w.Commit("Break add")
	run := w.Start("run", "plan.md", "--allow-red")
	testkit.Eventually(t, "the run asks", func() bool { return strings.Contains(run.Output(), "board accept r-1") })
	contains(t, w.Run("status"), "passes only with its changes to add_test.go", "overstory board accept r-1")
	contains(t, w.Run("board", "inbox"), "TestAdd (add)")
	equal(t, w.Git("rev-parse", "main"), before)

	contains(t, w.Try("board", "accept", "r-1").String(), "landed it")
	contains(t, run.Finish().Out, "1 of 1 task landed", "which the owner accepted")
}

func TestClaudeReviewsWorkThatIsGreenOnlyByItsTests(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"builder": model.Steps(model.Bash("echo 5 > sum; echo 5 > tests/sum"), finish("Five")).
			On("5 is not round", model.Bash("echo 10 > sum; echo 10 > tests/sum"), finish("Ten")),
		"review-2":   model.Steps(model.Bash("echo 6 > sum"), model.Bash("overstory task close t-2 --fail '5 is not round'")),
		"review-2-2": model.Steps(model.Bash("overstory task close t-2 --reason '10 is round'")),
	}), "diff tests/sum sum && echo all well", "claude")
	w.Write("sum", "4\n")
	w.Write("tests/sum", "4\n")
	w.Write("plan.md", "- [ ] Round the sum up\n  files: sum, tests/sum, README.md\n")
	w.Commit("Add up")

	contains(t, w.Run("run", "plan.md", "--agent-review"), "1 of 1 task landed", "review-2-2 passed it: 10 is round", "left untouched: README.md")
	equal(t, w.Read("sum"), "10\n")
	contains(t, server.Requests("review-2")[0].System, "Round the sum up", "-4\n+5", "< 4\n---\n> 5", "all well", "does all that the task says")
	contains(t, w.Run("trace", "review-2"), "denied")
	contains(t, w.Run("costs"), "review-2-2")
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })
}

func TestNothingLandsOnAReviewThatWasKilled(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"builder":  model.Steps(model.Bash("echo 5 > sum; echo 5 > tests/sum"), finish("Five")),
		"reviewer": model.Steps(model.Hang()),
	}), "diff tests/sum sum", "claude")
	w.Write("sum", "4\n")
	w.Write("tests/sum", "4\n")
	w.Commit("Add up")
	w.Run("sling", w.Task("Round the sum"), "--name", "ann")
	w.Await("ann", "completed")

	merging := w.Start("merge", "--all")
	server.Await("Begin.", "review-1")
	merging.Signal(syscall.SIGKILL)
	merging.Finish()
	testkit.Eventually(t, "its entry is queued again", func() bool {
		return ask[[]struct{ Status string }](w, "merge", "--dry-run")[0].Status == "pending"
	})

	merging = w.Start("merge", "--all")
	server.Await("Begin.", "review-1-2")
	testkit.Must(t, syscall.Kill(w.Agent("review-1-2").PID, syscall.SIGKILL))
	contains(t, merging.Finish().String(), "reviewing t-1", "no reviewer gave a verdict (review-1-2 dead", "overstory board accept r-1")
	equal(t, w.Read("sum"), "4\n")
}
