package omo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// A migration brings the settings of older files into one folder's omo.jsonc.
// The older files stay, since the programs that wrote them may still read them.
type migration struct {
	ID      string   `json:"id"`
	Sources []string `json:"sources"` // an earlier one wins
	folder  string
}

const (
	opencodeID = "2026-07-opencode-config-unification"
	codexID    = "2026-07-codex-config-jsonc"
)

// Migrate runs the migrations that are due, and returns a line about each.
// Settings already in omo.jsonc win, and its comments stay.
func (s Source) Migrate(ctx context.Context) (report []string) {
	for _, m := range s.migrations() {
		m.Sources = slices.DeleteFunc(m.Sources, func(path string) bool { return !exists(path) })
		if len(m.Sources) == 0 {
			continue
		}
		what := fmt.Sprintf("the settings of %s into %s", strings.Join(m.Sources, " and "), fileIn(m.folder))
		if done, err := m.run(ctx); err != nil {
			report = append(report, fmt.Sprintf("could not copy %s: %v", what, err))
		} else if done {
			report = append(report, "copied "+what)
		}
	}
	return report
}

func (s Source) migrations() (all []migration) {
	for _, folder := range s.folders() {
		old := filepath.Join(filepath.Dir(folder), ".opencode")
		if home := s.home(); filepath.Dir(folder) == home {
			old = filepath.Join(cmp.Or(s.Env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
			all = append(all, migration{codexID, []string{filepath.Join(folder, "config.jsonc")}, folder})
		} else if isLink(fileIn(folder)) {
			continue
		}
		m := migration{ID: opencodeID, folder: folder}
		for _, name := range []string{"oh-my-openagent.jsonc", "oh-my-openagent.json", "oh-my-opencode.jsonc", "oh-my-opencode.json"} {
			m.Sources = append(m.Sources, filepath.Join(old, name))
		}
		all = append(all, m)
	}
	return all
}

// run journals its intent, backs the file up, and rewrites it with the
// migration's id. A journal that outlives the rewrite belongs to a process that
// died before it could report, so the next one reports in its place.
func (m migration) run(ctx context.Context) (done bool, err error) {
	target, journal := fileIn(m.folder), filepath.Join(m.folder, ".migration-"+m.ID+".json")
	if err := MakeFolder(filepath.Dir(m.folder)); err != nil {
		return false, err
	}
	err = safefile.Update(ctx, target, 0o600, func(old []byte) ([]byte, error) {
		doc, err := jsonc.Parse(old)
		if err != nil {
			return nil, err
		}
		if applied, _ := doc.Get("_migrations").([]any); slices.Contains(applied, any(m.ID)) {
			return old, nil
		}
		if err := m.apply(doc); err != nil {
			return nil, err
		}
		intent, _ := json.Marshal(m)
		if err := safefile.Write(journal, intent, 0o600); err != nil || old == nil {
			return doc.Bytes(), err
		}
		return doc.Bytes(), safefile.Write(target+".before-"+m.ID, old, 0o600)
	})
	if err != nil {
		return false, err
	}
	// Of several processes, only one can remove it.
	err = os.Remove(journal)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (m migration) apply(doc *jsonc.Doc) error {
	for _, source := range m.Sources {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		settings, err := jsonc.Object(data)
		if err != nil {
			return err
		}
		delete(settings, "$schema")
		delete(settings, "_migrations")
		if m.ID == opencodeID {
			settings = sectioned(settings)
		}
		if _, err := decode(settings); err != nil {
			return err
		}
		if err := fill(doc, settings); err != nil {
			return err
		}
	}
	return doc.Append(m.ID, "_migrations")
}

// sectioned moves what only OpenCode understands into its own section.
func sectioned(settings map[string]any) map[string]any {
	shared := map[string]any{}
	for _, key := range []string{"agents", "categories"} {
		if value, ok := settings[key]; ok {
			shared[key] = value
			delete(settings, key)
		}
	}
	if len(settings) > 0 {
		shared["[opencode]"] = settings
	}
	return shared
}

// fill adds to doc the settings that it lacks.
func fill(doc *jsonc.Doc, settings map[string]any, path ...string) (err error) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		at := append(slices.Clip(path), key)
		switch doc.Get(at...).(type) {
		case nil:
			err = errors.Join(err, doc.Set(settings[key], at...))
		case map[string]any:
			err = errors.Join(err, fill(doc, object(settings, key), at...))
		}
	}
	return err
}
