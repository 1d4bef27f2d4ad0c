package project

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// Git ties a worktree to its repository by absolute paths, and a project's tmux
// server and processes are named for its path. So a project notes where it is,
// and can tell when its folder has been moved or copied.

func (p *Project) placeFile() string { return filepath.Join(p.Layout.State, "place.json") }

func (p *Project) notePlace() error {
	data, _ := json.Marshal(p.Layout) // strings always marshal
	return safefile.Write(p.placeFile(), data, 0o600)
}

// formerPlace returns where the project was, if that is not where it is.
func (p *Project) formerPlace() (former layout.Layout, moved bool) {
	if data, err := os.ReadFile(p.placeFile()); err != nil || json.Unmarshal(data, &former) != nil {
		_ = p.notePlace() // a project that cannot be written can still be looked at
		return former, false
	}
	there, _ := os.Stat(former.Root)
	here, _ := os.Stat(p.Layout.Root)
	return former, former.Root != p.Layout.Root && !os.SameFile(there, here)
}

// CheckStillThere fails once the project's folder has been moved or removed. To go
// on would make a part of it anew in the old place.
func (p *Project) CheckStillThere() error {
	if isThere(p.Layout.BoardDB()) {
		return nil
	}
	return fault.New(fault.Unavailable, "%s has been moved or removed", p.Layout.Root).
		Hint("if it was moved, go there and run: overstory doctor --fix")
}

// checkPlace follows a move that touches no agent, and refuses after any other.
func (p *Project) checkPlace(ctx context.Context) error {
	former, moved := p.formerPlace()
	if !moved {
		return nil
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return err
	}
	if len(team) > 0 {
		return fault.New(fault.Unavailable, "this repository was moved or copied from %s, and its agents' worktrees still point there", former.Root).
			Hint("run: overstory doctor --fix")
	}
	return p.relocate(ctx, former)
}

// endFormer stops the agents that were started before a move. A copy has none:
// a pane's lock moves with its file, but is not copied with it.
func (p *Project) endFormer(ctx context.Context) error {
	former, moved := p.formerPlace()
	if !moved {
		return nil
	}
	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	for _, a := range running {
		if !p.slinger.Alive(a.Name) {
			continue
		}
		_, failure := p.markEnded(ctx, a.Name, agents.Stopped, 0, "its repository was moved")
		err = errors.Join(err, failure, proc.EndMarked(ctx, pane.Mark(former, a.Name)))
		tmux.Of(former, p.Tmux.Env).Pane(a.Tmux).Close(ctx)
	}
	return err
}

// relocate points the worktrees and the registry at where the project is now.
// It changes nothing in the former place.
func (p *Project) relocate(ctx context.Context, former layout.Layout) error {
	follow := func(path string) string {
		if rest, ok := strings.CutPrefix(path+"/", former.Root+"/"); ok {
			return filepath.Join(p.Layout.Root, rest)
		}
		return path
	}
	home, err := git.Find(p.Layout.Root)
	if err != nil {
		return err
	}
	_, gone := os.Stat(filepath.Join(filepath.Dir(former.State), "HEAD"))
	for was, record := range home.Records() {
		// One outside the repository's folder stays with the original, if there is one.
		if dir := follow(was); dir != was || gone != nil && isThere(dir) {
			err = errors.Join(err, record.Link(dir), p.reconnect(dir, follow))
		}
	}
	if err != nil {
		return err
	}
	if err := p.db.Write(ctx, func(ctx context.Context) error {
		team, err := p.Agents.List(ctx, agents.Filter{})
		for _, a := range team {
			_, failure := p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
				a.Worktree, a.Spec = follow(a.Worktree), follow(a.Spec)
				a.Transcript = "" // an agent CLI finds a conversation by its folder
				return nil
			})
			err = errors.Join(err, failure)
		}
		return err
	}); err != nil {
		return err
	}
	return p.notePlace()
}

// reconnect mends the links from a worktree that we made to the project.
func (p *Project) reconnect(dir string, follow func(string) string) (err error) {
	entries, _ := os.ReadDir(filepath.Join(dir, layout.Folder)) // a person's own worktree has none
	for _, entry := range entries {
		link := filepath.Join(dir, layout.Folder, entry.Name())
		if target, _ := os.Readlink(link); follow(target) != target {
			err = errors.Join(err, os.Remove(link), os.Symlink(follow(target), link), p.Layout.Adopt(dir))
		}
	}
	return err
}
