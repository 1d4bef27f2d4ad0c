package boulder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

const schemaVersion = 2

// Store is the boulder file of the checkout at Root.
type Store struct {
	Root string
	Now  func() time.Time // nil is time.Now
}

// Path returns the file.
func (s Store) Path() string { return filepath.Join(s.Root, omo.Folder, "boulder.json") }

func (s Store) now() Stamp {
	if s.Now == nil {
		return stamp(time.Now())
	}
	return stamp(s.Now())
}

// Read returns the state, which is empty if the file is missing or damaged.
func (s Store) Read() State {
	data, _ := os.ReadFile(s.Path())
	f, _ := readFile(data)
	return f.state()
}

// Damaged reports whether there is a file that Read can make nothing of.
func (s Store) Damaged() bool {
	data, err := os.ReadFile(s.Path())
	_, raw := parse(data)
	return err == nil && raw == nil
}

// Clear forgets every work.
func (s Store) Clear(ctx context.Context) error {
	if _, err := os.Stat(s.Path()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return safefile.Update(ctx, s.Path(), 0o644, func(old []byte) ([]byte, error) {
		if _, raw := parse(old); raw == nil {
			if err := s.setAside(old); err != nil {
				return nil, err
			}
		}
		return old, os.Remove(s.Path())
	})
}

// file is what we understand of the JSON. Its root mirrors the current work,
// for the programs that know of only one.
type file struct {
	Version  int              `json:"schema_version,omitempty"`
	ActiveID string           `json:"active_work_id,omitempty"`
	Works    map[string]*Work `json:"works,omitempty"`
	Work
}

// parse returns data as we understand it and as it is, or nil if it is damaged.
func parse(data []byte) (file, map[string]any) {
	f, ok := readFile(data)
	if !ok {
		return file{}, nil
	}
	raw, _ := jsonc.Object(data) // it has just been read as one
	return f, raw
}

// readFile returns data as we understand it, unless it is damaged.
func readFile(data []byte) (f file, ok bool) {
	_ = jsonc.Unmarshal(data, &f) // a field of the wrong type is left unset
	legacy := f.Plan != "" && f.PlanName != "" && f.StartedAt != ""
	if f.Works == nil && !legacy {
		return file{}, false
	}
	return f, true
}

func (f file) state() State {
	s := State{f.ActiveID, map[string]*Work{}}
	for id, w := range f.Works {
		if w != nil {
			s.works[id] = w
		}
	}
	if len(s.works) == 0 && f.Plan != "" {
		s.activeID = f.PlanName + "-legacy"
		s.works[s.activeID] = &f.Work
	}
	for id, w := range s.works {
		w.ID = id
		sessions, origins := w.Sessions, w.Origins
		w.Sessions, w.Origins = []string{}, map[string]Origin{}
		for session, origin := range origins {
			w.Origins[SessionID(fileRuntime, session)] = origin
		}
		for _, session := range sessions {
			w.add(session, Direct)
		}
	}
	return s
}

func (s State) file() file {
	current, _ := s.Current()
	f := file{schemaVersion, current.ID, s.works, current}
	f.ID, f.StaleSince = "", ""
	return f
}

// update applies change to the state under the folder's lock.
func (s Store) update(ctx context.Context, change func(*State) error) error {
	if err := omo.MakeFolder(s.Root); err != nil {
		return err
	}
	return safefile.Update(ctx, s.Path(), 0o644, func(old []byte) ([]byte, error) {
		f, raw := parse(old)
		if f.Version > schemaVersion {
			return nil, fault.New(fault.Unavailable, "%s has schema version %d, and this release writes %d", s.Path(), f.Version, schemaVersion).
				Hint("upgrade overstory")
		}
		before, state := plain(f), f.state()
		if err := change(&state); err != nil {
			return nil, err
		}
		if raw == nil {
			if err := s.setAside(old); err != nil {
				return nil, err
			}
		}
		data, err := json.MarshalIndent(patch(raw, before, plain(state.file())), "", "  ")
		return append(data, '\n'), err
	})
}

func (s Store) setAside(damaged []byte) error {
	if len(bytes.TrimSpace(damaged)) == 0 {
		return nil
	}
	aside, err := os.CreateTemp(filepath.Dir(s.Path()), "boulder.json.damaged-*")
	if err != nil {
		return err
	}
	_, err = aside.Write(damaged)
	return errors.Join(err, aside.Sync(), aside.Close())
}

func plain(f file) (object map[string]any) {
	data, _ := json.Marshal(f) // it holds only strings and numbers
	_ = json.Unmarshal(data, &object)
	return object
}

// patch makes in raw the changes that lead from before to after, and no others.
func patch(raw, before, after map[string]any) map[string]any {
	if raw == nil {
		return after
	}
	for key, value := range before {
		if _, kept := after[key]; !kept && value != nil {
			delete(raw, key)
		}
	}
	for key, value := range after {
		if inner, ok := value.(map[string]any); ok {
			rawInner, _ := raw[key].(map[string]any)
			beforeInner, _ := before[key].(map[string]any)
			raw[key] = patch(rawInner, beforeInner, inner)
		} else if !reflect.DeepEqual(before[key], value) {
			raw[key] = value
		}
	}
	return raw
}

// add lists a session once, and keeps the origin that it had.
func (w *Work) add(session string, origin Origin) {
	if session == "" {
		return
	}
	session = SessionID(fileRuntime, session)
	if !slices.Contains(w.Sessions, session) {
		w.Sessions = append(w.Sessions, session)
	}
	if w.Origins[session] == "" {
		w.Origins[session] = origin
	}
}
