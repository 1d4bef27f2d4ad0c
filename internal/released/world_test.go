package released

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
)

// world is a person with a repository, on a machine that has no agent CLI.
// Nothing that they start outlives the test.
type world struct {
	testkit.Repo
	home   string
	bin    string // the only folder on PATH
	env    []string
	stored string // the snapshot that the repository was restored from, if any
}

// newWorld returns a world whose repository has no commit yet.
func newWorld(t *testing.T) *world {
	t.Helper()
	// A socket's path must be short, which one under t.TempDir is not.
	sockets, err := os.MkdirTemp("/tmp", "ov")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	top, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)

	w := &world{
		Repo: testkit.Repo{T: t, Dir: filepath.Join(top, "my project")},
		home: filepath.Join(top, "home"),
		bin:  filepath.Join(top, "bin"),
	}
	w.env = slices.Concat(testkit.Env, []string{
		"HOME=" + w.home, "PATH=" + w.bin, "TMUX_TMPDIR=" + sockets, "LANG=C.UTF-8", "TERM=xterm", "TZ=UTC",
	})
	for _, dir := range []string{w.Dir, w.home, w.bin} {
		testkit.Must(t, os.Mkdir(dir, 0o755))
	}
	elsewhere := map[string]string{"overstory": *program}
	for _, tool := range []string{"overstory", "git", "tmux", "sh", "sleep"} {
		path, err := exec.LookPath(cmp.Or(elsewhere[tool], tool))
		testkit.Must(t, err)
		testkit.Must(t, os.Symlink(path, filepath.Join(w.bin, tool)))
	}
	w.run("GIT_DEFAULT_REF_FORMAT=files git init -q -b main --template= --object-format=sha1")
	t.Cleanup(func() {
		_ = w.command(context.Background(), "overstory stop --all").Run() // there may be no project
	})
	return w
}

// firstCommit gives the repository an author and a commit.
func (w *world) firstCommit() {
	w.Git("config", "user.name", "Test")
	w.Git("config", "user.email", "test@example.com")
	w.Write("README.md", "# A project\n")
	w.Commit("First commit")
}

// command returns a line of shell, ready to run in the repository.
func (w *world) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.Env = w.Dir, w.env
	cmd.WaitDelay = time.Second
	return cmd
}

// outcome is how a command ended.
type outcome struct {
	status      int
	out, errOut string
}

// try runs a line of shell, however it ends.
func (w *world) try(line string) outcome {
	w.T.Helper()
	ctx, cancel := context.WithTimeout(w.T.Context(), 2*time.Minute) // only to end a test that hangs
	defer cancel()
	var out, errOut strings.Builder
	cmd := w.command(ctx, line)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		w.T.Fatalf("%s: %v\n%s", line, err, &errOut)
	}
	return outcome{cmd.ProcessState.ExitCode(), out.String(), errOut.String()}
}

// run runs a line of shell, which must succeed, and returns its trimmed output.
func (w *world) run(line string) string {
	w.T.Helper()
	o := w.try(line)
	if o.status != 0 {
		w.T.Fatalf("%s exited with %d:\n%s%s", line, o.status, o.out, o.errOut)
	}
	return strings.TrimSpace(o.out)
}

// runAll runs each line of a script, which must succeed.
func (w *world) runAll(script string) {
	w.T.Helper()
	for _, line := range lines(script) {
		w.run(line)
	}
}

// await runs a line of shell until its output holds want.
func (w *world) await(line, want string) {
	w.T.Helper()
	testkit.Eventually(w.T, line+" prints "+want, func() bool { return strings.Contains(w.try(line).out, want) })
}

// awaitPhase waits until an agent is in a phase.
func (w *world) awaitPhase(agent, phase string) {
	w.T.Helper()
	w.await("overstory inspect --no-tmux --json "+agent, `"phase":"`+phase+`"`)
}

// placeholders returns each path of this world, followed by what stands for it
// in testdata.
func (w *world) placeholders() []string {
	executable, err := filepath.EvalSymlinks(filepath.Join(w.bin, "overstory"))
	testkit.Must(w.T, err)
	return []string{w.Dir, "@ROOT@", w.home, "@HOME@", executable, "@PROGRAM@"}
}

// hidePaths replaces the paths of this world in text by placeholders. A worktree
// counts as being where the release made it, and where a link now leads to it.
func (w *world) hidePaths(text string) string {
	text = strings.ReplaceAll(text, layout.At(w.Dir).Trees().Worktrees(), filepath.Join(w.Dir, layout.Links))
	return strings.NewReplacer(w.placeholders()...).Replace(text)
}

// fillPaths undoes hidePaths.
func (w *world) fillPaths(text string) string {
	pairs := w.placeholders()
	slices.Reverse(pairs)
	return strings.NewReplacer(pairs...).Replace(text)
}

// lines returns the lines of a script, trimmed, and without blank ones.
func lines(script string) []string {
	var kept []string
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}
