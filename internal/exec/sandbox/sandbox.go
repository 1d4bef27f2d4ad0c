// Package sandbox runs an agent's code where it can change nothing but its own worktree,
// with a loopback and processes of its own. Bubblewrap and slirp4netns do the isolating.
//
// The sandbox is on or off for a whole repository, by a file in git's own. So every
// process finds the same answer, and no way of starting a command can forget to pass it on.
package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Sandbox is that of one project.
type Sandbox struct {
	Project  layout.Layout
	Exe      string // this program
	Settings config.Sandbox
}

// Purpose is what a command is run for.
type Purpose string

// The purposes.
const (
	Agent Purpose = "agent"
	SetUp Purpose = "setup"
	Gate  Purpose = "gate" // also accept commands, and those that regenerate a file
	Hook  Purpose = "hook" // one of git's
)

// Via returns the proc.Cmd.Via for commands in dir. They run in the sandbox of its repository
// if that is on now, whatever an earlier one does to dir, and may write the worktree there.
func Via(purpose Purpose, dir string) func(context.Context, proc.Cmd) error {
	s, err := Of(dir)
	return func(ctx context.Context, cmd proc.Cmd) error {
		switch {
		case err != nil:
			return err
		case s == nil:
			return cmd.Run(ctx)
		}
		return s.Run(ctx, Job{Purpose: purpose}, cmd)
	}
}

// Of returns the sandbox of the repository that dir is in, or nil if that is off.
func Of(dir string) (*Sandbox, error) {
	folder, err := folderOf(dir)
	if err != nil {
		return nil, nil // what is in no repository has none
	}
	return load(folder)
}

func folderOf(dir string) (string, error) {
	here, err := git.Find(dir)
	return here.SandboxDir(), err
}

func load(folder string) (*Sandbox, error) {
	data, err := os.ReadFile(filepath.Join(folder, git.SandboxSettings))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var s Sandbox
	if err := cmp.Or(err, json.Unmarshal(data, &s)); err != nil {
		return nil, fault.New(fault.Unavailable, "the sandbox is on, and its settings cannot be read: %w", err).AsTrouble()
	}
	return &s, nil
}

// On reports whether a project's sandbox is on.
func On(project layout.Layout) bool {
	s, err := Of(project.Root)
	return s != nil || err != nil
}

// HasNamespaces reports whether a project's commands get ports and overlays of their own.
// Under a wrapper they do not.
func HasNamespaces(project layout.Layout) bool {
	s, _ := Of(project.Root)
	return s != nil && !s.Wrapped()
}

// Wrapped reports whether a wrapper of the user's choice stands in for bubblewrap.
func (s Sandbox) Wrapped() bool { return len(s.Settings.Command) > 0 }

// Update turns the sandbox on if the settings say so, and gives one that is on the
// settings as they are now.
func (s Sandbox) Update() error {
	if (s.Settings.Enabled || On(s.Project)) && s.OtherHolder() == "" {
		return s.TurnOn()
	}
	return nil
}

// OtherHolder returns the root of another project that has the repository's sandbox on, or "".
// Each of a person's linked worktrees can be a project.
func (s Sandbox) OtherHolder() string {
	on, _ := Of(s.Project.Root) // a damaged one is nobody's
	if on == nil || safefile.Same(on.Project.Root, s.Project.Root) {
		return ""
	}
	ours, _ := folderOf(s.Project.Root)
	if theirs, err := folderOf(on.Project.Root); err != nil || !safefile.Same(ours, theirs) || !on.Project.Initialised() {
		return "" // this project was moved or copied from there, or that one has gone
	}
	return on.Project.Root
}

// TurnOn has all that starts from now on run in the sandbox, or fail.
func (s Sandbox) TurnOn() error {
	folder, err := folderOf(s.Project.Root)
	if err != nil {
		return err
	}
	s.Project.Checkout = s.Project.Root
	if old, _ := load(folder); old != nil { // a damaged one is replaced
		s.Exe = cmp.Or(s.Exe, old.Exe)
	}
	data, _ := json.Marshal(s) // strings and numbers always marshal
	if old, _ := os.ReadFile(filepath.Join(folder, git.SandboxSettings)); bytes.Equal(old, data) {
		return nil
	}
	if err := s.writeHooks(folder); err != nil {
		return err
	}
	return safefile.Write(filepath.Join(folder, git.SandboxSettings), data, 0o600)
}

// TurnOff ends what TurnOn began. What runs in the sandbox stays there.
func (s Sandbox) TurnOff() error {
	folder, err := folderOf(s.Project.Root)
	if err != nil {
		return err
	}
	// The settings go first, since git passes over hooks that are missing.
	if err := os.RemoveAll(filepath.Join(folder, git.SandboxSettings)); err != nil {
		return err
	}
	return os.RemoveAll(folder)
}
