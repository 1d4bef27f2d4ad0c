// Package modestate keeps the state of execution modes such as ralph and
// autopilot: one JSON object for each mode, either a session's own or, with no
// session, shared. No mode or session id can name a path outside the folder.
package modestate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// State is what a mode has recorded.
type State map[string]any

// Int returns a whole number of the state, or 0.
func (s State) Int(key string) int {
	number, _ := s[key].(json.Number)
	n, _ := number.Float64()
	return int(n)
}

// Store is one folder of state files.
type Store struct {
	Dir string
	Now func() time.Time // nil is time.Now
}

// Open returns the store for a session that stands in dir: .omc/state in its
// checkout or, with OMC_STATE_DIR, a folder there that all worktrees of the
// repository share and outlive.
func Open(ctx context.Context, dir string, env proc.Env) Store {
	dir = safefile.Resolve(dir)
	top, main, origin := dir, dir, ""
	central := env.Get("OMC_STATE_DIR")
	if checkout, err := git.Find(dir); err == nil {
		top, main = checkout.Top, filepath.Clean(checkout.CommonDir)
		if filepath.Base(main) == ".git" {
			main = filepath.Dir(main)
		}
		if central != "" {
			origin = git.Repo{Dir: top}.Origin(ctx)
		}
	}
	if central == "" {
		return Store{Dir: filepath.Join(top, ".omc", "state")}
	}
	if origin == "" {
		origin = main
	}
	sum := sha256.Sum256([]byte(origin))
	return Store{Dir: filepath.Join(central, fmt.Sprintf("%s-%x", safeName(filepath.Base(main)), sum[:8]), "state")}
}

// Status is one state file.
type Status struct {
	Mode    string `json:"mode"`
	Session string `json:"session_id,omitempty"`
	Active  bool   `json:"active"`
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"` // why the file cannot be read
}

// State returns a mode's state, which is empty if there is none.
func (s Store) State(mode, session string) (State, error) {
	status, err := s.Read(mode, session)
	if status.Problem != "" {
		err = fault.New(fault.Invalid, "cannot read %s: %s", status.Path, status.Problem).Hint("write the state again, or clear it")
	}
	return status.State, err
}

// Read describes a mode's file, which may be missing or unreadable.
func (s Store) Read(mode, session string) (Status, error) {
	path, err := s.path(mode, session)
	if err != nil {
		return Status{}, err
	}
	status := Status{Mode: mode, Session: session, Path: path, State: State{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return status, nil
	}
	status.Exists = true
	if err == nil {
		err = status.fill(data)
	}
	if err != nil {
		status.Problem = err.Error()
	}
	return status, nil
}

func (st *Status) fill(data []byte) error {
	state, err := jsonc.Object(data)
	if err != nil {
		return err
	}
	delete(state, "_meta")
	owner, _ := state["session_id"].(string)
	st.State, st.Active = state, state["active"] == true && (owner == "" || st.Session == "" || owner == st.Session)
	return nil
}

// Write replaces a mode's state. Autopilot's is merged instead, key by key,
// since each of its phases adds its own.
func (s Store) Write(ctx context.Context, mode, session string, state State) (Status, error) {
	return s.Update(ctx, mode, session, "state_write", func(old Status) State {
		if mode != "autopilot" {
			clear(old.State)
		}
		maps.Copy(old.State, state)
		return old.State
	})
}

// Update replaces a mode's state with what change makes of it, under a lock.
func (s Store) Update(ctx context.Context, mode, session, by string, change func(Status) State) (Status, error) {
	path, err := s.path(mode, session)
	if err == nil {
		err = checkWritable(mode)
	}
	if err == nil {
		// State is never something to commit, and agents run git add -A.
		err = safefile.Update(ctx, filepath.Join(s.Dir, ".gitignore"), 0o644, func([]byte) ([]byte, error) { return []byte("*\n"), nil })
	}
	if err != nil {
		return Status{}, err
	}
	err = safefile.Update(ctx, path, 0o600, func(data []byte) ([]byte, error) {
		old := Status{Mode: mode, Session: session, State: State{}}
		_ = old.fill(data) // an unreadable state is replaced like any other
		state := change(old)
		delete(state, "_meta")
		if err := checkSize(state); err != nil {
			return nil, err
		}
		state["_meta"] = s.meta(mode, session, by)
		data, err := json.MarshalIndent(state, "", "  ")
		return append(data, '\n'), err
	})
	if err != nil {
		return Status{}, err
	}
	return s.Read(mode, session)
}

func (s Store) meta(mode, session, by string) map[string]any {
	now := time.Now
	if s.Now != nil {
		now = s.Now
	}
	meta := map[string]any{"mode": mode, "sessionId": nil, "updatedAt": now().UTC().Format("2006-01-02T15:04:05.000Z"), "updatedBy": by}
	if session != "" {
		meta["sessionId"] = session
	}
	return meta
}

// Clear deletes one state file, and reports whether there was one. Without a
// session that is the shared file only.
func (s Store) Clear(mode, session string) (bool, error) {
	path, err := s.path(mode, session)
	if err != nil {
		return false, err
	}
	err = os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// List returns the state files of a mode and a session. An empty mode stands
// for all modes, and an empty session for the shared files and all sessions.
// A file that was asked for by its mode is listed even if it is missing.
func (s Store) List(mode, session string) ([]Status, error) {
	modes, sessions := Modes(), []string{session}
	if mode != "" {
		modes = []string{mode}
	}
	if session == "" {
		entries, _ := os.ReadDir(filepath.Join(s.Dir, "sessions"))
		for _, entry := range entries {
			if checkSession(entry.Name()) == nil {
				sessions = append(sessions, entry.Name())
			}
		}
	}
	list := []Status{}
	for _, id := range sessions {
		for _, name := range modes {
			status, err := s.Read(name, id)
			if err != nil {
				return nil, err
			}
			if status.Exists || (name == mode && id == session) {
				list = append(list, status)
			}
		}
	}
	return list, nil
}

// Active returns the active modes of a session, or of all if it is empty.
func (s Store) Active(session string) ([]Status, error) {
	list, err := s.List("", session)
	return slices.DeleteFunc(list, func(st Status) bool { return !st.Active }), err
}

func (s Store) path(mode, session string) (string, error) {
	if err := checkMode(mode); err != nil {
		return "", err
	}
	if session == "" {
		return filepath.Join(s.Dir, mode+"-state.json"), nil
	}
	return filepath.Join(s.Dir, "sessions", session, mode+"-state.json"), checkSession(session)
}
