// Package install adds our hooks, MCP server and skills to a person's own agent
// CLIs, and takes them out again.
//
// It changes nothing else in their settings, and is safe to repeat. Removing
// gives back the bytes that were there, apart from what the person has changed
// in between.
package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// part is what we put into one file. Both functions return the file's new
// content, and nil stands for no file.
type part struct {
	name, path  string
	add, remove func(old []byte) ([]byte, error)
}

// backup holds the original of a file that remove alone would not give back.
func (p part) backup() string { return p.path + ".before-overstory" }

// State is how much of a part is in place.
type State string

// The states of a part.
const (
	Installed State = "installed"
	Missing   State = "missing"
	Outdated  State = "outdated" // from another release, or another copy of the program
	Taken     State = "taken"    // the person has a file of their own there
)

// Report is how one CLI is set up.
type Report struct {
	Runtime   string       `json:"runtime"`
	Installed bool         `json:"installed"`
	Parts     []PartReport `json:"parts"`
}

// PartReport is the hooks, the MCP server or one skill.
type PartReport struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	State State  `json:"state"`
}

// Status changes nothing.
func (t Target) Status() (Report, error) {
	report := Report{Runtime: t.runtime, Installed: true}
	for _, p := range t.parts {
		state, err := p.state()
		if err != nil {
			return report, fault.New(fault.Invalid, "cannot use %s: %w", p.path, err).Hint("it was left as it is: repair it, then try again")
		}
		report.Installed = report.Installed && (state == Installed || state == Taken)
		report.Parts = append(report.Parts, PartReport{p.name, p.path, state})
	}
	return report, nil
}

// Install puts every part in place or, if a file cannot be read, none. With
// force, a person's own skill of the same name is set aside until Uninstall.
func (t Target) Install(ctx context.Context, force bool) (Report, error) {
	report, err := t.Status()
	for i, p := range t.parts {
		if err != nil {
			return report, err
		}
		if state := report.Parts[i].State; state != Installed && (state != Taken || force) {
			err = safefile.Update(ctx, p.path, 0o600, p.install)
		}
	}
	if err != nil {
		return report, err
	}
	return t.Status()
}

// Uninstall takes every part out.
func (t Target) Uninstall(ctx context.Context) (Report, error) {
	report, err := t.Status()
	if err != nil {
		return report, err
	}
	for i, p := range t.parts {
		if state := report.Parts[i].State; state != Installed && state != Outdated {
			continue
		}
		if err := safefile.Update(ctx, p.path, 0o600, p.uninstall); err != nil {
			return report, err
		}
		_ = os.Remove(p.backup()) // there seldom is one
		for dir := filepath.Dir(p.path); strings.HasPrefix(dir, t.dir+"/") && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return t.Status()
}

func (p part) state() (State, error) {
	old, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return Missing, nil
	}
	with, addErr := p.add(old)
	without, removeErr := p.remove(old)
	switch err := cmp.Or(err, addErr, removeErr); {
	case err != nil:
		return "", err
	case bytes.Equal(with, old):
		return Installed, nil
	case !bytes.Equal(without, old):
		return Outdated, nil
	case strings.HasPrefix(p.name, "skill"):
		return Taken, nil
	}
	return Missing, nil
}

func (p part) install(old []byte) ([]byte, error) {
	with, err := p.add(old)
	without, _ := p.remove(old)
	untouched := old != nil && bytes.Equal(without, old)
	if err == nil && untouched && (len(old) == 0 || !bytes.Equal(p.roundTrip(old), old)) {
		err = safefile.Write(p.backup(), old, 0o600)
	}
	return with, err
}

func (p part) uninstall(old []byte) ([]byte, error) {
	without, err := p.remove(old)
	if original, missing := os.ReadFile(p.backup()); missing == nil && bytes.Equal(p.roundTrip(original), without) {
		return original, err
	}
	if without == nil && err == nil {
		return old, os.Remove(p.path)
	}
	return without, err
}

func (p part) roundTrip(content []byte) []byte {
	with, _ := p.add(content) // what add cannot read, it has refused already
	without, _ := p.remove(with)
	return without
}
