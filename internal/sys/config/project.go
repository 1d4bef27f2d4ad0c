package config

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Of returns a project's settings, and always ones that can be used.
//
// A copy of the last files that loaded is kept in the project's state. It stands
// in when they are gone, so that git clean cannot take the gate away, and beside
// the error when they are invalid, so that a slip of the editor need not stop a
// team.
func Of(project layout.Layout) (Config, error) {
	path, name := Source(project), filepath.Base(project.Root)
	c, err := load(path, name)
	if err != nil {
		if c, failure := load(keptPath(project), name); failure == nil {
			return c, err
		}
		return Default(), err
	}
	if path == project.Config() {
		_ = copyFiles(path, keptPath(project)) // a read-only project can still be looked at
	}
	return c, nil
}

// HasLastValid reports whether the settings that Of returns beside an error are ones
// that the project has had, and not just the defaults.
func HasLastValid(project layout.Layout) bool {
	_, err := Load(keptPath(project))
	return err == nil && safefile.Exists(keptPath(project))
}

// Source returns the file that a project's settings are read from.
func Source(project layout.Layout) string {
	if _, err := os.Stat(project.Config()); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(keptPath(project)); err == nil {
			return keptPath(project)
		}
	}
	return project.Config()
}

// Written returns when a project's settings were last changed.
func Written(project layout.Layout) (last time.Time) {
	for _, path := range []string{project.Config(), LocalPath(project.Config())} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// Restore brings back the files that a project has lost, so that they can be
// edited.
func Restore(project layout.Layout) error { return copyFiles(Source(project), project.Config()) }

func keptPath(project layout.Layout) string {
	return filepath.Join(project.State, "config", "config.yaml")
}

// copyFiles makes the file at to, and the local one beside it, like those at from.
func copyFiles(from, to string) (err error) {
	for _, pair := range [][2]string{{from, to}, {LocalPath(from), LocalPath(to)}} {
		want, _ := os.ReadFile(pair[0]) // one that is missing sets nothing
		if have, _ := os.ReadFile(pair[1]); !bytes.Equal(have, want) {
			err = errors.Join(err, safefile.Write(pair[1], want, 0o644))
		}
	}
	return err
}

// RuntimeOf returns the runtime of a role's agents, unless they are given another.
func (c Config) RuntimeOf(role string) string {
	return cmp.Or(c.Runtime.Capabilities[role], c.Runtime.Default)
}
