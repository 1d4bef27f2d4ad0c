package modestate_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/modestate"
)

func write(t *testing.T, s modestate.Store, mode, session string, state modestate.State) modestate.Status {
	t.Helper()
	status, err := s.Write(t.Context(), mode, session, state)
	testkit.Must(t, err)
	return status
}

func active(t *testing.T, s modestate.Store, session string) (names string) {
	t.Helper()
	list, err := s.Active(session)
	testkit.Must(t, err)
	for _, status := range list {
		names += status.Session + "/" + status.Mode + " "
	}
	return strings.TrimSpace(names)
}

func TestSessionAndSharedFilesAreApart(t *testing.T) {
	repo := testkit.NewRepo(t)
	repo.Write("sub/.keep", "")
	repo.Commit("Add a folder")
	s := modestate.Open(t.Context(), filepath.Join(repo.Dir, "sub"), nil)
	write(t, s, "ralph", "", modestate.State{"active": true})
	own := write(t, s, "ralph", "abc", modestate.State{"active": true, "iteration": 3})
	write(t, s, "team", "abc", modestate.State{"active": "true"})
	write(t, s, "ultraqa", "abc", modestate.State{"active": true, "session_id": "other"})
	repo.Write(".omc/state/sessions/abc/ralplan-state.json", `{"active": true`)

	info, err := os.Stat(filepath.Join(repo.Dir, ".omc/state/sessions/abc/ralph-state.json"))
	if err != nil || info.Mode().Perm() != 0o600 || own.State.Int("iteration") != 3 || own.State["_meta"] != nil {
		t.Errorf("the file: %v, %v, %v", info, err, own)
	}
	if !strings.Contains(repo.Read(".omc/state/ralph-state.json"), `"sessionId": null`) || repo.Git("status", "--porcelain") != "" {
		t.Error("_meta is missing, or git sees the state")
	}
	if all, new := active(t, s, ""), active(t, s, "new"); all != "/ralph abc/ralph" || new != "" {
		t.Errorf("active: %q, and for a new session %q", all, new)
	}
	for _, want := range []bool{true, false} {
		if found, err := s.Clear("ralph", ""); found != want || err != nil || active(t, s, "") != "abc/ralph" {
			t.Errorf("clear: %v, %v, leaving %q", found, err, active(t, s, ""))
		}
	}
}

func TestOnlyAutopilotMerges(t *testing.T) {
	s := modestate.Store{Dir: t.TempDir()}
	for mode, want := range map[string]int{"autopilot": 2, "ralph": 1} {
		write(t, s, mode, "", modestate.State{"a": 1})
		if got := write(t, s, mode, "", modestate.State{"b": 2}); len(got.State) != want {
			t.Errorf("%s: %v", mode, got.State)
		}
	}
}

func TestCentralStateOutlivesItsWorktree(t *testing.T) {
	repo, central := testkit.NewRepo(t), t.TempDir()
	env := []string{"OMC_STATE_DIR=" + central}
	for _, identity := range []string{repo.Dir, "https://example.com/a.git"} {
		if identity != repo.Dir {
			repo.Git("remote", "add", "origin", identity)
		}
		tree := filepath.Join(t.TempDir(), "tree")
		repo.Git("worktree", "add", "-q", "--detach", tree)
		write(t, modestate.Open(t.Context(), tree, env), "ralph", "abc", modestate.State{"active": true})
		repo.Git("worktree", "remove", tree)

		s, sum := modestate.Open(t.Context(), repo.Dir, env), sha256.Sum256([]byte(identity))
		if want := fmt.Sprintf("%s/my_project-%x/state", central, sum[:8]); s.Dir != want || active(t, s, "") != "abc/ralph" {
			t.Errorf("%s has %q; want it in %s", s.Dir, active(t, s, ""), want)
		}
	}
}

func TestRefusals(t *testing.T) {
	deep, wide := any(1), modestate.State{}
	for range 10 {
		deep = []any{deep}
	}
	for i := range 101 {
		wide[fmt.Sprint(i)] = i
	}
	s := modestate.Store{Dir: filepath.Join(t.TempDir(), "state")}
	for i, c := range []struct {
		mode, session string
		state         modestate.State
		want          fault.Code
	}{
		{"../ralph", "", nil, fault.Invalid},
		{"ralph", "..", nil, fault.Invalid},
		{"ralph", "a/../../b", nil, fault.Invalid},
		{"ralph", "-a", nil, fault.Invalid},
		{"ralph", strings.Repeat("a", 257), nil, fault.Invalid},
		{"ultragoal", "", nil, fault.Forbidden},
		{"ralph", "", modestate.State{"a": deep}, fault.Limit},
		{"ralph", "", wide, fault.Limit},
		{"ralph", "", modestate.State{"a": strings.Repeat("x", 1<<20)}, fault.Limit},
		{"ralph", "", modestate.State{"current_phase": strings.Repeat("x", 201)}, fault.Limit},
	} {
		if _, err := s.Write(t.Context(), c.mode, c.session, c.state); fault.CodeOf(err) != c.want {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if list, _ := s.List("", ""); len(list) > 0 {
		t.Errorf("written: %v", list)
	}
}
