package sling_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/front/cli"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/sling"
)

// TestMain lets the test binary stand in for overstory, which every pane runs.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(cli.Run(context.Background(), cli.System{Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
	}
	testkit.Isolate()
	dir, err := os.MkdirTemp("/tmp", "ov") // a socket's path must be short
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	check(os.Symlink(program(), filepath.Join(dir, "overstory")))
	check(os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")))
	check(os.Setenv("TMUX_TMPDIR", dir))
	m.Run()
}

func program() string {
	exe, _ := os.Executable()
	return exe
}

// newProject returns a project with the task t-1, and the epic t-2 over t-3.
func newProject() (dir string, remove func()) {
	dir, _ = os.MkdirTemp("", "sling")
	run := func(script string) {
		if _, err := proc.Shell(dir, script).Output(context.Background()); err != nil {
			panic(err)
		}
	}
	run(`git init -q -b main && git config user.name Test && git config user.email test@example.com &&
		git commit -q --allow-empty -m First && overstory init --gate true &&
		overstory task create One && overstory task create Epic --kind epic && overstory task create Leaf --parent t-2`)
	return dir, func() {
		run("overstory stop --all")
		_ = os.RemoveAll(dir)
	}
}

func open(t *testing.T) (*sling.Slinger, testkit.Repo) {
	dir, remove := newProject()
	t.Cleanup(remove)
	s, err := sling.Open(t.Context(), dir, sling.Options{Exe: program(), Env: os.Environ()})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s, testkit.Repo{T: t, Dir: dir}
}

const stay = "sleep 600"

func TestARefusedSpawnLeavesNothing(t *testing.T) {
	s, repo := open(t)
	for want, change := range map[string]func(*sling.Request){
		"cannot be an agent's name": func(r *sling.Request) { r.Name = "../b1" },
		"is reserved":               func(r *sling.Request) { r.Name = "orchestrator" },
		"no role named":             func(r *sling.Request) { r.Role = "poet" },
		"needs a task":              func(r *sling.Request) { r.Task = "" },
		"t-9":                       func(r *sling.Request) { r.Task = "t-9" },
		"no spec at":                func(r *sling.Request) { r.Spec = "nowhere.md" },
		"agents.maxDepth":           func(r *sling.Request) { r.Depth = 3 },
		"at the last moment": func(r *sling.Request) {
			r.Vet = func(context.Context, agents.Agent) error { return errors.New("at the last moment") }
		},
	} {
		req := sling.Request{Name: "b1", Task: "t-1", Files: []string{"a"}, Command: stay}
		change(&req)
		if _, err := s.Sling(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	owners, err := s.Owners(t.Context())
	if trees, _ := s.Worktrees().List(t.Context()); len(owners)+len(trees) > 0 || err != nil || repo.Git("branch") != "* main" {
		t.Errorf("left: %v, %v, %s, %v", owners, trees, repo.Git("branch"), err)
	}
	_, err = s.Sling(t.Context(), sling.Request{Name: "b1", Task: "t-1", Command: stay})
	testkit.Must(t, err)
}

func TestATakeoverInheritsEditsAndFiles(t *testing.T) {
	s, repo := open(t)
	old, err := s.Sling(t.Context(), sling.Request{Name: "old", Task: "t-1", Files: []string{"a"}, Command: stay})
	testkit.Must(t, err)
	repo.At(old.Worktree).Write("a", "half done")
	heir, err := s.Sling(t.Context(), sling.Request{Name: "heir", Takeover: "old", Command: stay})
	testkit.Must(t, err)
	owners, _ := s.Owners(t.Context())
	if repo.At(heir.Worktree).Read("a") != "half done" || heir.Task != "t-1" || len(owners) != 1 || owners["heir"][0] != "a" || s.Alive("old") {
		t.Errorf("the heir is %+v, and the owners are %v", heir, owners)
	}
}

func TestOnAnEpicASupervisorOverseesAndABuilderTakesALeaf(t *testing.T) {
	s, _ := open(t)
	for _, c := range [][2]string{{agents.Supervisor, "t-2"}, {agents.Builder, "t-3"}} {
		a, err := s.Sling(t.Context(), sling.Request{Name: c[0], Role: c[0], Task: "t-2", Command: stay})
		if err != nil || a.Task != c[1] {
			t.Errorf("the %s is on %q: %v", c[0], a.Task, err)
		}
	}
}
