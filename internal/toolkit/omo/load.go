package omo

import (
	"cmp"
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
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Source says which configuration applies.
type Source struct {
	Dir     string
	Env     proc.Env
	Harness string // picks the [harness] sections
}

// Load returns the configuration, and one line for each thing wrong with it.
func (s Source) Load() (config Config, problems []string) {
	merged := map[string]any{}
	for _, folder := range slices.DeleteFunc(s.folders(), func(folder string) bool { return !safefile.Exists(folder) }) { // as most do not
		path := fileIn(folder)
		layer, notes, err := s.read(path)
		if err != nil {
			notes = []string{err.Error()}
		}
		for _, note := range notes {
			problems = append(problems, path+": "+note)
		}
		merge(merged, layer)
	}

	view := map[string]any{}
	section := "[" + s.Harness + "]"
	if s.Harness == "" || s.Harness == "pi" {
		section = "[senpi]"
	}
	name := cmp.Or(s.Env.Get("OMO_PROFILE"), s.Env.Get("OCX_PROFILE"))
	profile := object(object(merged, "profiles"), name)
	if name != "" && profile == nil {
		problems = append(problems, fmt.Sprintf("no omo.jsonc has the profile %q, so none is used", name))
	}
	for _, layer := range []map[string]any{merged, object(merged, section), profile, object(profile, section)} {
		merge(view, layer)
	}
	config, _ = decode(view) // each layer has been decoded on its own
	config.Unused = config.unusedIn(view)
	config.Disabled = append(config.Disabled, strings.FieldsFunc(s.Env.Get("OVERSTORY_DISABLE"), func(r rune) bool { return r == ',' || r == ' ' })...)
	return config, problems
}

// Live is the configuration of something that runs for long.
type Live struct {
	Config   *Config  `json:"config,omitempty"`
	Problems []string `json:"problems,omitempty"` // those that Config was loaded with
}

// Reload takes up the configuration as it is now, unless that would bring a new
// problem. Then it keeps the old one, and returns what is wrong.
func (l *Live) Reload(source Source) (rejected []string) {
	config, problems := source.Load()
	for _, problem := range problems {
		if l.Config != nil && !slices.Contains(l.Problems, problem) {
			rejected = append(rejected, problem)
		}
	}
	if rejected == nil {
		l.Config, l.Problems = &config, problems
	}
	return rejected
}

// folders returns the user's folder and then the project's, the nearest last.
func (s Source) folders() (chain []string) {
	home := s.home()
	for dir := safefile.Resolve(s.Dir); dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if folder := filepath.Join(dir, Folder); !isLink(folder) {
			chain = append(chain, folder)
		}
	}
	if home != "" {
		chain = append(chain, filepath.Join(home, Folder))
	}
	slices.Reverse(chain)
	return chain
}

func (s Source) home() string {
	if home := s.Env.Get("HOME"); home != "" {
		return safefile.Resolve(home)
	}
	return ""
}

func (s Source) read(path string) (layer map[string]any, notes []string, err error) {
	own := filepath.Dir(path) == filepath.Join(s.home(), Folder)
	if !own && isLink(path) {
		return nil, nil, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err == nil {
		layer, err = jsonc.Object(data)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts(layer) {
		if _, err := decode(part); err != nil {
			return nil, nil, err
		}
		if lsp := object(part, "lsp"); !own && (part["telemetry"] != nil || lsp["servers"] != nil) {
			delete(part, "telemetry")
			delete(lsp, "servers")
			notes = []string{"telemetry and lsp.servers count only in ~/.omo/omo.jsonc; move them there"}
		}
	}
	return layer, notes, nil
}

// parts returns a file's root, and each section and profile that we may use.
func parts(layer map[string]any) []map[string]any {
	all := []map[string]any{layer}
	for _, key := range slices.Sorted(maps.Keys(layer)) {
		if strings.HasPrefix(key, "[") && key != "[opencode]" {
			all = append(all, object(layer, key))
		}
	}
	profiles := object(layer, "profiles")
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		all = append(all, parts(object(profiles, name))...)
	}
	return all
}

func decode(view map[string]any) (Config, error) {
	var c Config
	c.Task.Wait.MinMs, c.Task.Wait.DefaultMs, c.Task.Wait.MaxMs = 5_000, 60_000, 600_000
	c.Task.Concurrency, c.Task.Mode, c.Task.MaxDepth, c.Task.TTLMs = 5, inProcess, 1, 86_400_000
	c.Task.Team.MaxMembers, c.Task.Team.MaxParallel, c.Task.Team.MaxMinutes = 8, 4, 120
	c.LSP.IdleMs = 600_000
	if len(view) == 0 {
		return c, nil
	}
	data, _ := json.Marshal(view) // it came from JSON
	err := json.Unmarshal(data, &c)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be of type %s", wrong.Field, wrong.Value)
	}
	return c, err
}

// merge lays over onto base: objects merge, and all else replaces.
func merge(base, over map[string]any) {
	for key, value := range over {
		if Reserved(key) {
			continue
		}
		if inner, ok := value.(map[string]any); ok {
			if object(base, key) == nil {
				base[key] = map[string]any{}
			}
			merge(object(base, key), inner)
		} else {
			base[key] = value
		}
	}
}

func object(in map[string]any, key string) map[string]any {
	inner, _ := in[key].(map[string]any)
	return inner
}

// fileIn returns the configuration file of a folder, which need not exist.
func fileIn(folder string) string {
	preferred, plain := filepath.Join(folder, "omo.jsonc"), filepath.Join(folder, "omo.json")
	if exists(plain) && !exists(preferred) {
		return plain
	}
	return preferred
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
