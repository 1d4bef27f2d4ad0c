package deps

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// Overlays are tested with the sandbox, in package e2e. This test sees reflinks only if TMPDIR is
// on a disk that has them, and elsewhere shows that nothing is shared.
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
