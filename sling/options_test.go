package sling_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/sling"
)

func expectRefusal(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error of the kind %v that says %q", err, kind, words)
	}
}

func TestOpenNeedsAProject(t *testing.T) {
	_, err := sling.Open(t.Context(), t.TempDir(), sling.Options{})
	expectRefusal(t, err, sling.ErrUnavailable, "git init")
	_, err = sling.Open(t.Context(), testkit.NewRepo(t).Dir, sling.Options{})
	expectRefusal(t, err, sling.ErrUnavailable, "overstory init")
}

func TestASlingerThatCannotStartAgentsSaysWhyAndStillStopsThem(t *testing.T) {
	good, repo := open(t)
	_, err := good.Sling(t.Context(), sling.Request{Name: "b1", Task: "t-1", Command: stay})
	testkit.Must(t, err)
	repo.Write("text", "not a program")
	for _, c := range []struct{ exe, config, words string }{
		{"", "", "Exe is empty"},
		{"no-such-overstory", "", "no-such-overstory, which is not a program"},
		{filepath.Join(repo.Dir, "text"), "", "text, which is not a program"},
		{repo.Dir, "", "which is not a program"},
		{program(), "run: [", "config.yaml"},
	} {
		repo.Write(".overstory/config.yaml", c.config)
		s, err := sling.Open(t.Context(), repo.Dir, sling.Options{Exe: c.exe})
		testkit.Must(t, err)
		if _, err := s.Stop(t.Context(), "b1", agents.Stopped, ""); err != nil || s.Alive("b1") {
			t.Errorf("b1 was not stopped: %v", err)
		}
		_, err = s.Resume(t.Context(), "b1", "")
		expectRefusal(t, err, sling.ErrInvalid, c.words)
		_, err = s.Sling(t.Context(), sling.Request{Name: "b2", Task: "t-3", Command: stay})
		expectRefusal(t, err, sling.ErrInvalid, c.words)
		testkit.Must(t, s.Close())
	}
}

func TestARelativeExeAndNoEnvGiveAnAgentThatCanWork(t *testing.T) {
	_, repo := open(t)
	testkit.Must(t, os.Symlink(program(), filepath.Join(repo.Dir, "tool")))
	t.Chdir(repo.Dir)
	t.Setenv("GREETING", "hello")
	s, err := sling.Open(t.Context(), ".", sling.Options{Exe: "./tool"})
	testkit.Must(t, err)
	defer func() { _ = s.Close() }()
	a, err := s.Sling(t.Context(), sling.Request{Name: "b1", Task: "t-1", Command: `overstory status && touch "$GREETING"; ` + stay})
	testkit.Must(t, err)
	testkit.Eventually(t, "the agent has our environment and the program", func() bool {
		_, err := os.Stat(filepath.Join(a.Worktree, "hello"))
		return err == nil
	})
}
