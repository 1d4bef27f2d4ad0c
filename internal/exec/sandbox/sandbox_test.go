package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// Nothing here starts bubblewrap. The tests that do are in package e2e.
func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

func TestPathsAreHiddenAsPeopleWriteThem(t *testing.T) {
	repo := testkit.NewRepo(t)
	for _, name := range []string{"home/.ssh/id", "home/.aws/config", "home/diary", "home/a.pem", "home/b.pem", "keys/ring", ".env.test", "web/.env.live"} {
		repo.Write(name, "")
	}
	r := run{
		Sandbox: Sandbox{Project: layout.At(repo.Dir), Settings: config.Sandbox{
			Hidden:   []string{"$HOME/diary", "~/*.pem", "!~/b.*", "**/.env.*", "!~/.aws", "$UNSET/README.md", "$MINE"},
			Writable: []string{"${HOME}/tool", "$UNSET/tool"},
		}},
		env: proc.Env{"HOME=" + repo.Dir + "/home", "TMUX_TMPDIR=" + repo.Dir, "GNUPGHOME=" + repo.Dir + "/keys", "AWS_SHARED_CREDENTIALS_FILE=/dev/null"},
	}
	short := func(paths []string) string { return strings.ReplaceAll(strings.Join(paths, " "), repo.Dir+"/", "") }
	paths, variables := r.hidden()
	if got := short(paths); got != ".env.test home/.ssh home/a.pem home/diary keys web/.env.live" || !slices.Contains(variables, "MINE") {
		t.Errorf("it hides %s, and the variables %s", got, variables)
	}
	if got := short(r.alsoWritable()); got != "home/tool" {
		t.Errorf("it lets a command write %s", got)
	}
}

func TestACommandCannotTakeTheNextOneOutOfTheSandbox(t *testing.T) {
	repo := testkit.NewRepo(t)
	tree := filepath.Join(t.TempDir(), "tree")
	repo.Git("worktree", "add", "-q", tree)
	testkit.Must(t, Sandbox{Project: layout.At(repo.Dir), Exe: "overstory", Settings: config.Sandbox{Command: []string{"env"}}}.TurnOn())
	via := Via(Gate, tree)
	testkit.Must(t, via(t.Context(), proc.Shell(tree, "rm .git")))
	if err := via(t.Context(), proc.Shell(tree, "true")); proc.ExitCode(err) >= 0 {
		t.Errorf("the command ran: %v", err)
	}
}

func TestTheSandboxStaysThatOfTheProjectWhichTurnedItOn(t *testing.T) {
	repo := testkit.NewRepo(t)
	project := func(name string) Sandbox {
		dir := filepath.Join(t.TempDir(), name)
		repo.Git("worktree", "add", "-q", dir)
		place, err := layout.Find(dir)
		testkit.Must(t, err)
		testkit.Must(t, os.Mkdir(place.State, 0o700))
		return Sandbox{Project: place}
	}
	first, second := project("first"), project("second")
	testkit.Must(t, first.TurnOn())
	testkit.Must(t, second.Update())
	if first.OtherHolder() != "" || second.OtherHolder() != first.Project.Root {
		t.Errorf("the first takes it for that of %q, and the second for that of %q", first.OtherHolder(), second.OtherHolder())
	}
	repo.Git("worktree", "remove", first.Project.Root)
	if holder := second.OtherHolder(); holder != "" {
		t.Errorf("it is still that of %s", holder)
	}
}
