package sling

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Resumed is an agent that was started again.
type Resumed struct {
	agents.Agent
	// Saved is the ref that holds what a command's earlier run left, if anything.
	Saved string
}

// Resume starts an agent that has ended again, in its worktree, and tells it
// news. A model keeps its edits, and its conversation where its runtime can. A
// command cannot pick up where it stopped, so it starts over on a clean tree at
// the target's tip.
func (s *Slinger) Resume(ctx context.Context, name, news string) (r Resumed, err error) {
	err = s.exclusively(ctx, name, func(a agents.Agent) error {
		if a.Running() {
			return fault.New(fault.Invalid, "%s is running", name).Hint("look at it with: overstory attach %s", name)
		}
		if a.Cleared {
			return fault.New(fault.Invalid, "the worktree of %s has been cleaned away", name).Hint("start a new agent with: overstory sling")
		}
		if err := s.admit(ctx, a); err != nil {
			return err
		}
		if err := checkVacated(a); err != nil {
			return err
		}
		if _, err := s.choose(ctx, Request{Role: a.Role, Runtime: a.Runtime, Command: a.Command, On: a.On}); err != nil {
			return err
		}
		if err := s.sites.For(a).End(ctx, a); err != nil {
			return err
		}
		if a.Branch != "" {
			if a, err = s.state.RecordWorktree(ctx, a, s.trees.Path(name)); err != nil {
				return err
			}
		}
		if r.Saved, err = s.readyTree(ctx, a); err != nil {
			return err
		}
		if err := s.db.Write(ctx, func(ctx context.Context) error {
			if err := s.checkSlot(ctx, a, name); err != nil {
				return err
			}
			a, err = s.state.Record(ctx, name, agentstate.Launched{})
			return err
		}); err != nil {
			return err
		}
		if r.Agent, err = s.launch(ctx, a, news); err != nil {
			return errors.Join(err, s.abandon(context.WithoutCancel(ctx), a, err))
		}
		return nil
	})
	return r, err
}

// readyTree gets the worktree of an agent with no process ready for its next.
func (s *Slinger) readyTree(ctx context.Context, a agents.Agent) (saved string, err error) {
	if a.Branch == "" {
		return "", nil
	}
	if _, err := s.treesOf(a).Restore(ctx, a.Name, a.Branch); err != nil {
		return "", err
	}
	if a.Command != "" {
		tip, err := s.repo.Resolve(ctx, git.Branch(a.Target))
		if err != nil {
			return "", err
		}
		if saved, err = s.trees.Reset(ctx, a.Name, tip); err != nil {
			return saved, err
		}
		return saved, s.board.StartOver(ctx, a.Branch, tip)
	}
	if a.PID == 0 { // hooks that it inherited would fire beside ours
		if err := s.trees.Discard(ctx, a.Worktree, inheritedHooks); err != nil {
			return "", err
		}
	}
	checkout, err := git.Find(a.Worktree)
	if err != nil {
		return "", err
	}
	return "", os.RemoveAll(filepath.Join(checkout.GitDir, "index.lock")) // its git was killed with it
}

// abandon records that a launch failed.
func (s *Slinger) abandon(ctx context.Context, a agents.Agent, cause error) error {
	_, err := s.state.Record(ctx, a.Name, agentstate.LaunchFailed{Why: cause.Error()})
	return errors.Join(err, s.sites.For(a).End(ctx, a))
}

// Retake gives an agent that has ended its task and its files back, if it lost
// them when the task was parked and nobody has taken them since.
func (s *Slinger) Retake(ctx context.Context, name string) error {
	return s.db.Write(ctx, func(ctx context.Context) error {
		a, err := s.agents.Get(ctx, name)
		if err != nil {
			return err
		}
		if held, err := s.board.HeldBy(ctx, name); err != nil || len(held) > 0 {
			return err
		}
		sp := &spawn{Agent: a, request: Request{Delegated: a.ReadsInPlace()}}
		if err := s.takeTask(ctx, sp); err != nil {
			return err
		}
		return s.takeFiles(ctx, sp)
	})
}
