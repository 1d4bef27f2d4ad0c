package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// These tests hold the gate to the verdict of a fresh clone, with the tools that would
// otherwise find the person's checkout or an earlier build.

// nodeTools returns the folder with tsc, vitest, jest and biome.
func nodeTools(t testing.TB) string {
	t.Helper()
	return testkit.NPM(t, "typescript@5.9.3", "vitest@3.2.4", "jest@30.2.0", "@biomejs/biome@2.3.8")
}

// newNodeWorld returns a world with nodeTools on its PATH, whose npm asks no registry.
func newNodeWorld(t testing.TB) *world {
	t.Helper()
	w := newWorld(t)
	w.Env = w.Env.With("PATH="+nodeTools(t)+":"+w.Env.Get("PATH"), "TMPDIR="+t.TempDir(), "NO_COLOR=1",
		"npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	return w
}

// offer makes a branch by running a script on main, and tries to land it.
func (w *world) offer(branch, script string) outcome {
	w.T.Helper()
	w.Git("switch", "-qc", branch)
	w.shell(script)
	w.Git("add", "--all", ":!.overstory")
	w.Git("commit", "-qm", "Change "+branch)
	w.Git("switch", "-q", "main")
	return w.Try("merge", "--branch", branch)
}

// landsHarmlessChange fails the test unless a change that no gate minds lands.
func (w *world) landsHarmlessChange() {
	w.T.Helper()
	if o := w.offer("harmless", "touch notes"); o.Status != 0 {
		w.T.Fatalf("a harmless change did not land:\n%s", o)
	}
}

// failsGate fails the test unless the script's change is turned away, for a reason.
func (w *world) failsGate(branch, script, reason string) {
	w.T.Helper()
	before := w.Git("rev-parse", "main")
	o := w.offer(branch, script)
	if o.Status != 1 || !strings.Contains(o.String(), reason) || w.Git("rev-parse", "main") != before {
		w.T.Fatalf("%s was to fail with %q, and merge exited with %d:\n%s", branch, reason, o.Status, o)
	}
}

func TestPythonTestsImportTheirOwnTree(t *testing.T) {
	t.Parallel()
	const (
		install  = ".venv/bin/python -m pip install -q --no-index --no-build-isolation "
		pytest   = "python -m pytest -q tests"
		mappedTo = "[tool.setuptools]\npackages = ['calc']\npackage-dir = {calc = 'src/calc', other = 'lib'}\n"
	)
	for name, c := range map[string]struct{ pyproject, install, gate, copy string }{
		"a .pth file, and a gate that sets PYTHONPATH": {"", "-e .", "PYTHONPATH=. " + pytest, ""},
		"an import hook, named by the gate":            {mappedTo, "-e .", "ROOT/.venv/bin/" + pytest, ""},
		"a copied environment":                         {"", "-e .", ".venv/bin/" + pytest, ".venv"},
		"an installed copy":                            {"", ".", pytest, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Write(".gitignore", ".venv\nbuild\n*.egg-info\n__pycache__\n")
			w.Write("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\n"+c.pyproject)
			w.Write("src/calc/__init__.py", "def add(a, b):\n    return a + b\n")
			w.Write("tests/test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 1) == 3\n")
			w.Commit("Add")
			w.shell(proc.Quote(testkit.Python(t)+"/python") + " -m venv --system-site-packages --without-pip .venv && " + install + c.install)
			w.Env = w.Env.With("PATH=" + w.Dir + "/.venv/bin:" + w.Env.Get("PATH"))
			w.Run("init", "--gate", strings.ReplaceAll(c.gate, "ROOT", proc.Quote(w.Dir)))
			w.Run("config", "set", "worktrees.copy", "["+c.copy+"]")

			// The file keeps its size, which is all that Python's bytecode may notice.
			const breakIt = "sed s/+/-/ src/calc/__init__.py > new && mv new src/calc/__init__.py"
			w.landsHarmlessChange()
			w.failsGate("minus", breakIt, "assert 1 == 3")

			w.Run("sling", w.Task("Subtract"), "--name", "ann", "--run", breakIt+" && python -c 'import calc; print(calc.add(2, 1))' > sum")
			equal(t, w.At(w.Await("ann", "finished").WorktreePath).Read("sum"), "1\n")
		})
	}
}

func TestOutputOfTscOutlivesNoGate(t *testing.T) {
	t.Parallel()
	w := newNodeWorld(t)
	w.Write(".gitignore", "out\n*.tsbuildinfo\n")
	w.Write("tsconfig.json", `{"compilerOptions": {"outDir": "out", "rootDir": "src", "incremental": true, "lib": ["es5"], "types": [], "skipLibCheck": true}}`)
	w.Write("src/main.test.ts", "declare function require(name: string): unknown;\nrequire('./lib');\nexport {};\n")
	w.Write("src/lib.ts", "export const one = 1;\n")
	w.Commit("Add")
	w.Run("init", "--gate", "tsc && node --test out/*.test.js")

	w.failsGate("failing", `echo 'throw new Error("a failing test"); export {};' > src/bad.test.ts`, "# fail 1")
	w.landsHarmlessChange()
	w.failsGate("renamed", "mv src/lib.ts src/util.ts", "# fail 1")
}

func TestARemovedDependencyIsMissed(t *testing.T) {
	t.Parallel()
	for name, unset := range map[string]bool{"the set-up that init finds": false, "no set-up": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newNodeWorld(t)
			w.Write(".gitignore", "node_modules\n")
			w.Write("package.json", `{"dependencies": {"dep": "file:vendor/dep"}}`)
			w.Write("vendor/dep/package.json", `{"name": "dep", "version": "1.0.0"}`)
			w.Write("vendor/dep/index.js", "")
			w.Write("test.js", "require('dep');\n")
			w.Commit("Add")
			w.shell("npm install --no-package-lock")
			w.Env = w.Env.With("NODE_PATH=" + w.Dir + "/node_modules")
			w.Run("init", "--gate", "node test.js")
			if unset {
				w.Run("config", "set", "worktrees.setup", "")
			}
			w.landsHarmlessChange()
			w.failsGate("removed", "echo {} > package.json", "Cannot find module 'dep'")
		})
	}
}

func TestAnIgnoredGoWorkspaceIsNotTheGates(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env = w.Env.With("GOPROXY=off", "GOTOOLCHAIN=local", "GOWORK="+w.Dir+"/go.work")
	w.Write(filepath.Join("..", "config", "go", "telemetry", "mode"), "off")
	w.Env = w.Env.With("XDG_CONFIG_HOME=" + filepath.Join(w.Dir, "..", "config"))
	w.Write(".gitignore", "go.work\n")
	w.Write("go.mod", "module app\n\ngo 1.21\n")
	w.Write("app.go", "package app\n")
	w.Write("../lib/go.mod", "module example.com/lib\n\ngo 1.21\n")
	w.Write("../lib/lib.go", "package lib\n")
	w.Write("go.work", "go 1.21\n\nuse .\nuse ../lib\n")
	w.Commit("Add")
	w.Run("init", "--gate", "go list -deps ./...")

	w.landsHarmlessChange()
	w.failsGate("unlisted", `echo 'import _ "example.com/lib"' >> app.go && go list -deps ./...`, "no required module provides")
}

func TestThePersonsToolsDoNotMeetOurTrees(t *testing.T) {
	t.Parallel()
	w := newNodeWorld(t)
	w.Write(".gitignore", "node_modules\n")
	w.Write("package.json", "{}\n")
	w.Write("biome.json", `{"files": {"includes": ["**/*.js"]}}`)
	w.Write("one.test.js", "console.log(\"ran\", __filename);\n")
	w.Write("plan.md", "- [ ] Land\n  run: touch notes\n- [ ] Park\n  run: echo 'throw   1' > parked.test.js; false\n")
	w.Commit("Add")
	w.Run("init", "--gate", "true")
	look := func() (seen string) {
		for _, tool := range []string{"vitest list --filesOnly", "jest --listTests", "node --test | grep -c 'ran \\|^not ok'", "biome check --write"} {
			cmd := proc.Shell(w.Dir, tool)
			cmd.Env = w.Env
			out, err := cmd.Output(t.Context())
			testkit.Must(t, err)
			timeless, _, _ := strings.Cut(string(out), " in ")
			seen += fmt.Sprintf("%s: %s\n", tool, timeless)
		}
		return seen
	}
	before := look()
	contains(t, before, "filesOnly: one.test.js", "ok': 1", "Checked")

	equal(t, w.Try("run", "plan.md").Status, 1)
	equal(t, look(), before)
}

func TestAnAgentWhoseWorktreeIsCleanedAwayCannotReachTheCheckout(t *testing.T) {
	t.Parallel()
	for name, baseDir := range map[string]string{"by default": ".overstory/worktrees", "in the checkout": "trees"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, cleaned, done := newWorld(t), newLatch(t), newLatch(t)
			w.Run("init", "--gate", "true")
			w.Run("config", "set", "worktrees.baseDir", baseDir)
			w.Run("sling", w.Task("Work"), "--name", "ann", "--run", "own=$PWD; "+cleaned.Wait()+
				`; mkdir -p "$own"; cd "$own"; git reset --hard; touch new; git add -f new; git commit -m Ungated; `+done.Wait())
			cleaned.AwaitReached()
			w.Write("README.md", "mine")
			// It fails if the loop makes its folder again at that moment.
			testkit.Eventually(t, "git has cleaned", func() bool { return proc.Shell(w.Dir, "git clean -ffdxq").Run(t.Context()) == nil })
			cleaned.Open()
			done.AwaitReached()
			equal(t, w.Read("README.md"), "mine")
			equal(t, w.Git("log", "--format=%s", "main"), "First commit")
		})
	}
}

func TestACommandLeavesThePersonsStashAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("tidy.sh", "git stash; git stash pop; echo 1 > work; git stash -u; test ! -e work && git stash pop\n")
	w.Write("plan.md", "- [ ] Tidy\n  run: sh tidy.sh\n")
	w.Commit("Plan")
	w.Write("README.md", "private")
	w.Git("stash", "-q")
	theirs := w.Git("stash", "list", "--format=%H")
	w.Run("run", "plan.md", "--gate", "true")
	equal(t, w.Git("stash", "list", "--format=%H"), theirs)
	equal(t, w.Read("README.md")+w.Read("work"), "# A project\n1\n")
}

func TestDoctorKnowsWhatADeletedProjectHasLeft(t *testing.T) {
	t.Parallel()
	working := newPatient(t)
	working.Run("stop", "--all")
	idle := worldIn(t, working.Env)
	idle.Run("init", "--gate", "true")
	idle.landsHarmlessChange()
	kept, spent := working.trees(), idle.trees()
	nowhere := &world{working.At(t.TempDir()), working.Env}
	equal(t, strings.Contains(nowhere.Try("doctor", "--fix").Out, "moved or deleted"), false)

	testkit.Must(t, os.RemoveAll(working.Dir+"/.git"))
	testkit.Must(t, os.RemoveAll(idle.Dir+"/.git"))
	contains(t, nowhere.Try("doctor", "--fix").Out, "has left the worktrees of ann", string(kept), "holds no work\n  fixed")
	equal(t, nowhere.At(kept.Worktrees()).Read("ann/draft"), "2\n")
	nowhere.shell("test ! -e " + proc.Quote(string(spent)))
}
