package config

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/layout"
	"github.com/overstory-go/overstory/internal/safefile"
)

// Of returns a project's settings, and always ones that can be used.
//
// The last that loaded are kept in the project's state. They stand in when the
// file is gone, so that git clean cannot take the gate away, and beside the
// error when it is invalid, so that a slip of the editor need not stop a team.
func Of(project layout.Layout) (Config, error) {
	keptPath := filepath.Join(project.State, "last-config.json")
	kept, _ := os.ReadFile(keptPath) // there is none at first
	_, err := os.Stat(project.Config())
	gone := errors.Is(err, fs.ErrNotExist) && kept != nil

	c, err := Load(project.Config())
	if err != nil || gone {
		c = Default()
		_ = json.Unmarshal(kept, &c) // failing that, the defaults
		return c, err
	}
	if data, err := json.Marshal(c); err == nil && !bytes.Equal(data, kept) && project.Initialised() {
		_ = safefile.Write(keptPath, data, 0o600) // a read-only project can still be looked at
	}
	return c, nil
}

// DefaultTarget returns where work lands unless it is told otherwise: on the
// branch that the person has checked out or, on a detached HEAD, on the
// project's canonical branch.
func (c Config) DefaultTarget(ctx context.Context, project layout.Layout) (string, error) {
	branch, err := git.Repo{Dir: project.Checkout}.CurrentBranch(ctx)
	return cmp.Or(branch, c.Project.CanonicalBranch), err
}
