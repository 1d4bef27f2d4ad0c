package deps

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// This test sees reflinks only if TMPDIR is on a disk that has them, and elsewhere shows that
// nothing is shared.
func TestAnInstallIsSharedWhereBlocksCanBe(t *testing.T) {
	home := testkit.NewRepo(t)
	home.Write("package.json", `{"dependencies": {"a": "1"}}`)
	home.Write("package-lock.json", "{}")
	home.Commit("A project")
	project := layout.At(home.Dir)
	_, err := project.ClaimTrees(t.Context(), os.Environ())
	testkit.Must(t, err)
	install := config.DetectSetup(home.Dir)
	shares := hasReflinks(home.Dir) && copyAll(t.Context(), project.Abs("README.md"), filepath.Join(t.TempDir(), "copy"), true) == nil
	t.Log("the disk shares blocks:", shares)

	// runs sets up two worktrees, and returns how often the command had to run.
	runs := func(command string, content func(dir string) string) (n int) {
		for range 2 {
			tree := home.At(filepath.Join(t.TempDir(), "tree"))
			home.Git("worktree", "add", "-q", "--detach", tree.Dir)
			_, err := Tree{Project: project, Dir: tree.Dir, Command: command}.SetUp(t.Context(), func() error {
				n++
				tree.Write("node_modules/a/index.js", content(tree.Dir))
				return nil
			})
			testkit.Must(t, err)
			if got := tree.Read("node_modules/a/index.js"); got != content(tree.Dir) {
				t.Errorf("the worktree has %q", got)
			}
			tree.Write("node_modules/a/index.js", "patched")
		}
		return n
	}
	same := func(string) string { return "a" }
	if got, want := runs(install, same), map[bool]int{true: 1, false: 2}[shares]; got != want {
		t.Errorf("the install ran %d times, not %d", got, want)
	}
	if runs(install+" && createdb", same) != 2 {
		t.Error("a command that may do more than install was shared")
	}
	home.Write("package-lock.json", `{"new": true}`)
	home.Commit("Update")
	if runs(install, func(dir string) string { return dir }) != 2 {
		t.Error("an install that names its worktree was shared")
	}
}

// Nothing is mounted here. Package e2e has what a command in the sandbox sees of a result.
func TestAResultIsSharedOnlyWhereSetUpWouldMakeTheSame(t *testing.T) {
	type step func(*testing.T, testkit.Repo)
	nothing := func(*testing.T, testkit.Repo) {}
	link := func(target func(tree testkit.Repo) string) step {
		return func(t *testing.T, tree testkit.Repo) {
			testkit.Must(t, os.Symlink(target(tree), filepath.Join(tree.Dir, "node_modules/lib")))
		}
	}
	for name, c := range map[string]struct {
		first, setUp, second step // in the first worktree, as a part of set-up, and in the second
		runs                 int
	}{
		"two that are alike": {nothing, link(func(testkit.Repo) string { return "../lib" }), nothing, 1},
		"a link to its tree": {nothing, link(func(tree testkit.Repo) string { return tree.Dir + "/lib" }), nothing, 2},
		"an earlier gate's cache": {
			func(_ *testing.T, tree testkit.Repo) { tree.Write("target/debug/deps/test", "") }, nothing, nothing, 2,
		},
		"a script that can no longer be run": {
			nothing, nothing, func(t *testing.T, tree testkit.Repo) { testkit.Must(t, os.Chmod(tree.Dir+"/install", 0o644)) }, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := testkit.NewRepo(t)
			testkit.Must(t, os.WriteFile(home.Dir+"/install", []byte("#!/bin/sh\n"), 0o755))
			home.Commit("A project")
			project := layout.At(home.Dir)
			trees, err := project.ClaimTrees(t.Context(), os.Environ())
			testkit.Must(t, err)
			testkit.Must(t, sandbox.Sandbox{Project: project, Settings: config.Default().Sandbox}.TurnOn())
			runs := 0
			for i, before := range []step{c.first, c.second} {
				tree := home.At(filepath.Join(trees.Scratch(), strconv.Itoa(i)))
				home.Git("worktree", "add", "-q", "--detach", tree.Dir)
				before(t, tree)
				_, err := Tree{Project: project, Dir: tree.Dir, Command: "./install", Scratch: true}.SetUp(t.Context(), func() error {
					runs++
					tree.Write("node_modules/a", tree.Read("install"))
					c.setUp(t, tree)
					return nil
				})
				testkit.Must(t, err)
				tree.Read("node_modules/a")
			}
			if runs != c.runs {
				t.Errorf("set-up ran %d times, not %d", runs, c.runs)
			}
		})
	}
}
