package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as NAME=value entries. Its methods return copies.
type Env []string

// Get returns the value of name, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// LookPath returns the program that name stands for: the file itself if name is
// an absolute path, and otherwise the first on e's PATH, which need not be ours.
func (e Env) LookPath(name string) (path string, found bool) {
	dirs := filepath.SplitList(e.Get("PATH"))
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

// With returns e with the NAME=value entries set.
func (e Env) With(entries ...string) Env {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return append(e.Without(names...), entries...)
}

// Without returns e without the named variables. A name that ends in *
// stands for all that start with it.
func (e Env) Without(names ...string) Env {
	return e.filter(names, false)
}

// Only returns the named variables of e. Names are read as by Without.
func (e Env) Only(names ...string) Env {
	return e.filter(names, true)
}

func (e Env) filter(names []string, keep bool) Env {
	kept := Env{} // never nil, which would mean "inherit"
	for _, entry := range e {
		named := slices.ContainsFunc(names, func(name string) bool {
			prefix, wild := strings.CutSuffix(name, "*")
			if !wild {
				prefix += "="
			}
			return strings.HasPrefix(entry, prefix)
		})
		if named == keep {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Adopt makes e this process's own environment.
func (e Env) Adopt() {
	os.Clearenv()
	for _, entry := range e {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // an entry that it refuses is no variable
	}
}
