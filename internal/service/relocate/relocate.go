// Package relocate follows a project whose folder has been moved or copied.
//
// Git ties a worktree to its repository by absolute paths, and a project's tmux
// server and processes are named for its path. So a project notes where it is, and
// can tell when it is somewhere else.
package relocate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/sling"
)

// Service is the whereabouts of one project.
type Service struct {
	Layout    layout.Layout
	Env       proc.Env // which says where tmux has its sockets
	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
}

// CheckStillThere fails once the project's folder has been moved or removed, or its
// board deleted. To go on would make a part of it anew in the old place, or work on a
// board that no other process sees.
func (s *Service) CheckStillThere() error {
	switch {
	case s.DB.InPlace():
		return nil
	case safefile.Exists(filepath.Dir(s.Layout.State)):
		return fault.New(fault.Unavailable, "%s has been deleted, and with it the record of tasks and agents; branches and worktrees are kept", s.Layout.BoardDB()).
			Hint("end the agents that still run, and see what they have left, with: overstory doctor --fix")
	}
	return fault.New(fault.Unavailable, "%s has been moved or removed", s.Layout.Root).
		Hint("if it was moved, go there and run: overstory doctor --fix")
}

// CheckPlace follows a move that touches no agent, and refuses after any other.
func (s *Service) CheckPlace(ctx context.Context) error {
	former, moved := s.Layout.FormerPlace()
	if !moved {
		return nil
	}
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return err
	}
	if len(team) > 0 {
		return fault.New(fault.Unavailable, "this repository was moved or copied from %s, and its agents' worktrees still point there", former.Root).
			Hint("run: overstory doctor --fix")
	}
	return s.Relocate(ctx, former)
}

// EndFormer stops the agents that were started before a move. A copy has none:
// a pane's lock moves with its file, but is not copied with it.
func (s *Service) EndFormer(ctx context.Context) error {
	former, moved := s.Layout.FormerPlace()
	if !moved {
		return nil
	}
	running, err := s.Agents.List(ctx, agents.Filter{Running: true})
	for _, a := range running {
		if !s.Slinger.Alive(a.Name) {
			continue
		}
		_, failure := s.Lifecycle.MarkEnded(ctx, a.Name, agentstate.Exited{Phase: agents.Stopped, Why: "its repository was moved"})
		left := proc.EndMarked(ctx, pane.Mark(former, a.Name))
		err = errors.Join(err, failure, left)
		tmux.Of(former, s.Env).Pane(a.Tmux).Close(ctx)
	}
	return err
}

// Relocate points the worktrees and the registry at where the project is now.
// It changes nothing in the former place. The folder of trees goes with a project that
// is moved. A copy has an empty one of its own, in which its worktrees are then missing.
func (s *Service) Relocate(ctx context.Context, former layout.Layout) error {
	trees, err := s.Layout.ClaimTrees(ctx, s.Env)
	if err != nil {
		return err
	}
	follow := func(path string) string {
		if isInOtherTrees(path, trees) {
			return filepath.Join(string(trees), filepath.Base(filepath.Dir(path)), filepath.Base(path))
		}
		if rest, ok := strings.CutPrefix(path+"/", former.Root+"/"); ok {
			return filepath.Join(s.Layout.Root, rest)
		}
		return path
	}
	home, err := git.Find(s.Layout.Root)
	if err != nil {
		return err
	}
	_, gone := os.Stat(filepath.Join(filepath.Dir(former.State), "HEAD"))
	for was, record := range home.Records() {
		dir := follow(was)
		ours := dir != was || treesAround(dir) == trees
		// Any other stays with the original, if there is one.
		if !ours && (gone == nil || !safefile.Exists(dir)) {
			continue
		}
		if err := record.Link(dir); err != nil {
			return err
		}
		if err := s.relink(record, dir, follow); err != nil {
			return err
		}
	}
	if err := s.DB.Write(ctx, func(ctx context.Context) error {
		team, err := s.Agents.List(ctx, agents.Filter{})
		for _, a := range team {
			if _, err := s.State.Record(ctx, a.Name, agentstate.Relocated{Worktree: follow(a.Worktree), Spec: follow(a.Spec)}); err != nil {
				return err
			}
		}
		return err
	}); err != nil {
		return err
	}
	return s.Layout.NotePlace()
}

// treesAround returns the folder of trees that holds the worktree at dir, if one does.
func treesAround(dir string) layout.Trees { return layout.Trees(filepath.Dir(filepath.Dir(dir))) }

// isInOtherTrees reports whether dir is a worktree in a folder of trees other than own.
func isInOtherTrees(dir string, own layout.Trees) bool {
	owner, _ := treesAround(dir).Owner()
	return owner.Root != "" && treesAround(dir) != own
}

// relink mends the links between a worktree that we made and the project.
func (s *Service) relink(record git.Record, dir string, follow func(string) string) error {
	if !layout.Adopted(string(record)) {
		return nil
	}
	if !safefile.Exists(dir) {
		return s.Layout.UnlinkTree(filepath.Base(dir))
	}
	entries, _ := os.ReadDir(filepath.Join(dir, layout.Folder)) // a scratch worktree has none
	for _, entry := range entries {
		link := filepath.Join(dir, layout.Folder, entry.Name())
		target, _ := os.Readlink(link)
		if follow(target) == target {
			continue
		}
		if err := os.Remove(link); err != nil {
			return err
		}
		if err := os.Symlink(follow(target), link); err != nil {
			return err
		}
	}
	return s.Layout.Adopt(dir)
}
