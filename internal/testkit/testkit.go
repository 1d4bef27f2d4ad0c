// Package testkit sets up what tests share: real repositories, cut off from
// the configuration of whoever runs them.
package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Env is for every program that a test starts. It makes git ignore the machine's
// configuration. Under -race, it makes overstory stop at a race, and not linger for a
// second when it exits.
var Env = []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}

// Isolate cuts the test process off from the git configuration, the user's state
// folder and any agent that started it. Call it from TestMain.
func Isolate() {
	state := "XDG_STATE_HOME=" + stateHome()
	git.Env(os.Environ()).Without("OVERSTORY_*", "TMUX", "TMUX_PANE").With(Env...).With(state).Adopt()
}

// stateHome holds the trees of the projects whose test gives them no home.
func stateHome() string {
	return safefile.Resolve(filepath.Join(os.TempDir(), fmt.Sprint("overstory-test-state-", os.Getuid())))
}

// removeTrees removes what the projects under dir have in stateHome.
func removeTrees(dir string) {
	folders, _ := filepath.Glob(filepath.Join(stateHome(), "overstory", "*")) // the pattern is valid
	for _, folder := range folders {
		owner, _ := os.ReadFile(filepath.Join(folder, "overstory-project.json")) // another test may have removed it
		if strings.Contains(string(owner), dir+"/") {
			_ = os.RemoveAll(folder) // it is a temporary folder
		}
	}
}

// Repo is a repository in a temporary folder. Its methods fail the test when
// they fail.
type Repo struct {
	T   testing.TB
	Dir string
}

// NewRepo returns a repository on main with one commit, in a path with a space.
func NewRepo(t testing.TB) Repo {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	t.Cleanup(func() { removeTrees(filepath.Dir(parent)) })
	r := Repo{t, filepath.Join(parent, "my project")}
	r.Write("README.md", "# A project\n")
	r.Git("init", "-q", "-b", "main")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
	r.Commit("First commit")
	return r
}

// At returns the same helpers for another checkout.
func (r Repo) At(dir string) Repo { return Repo{r.T, dir} }

// Git runs git and returns its trimmed output.
func (r Repo) Git(args ...string) string {
	r.T.Helper()
	out, err := proc.Cmd{
		Args: append([]string{"git"}, args...),
		Dir:  r.Dir,
		Env:  git.Env(os.Environ()).With(Env...),
	}.Output(r.T.Context())
	if err != nil {
		r.T.Fatalf("git %s: %v", proc.Quote(args...), err)
	}
	return strings.TrimSpace(string(out))
}

// Write writes a file and the folders above it.
func (r Repo) Write(name, content string) {
	r.T.Helper()
	path := filepath.Join(r.Dir, name)
	Must(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(r.T, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content.
func (r Repo) Read(name string) string {
	r.T.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	Must(r.T, err)
	return string(data)
}

// Commit commits everything and returns the commit's id.
func (r Repo) Commit(message string) string {
	r.T.Helper()
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", message)
	return r.Git("rev-parse", "HEAD")
}

// Must fails the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done reports true. Its limit is only there to end a
// test that hangs.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Reference returns the path of sample data that other programs wrote, which
// is kept outside this repository, or skips the test if there is none.
// TEST_REFERENCE_DATA names the folder.
func Reference(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("TEST_REFERENCE_DATA")
	if checkout, err := git.Find("."); dir == "" && err == nil {
		dir = filepath.Join(checkout.Top, "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no reference data for %s: set TEST_REFERENCE_DATA", name)
	}
	return path
}
