package treeenv_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

// place is a person's checkout, and an agent's worktree of it.
type place struct {
	testkit.Repo
	project layout.Layout
	tree    testkit.Repo
}

func newPlace(t *testing.T) place {
	t.Helper()
	t.Parallel()
	p := place{Repo: testkit.NewRepo(t)}
	p.project = layout.At(p.Dir)
	trees, err := p.project.ClaimTrees(t.Context(), os.Environ())
	testkit.Must(t, err)
	p.tree = p.At(filepath.Join(trees.Worktrees(), "ann"))
	p.Git("worktree", "add", "-q", p.tree.Dir)
	testkit.Must(t, p.project.Adopt(p.tree.Dir))
	return p
}

func (p place) env(entries ...string) proc.Env {
	p.T.Helper()
	env, err := treeenv.For(p.project, p.tree.Dir, proc.Env(os.Environ()).With(entries...))
	testkit.Must(p.T, err)
	return env
}

// shell runs a script as an agent would, and returns all that it prints.
func (p place) shell(script string) string {
	p.T.Helper()
	cmd, out := proc.Shell(p.tree.Dir, script), new(strings.Builder)
	cmd.Env = p.env()
	_ = cmd.Log(p.T.Context(), out) // the output says how it went
	return strings.TrimSpace(out.String())
}

func equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVariablesLeadIntoTheWorktree(t *testing.T) {
	p := newPlace(t)
	p.tree.Write("bin/tool", "")
	p.tree.Write("ours/go.work", "")
	other := filepath.Join(filepath.Dir(p.tree.Dir), "bob")
	fill := strings.NewReplacer("ROOT", p.Dir, "TREE", p.tree.Dir, "OTHER", other).Replace
	for _, c := range []struct{ name, value, want string }{
		{"NODE_PATH", "ROOT/node_modules:/opt/lib:lib", "TREE/node_modules:/opt/lib:lib"},
		{"NODE_PATH", "ROOT:ROOT-two:OTHER/lib:TREE/lib", "TREE:ROOT-two:TREE/lib:TREE/lib"},
		{"PYTHONPATH", "ROOT/src", "ROOT/.git/overstory/python:TREE/src"},
		{"PATH", "ROOT/bin:ROOT/.venv/bin:ROOT/.git:/bin", "ROOT/.git/overstory/bin:TREE/bin:ROOT/.venv/bin:ROOT/.git:/bin"},
		{"GOWORK", "ROOT/go.work", ""},
		{"GOWORK", "ROOT/ours/go.work", "TREE/ours/go.work"},
		{"GOWORK", "ROOT/../go.work", ""},
		{"GOWORK", "off", "off"},
		{"CARGO_TARGET_DIR", "/shared", ""},
		{"CARGO_TARGET_DIR", "out", "out"},
	} {
		equal(t, p.env(c.name+"="+fill(c.value)).Get(c.name), fill(c.want))
	}
}

func TestCargoBuildsInTheWorktree(t *testing.T) {
	p := newPlace(t)
	path := "PATH=" + testkit.Conda(t, "rust=1.96.0") + ":" + os.Getenv("PATH")
	p.tree.Write("Cargo.toml", "[package]\nname = 'a'\n[workspace]\n")
	p.tree.Write("src/lib.rs", "")
	p.Write("cargo/config.toml", "[build]\ntarget-dir = '/shared'\n")
	for _, sharing := range []string{"CARGO_TARGET_DIR=/shared", "CARGO_HOME=" + p.Dir + "/cargo"} {
		cmd := proc.Shell(p.tree.Dir, `cargo metadata --offline --no-deps --format-version 1 | grep -o '"target_directory":"[^"]*'`)
		cmd.Env = p.env(path, sharing)
		out, err := cmd.Output(t.Context())
		testkit.Must(t, err)
		equal(t, string(out), `"target_directory":"`+p.tree.Dir+"/target\n")
	}
}

func TestCommandKeepsTheRedirectOnPythonPath(t *testing.T) {
	p := newPlace(t)
	const show = `sh -c 'echo "$PYTHONPATH"'`
	for _, command := range []string{"PYTHONPATH=. " + show, "export PYTHONPATH='.'; " + show, "true && env A=b PYTHONPATH=. " + show} {
		equal(t, p.shell(treeenv.Command(command, p.env())), ".:"+filepath.Join(p.project.State, "python"))
	}
	equal(t, p.shell(treeenv.Command("echo PYTHONPATH=. 'PYTHONPATH=.'", p.env())), "PYTHONPATH=. PYTHONPATH=.")
}

func TestPathsInACommandLeadIntoTheWorktree(t *testing.T) {
	p := newPlace(t)
	p.Write(".env", "")
	env := p.env("HOME="+filepath.Dir(p.Dir), "PROJECT="+p.Dir)
	fill := strings.NewReplacer("ROOT", proc.Quote(p.Dir), "NAME", proc.Quote(filepath.Base(p.Dir)),
		"--in=TREE", proc.Quote("--in="+p.tree.Dir), "TREE/README.md", proc.Quote(p.tree.Dir+"/README.md"), "TREE", proc.Quote(p.tree.Dir)).Replace
	for command, want := range map[string]string{
		"cd ROOT && make":                    "cd TREE && make",
		`cd ~/NAME; sh "$PROJECT/README.md"`: "cd TREE; sh TREE/README.md",
		"D=ROOT lint --in=ROOT/ $D $(pwd)":   "D=TREE lint --in=TREE $D $(pwd)",
	} {
		equal(t, treeenv.Command(fill(command), env), fill(want))
	}
	for _, command := range []string{". ROOT/.env", "cp ROOT/README.md old", "git -C ROOT log", "date >> ROOT/README.md", "ls ROOT-two / TREE/ *"} {
		equal(t, treeenv.Command(fill(command), env), fill(command))
	}
}

func TestGitDoesNotWalkUpIntoTheCheckout(t *testing.T) {
	p := newPlace(t)
	p.Write("README.md", "mine")
	p.Write(".overstory/specs/t-1.md", "")
	testkit.Must(t, os.Symlink(p.project.Path("specs"), filepath.Join(p.tree.Dir, "specs")))
	p.shell("cd specs && git reset --hard")
	equal(t, p.Read("README.md"), "mine")

	p.tree = p.At(filepath.Join(p.Dir, "trees", "ann")) // as under worktrees.baseDir, once it was cleaned away
	p.tree.Write("new", "")
	p.shell("git reset --hard; git add new; git commit -m Ungated")
	equal(t, p.Read("README.md"), "mine")
	equal(t, p.Git("log", "--format=%s"), "First commit")
}

func TestAWorktreeHasAStashOfItsOwn(t *testing.T) {
	p := newPlace(t)
	p.Write("README.md", "private")
	p.Git("stash", "-q")
	theirs := p.Git("stash", "list", "--format=%H")
	for _, c := range []struct{ script, want string }{
		{"git stash; git stash pop; cat README.md", "No local changes to save\nNo stash entries found.\n# A project"},
		{"git -c a.b=c -C . stash apply 'stash@{0}'; git stash drop; git stash clear; git stash list", "No stash entries found.\nNo stash entries found."},
		{"echo one > README.md; git stash -q -m 'the first'; cat README.md", "# A project"},
		{"echo two > new; git stash -qu 2>&1 | grep -c 'not available'; git stash save -q -u the second; ls", "1\nREADME.md"},
		{"git stash list", "stash@{0}: On ann: the second\nstash@{1}: On ann: the first"},
		{"git log -1 --format=%s " + git.StashRef("ann"), "On ann: the second"},
		{"git stash show --name-only 1", "README.md"},
		{"git stash pop -q 'stash@{1}'; cat README.md; git stash list", "one\nstash@{0}: On ann: the second"},
		{"echo other > new; git stash pop 2>&1 | tail -1; rm new", "The stash entry is kept in case you need it again."},
		{"git stash pop -q; cat new; git stash list", "two"},
		{"git stash push README.md 2>/dev/null || cat README.md", "one"},
		{"git init -q inner; cd inner; git stash branch 2>&1 | grep -c 'not available'", "0"},
	} {
		equal(t, p.shell(c.script), c.want)
		equal(t, p.Git("stash", "list", "--format=%H"), theirs)
	}
}

func TestLinksIntoTheCheckoutAreRedirected(t *testing.T) {
	p := newPlace(t)
	link := func(in testkit.Repo, name, target string) {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(in.Dir, name)), 0o755))
		testkit.Must(t, os.Symlink(target, filepath.Join(in.Dir, name)))
	}
	p.Write("lib/index.js", "theirs")
	p.Write("data", "only theirs")
	p.tree.Write("lib/index.js", "ours")
	link(p.tree, "node_modules/@app/lib", p.Dir+"/lib")
	link(p.tree, "vendor/deep/lib", p.Dir+"/lib")
	link(p.tree, "vendor/data", p.Dir+"/data")
	testkit.Must(t, treeenv.RedirectPackages(p.project, p.tree.Dir))
	testkit.Must(t, treeenv.RedirectLinks(p.project, p.tree.Dir, []string{"vendor"}))
	equal(t, p.tree.Read("node_modules/@app/lib/index.js")+p.tree.Read("vendor/deep/lib/index.js")+p.tree.Read("vendor/data"), "oursoursonly theirs")

	testkit.Must(t, os.RemoveAll(filepath.Join(p.tree.Dir, "node_modules")))
	link(p.tree, "node_modules", p.Dir+"/node_modules")
	p.Write("node_modules/.pnpm/dep/index.js", "")
	link(p.Repo, "node_modules/dep", ".pnpm/dep")
	testkit.Must(t, treeenv.RedirectPackages(p.project, p.tree.Dir))
	link(p.Repo, "node_modules/lib", "../lib")
	err := treeenv.RedirectPackages(p.project, p.tree.Dir)
	if err == nil || !strings.Contains(err.Error(), "worktrees.setup") {
		t.Errorf("a shared node_modules with a link to the checkout's own code gave: %v", err)
	}
	equal(t, p.Read("node_modules/lib/index.js"), "theirs")
}

func TestToolsThatShowOnlyInTheSandboxAreTheWorktreesOwn(t *testing.T) {
	p := newPlace(t)
	layers := sandbox.Layers{Dir: t.TempDir(), Folders: []string{".venv"}}
	p.At(layers.Tree()).Write(".venv/bin/pytest", "")
	testkit.Must(t, sandbox.StateOf(p.project, p.tree.Dir).SetLayers(layers))
	fill := strings.NewReplacer("ROOT", p.Dir, "TREE", p.tree.Dir).Replace

	env := p.env(fill("PATH=ROOT/.venv/bin:ROOT/tools:/bin"))
	equal(t, env.Get("PATH"), fill("ROOT/.git/overstory/bin:TREE/.venv/bin:ROOT/tools:/bin"))
	equal(t, treeenv.Command(fill("'ROOT/.venv/bin/pytest' -q"), env), fill("'TREE/.venv/bin/pytest' -q"))
	equal(t, treeenv.OutOf(p.project, p.tree.Dir, env).Get("PATH"), fill("ROOT/.git/overstory/bin:ROOT/.venv/bin:ROOT/tools:/bin"))
}
