package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// TestScripts runs the stories in testdata. Beside testscript's own commands:
//
//	repo [BRANCH]             commit the files under repo/ to a new repository, and go there
//	await PATTERN COMMAND...  run COMMAND until its output matches
//	status N COMMAND...       run COMMAND, which must exit with N
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Vars = proc.Env(env.Vars).With(testkit.Env...).With("HOME="+home, "TMUX_TMPDIR="+socketDir(t), "LANG=C.UTF-8")
			stop := proc.Cmd{Args: []string{programPath(t), "stop", "--all"}, Dir: filepath.Join(env.WorkDir, "repo"), Env: env.Vars}
			env.Defer(func() { _ = stop.Run(context.Background()) }) // there may be no project
			return os.Mkdir(home, 0o755)
		},
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"repo": repo, "await": await, "status": exitStatus},
		RequireExplicitExec: true,
	})
}

func repo(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs("repo")
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(ts.Chdir(dir))
	for _, command := range [][]string{
		{"init", "-q", "-b", append(args, "main")[0]},
		{"config", "user.name", "Test"},
		{"config", "user.email", "test@example.com"},
		{"add", "-A"},
		{"commit", "-q", "--allow-empty", "-m", "First commit"},
	} {
		ts.Check(ts.Exec("git", command...))
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(30 * time.Millisecond) {
		if _ = ts.Exec(args[1], args[2:]...); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("gave up waiting for %s to print %q", strings.Join(args[1:], " "), args[0])
}

func exitStatus(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(proc.ExitCode(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}
