// Package sling is the one way in which an agent starts, and the one way in
// which it stops.
//
// Starting reserves the agent's name, slot, task and files in one transaction,
// makes its worktree, writes its overlay and launches it in tmux, here or on a
// cluster. A failure at any step undoes the earlier ones, and Reap undoes what a
// crash left.
package sling

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/worktree"
)

// The codes of this package's own refusals, as an error's ErrorCode method
// returns them.
const (
	CodeOwned        = "owned"          // another agent has that file or that task
	CodeHierarchy    = "hierarchy"      // that parent cannot have that child
	CodeRunSpent     = "run_spent"      // the run has started all the agents that it may
	CodeDiedAtLaunch = "died_at_launch" // the agent CLI exited before its first turn
)

// Options are what a Slinger takes from its caller.
type Options struct {
	Exe string           // the overstory program, which panes and hooks run
	Env []string         // what agents inherit; nil is our own environment
	Now func() time.Time // nil is time.Now

	// Admit, if not nil, may refuse an agent that is about to start or resume.
	Admit func(context.Context, agents.Agent) error
}

// Slinger starts and stops the agents of one project.
type Slinger struct {
	exe    string
	env    proc.Env
	now    func() time.Time
	admit  func(context.Context, agents.Agent) error
	layout layout.Layout
	config config.Config
	repo   git.Repo
	sites  site.Sites

	db     *sqlite.DB
	agents *agents.Registry
	state  agentstate.Recorder
	board  *board.Store
	groups *group.Store
	trees  *worktree.Manager
	opened sqlite.Stores // those that it has opened itself

	proposed func(context.Context) ([]string, error)
	route    func(context.Context, string) (string, error)
	died     func(context.Context, agents.Agent) error
	cleared  func(ctx context.Context, a agents.Agent, saved string) error
}

// treesOf returns the manager that makes an agent's worktree. Nothing is built in
// the mirror of a remote agent's, so it is not set up.
func (s *Slinger) treesOf(a agents.Agent) *worktree.Manager {
	if a.Remote() {
		return s.trees.WithSetup("")
	}
	return s.trees
}

// Close closes the Slinger. Its agents keep running.
func (s *Slinger) Close() error { return s.opened.Close() }

// Worktrees returns the manager of the agents' worktrees.
func (s *Slinger) Worktrees() *worktree.Manager { return s.trees }

// Request describes an agent to start. Only Name is always needed.
type Request struct {
	Name  string
	Role  string   // "" is builder
	Task  string   // a card on the board; only a read-only role does without
	Spec  string   // a file that says more about the task
	Note  string   // anything else that the agent should know
	Files []string // the files, folders and globs that it is to own

	// Caller is the agent that asks, or "" for the owner. Parent defaults to it.
	Caller, Parent string
	// Depth, if not 0, must be what the parent's depth makes it.
	Depth int

	// Goal is what a coordinator is to reach.
	Goal string

	Runtime, Model string // "" takes the configuration's
	DefaultModel   bool   // leave the model to Runtime, whatever is named for the role
	Yolo           bool   // bypass the agent CLI's own permissions
	Command        string // do the task with this shell command instead of a model

	// Reasoning is minimal, low, medium, high, xhigh or max, and ContextSize a number of
	// tokens. A runtime that has no such setting keeps its own, as any does for a zero value.
	Reasoning   string
	ContextSize int

	// On is where it runs: "local", agents.Nomad, or "" for where the agent that it
	// takes over did, and otherwise local.
	On string

	Target string // the branch to start from and land on; "" is the one checked out

	// Takeover names an agent that is stopped, and whose commits, edits, files
	// and task pass to this one. Role and Parent default to its own.
	Takeover string
	// Run names the task's approved epic, to start it within that run's rules.
	Run string
	// Dir is a worktree of the caller's to work in. The agent then gets no
	// branch and, unless it is Delegated, does not hold its task.
	Dir string
	// Delegated says that Parent hands a task on, which it may in any role. With Dir, the
	// agent holds that task in place.
	Delegated bool
	// MergeMark, with Dir, is the Mark of the merge.Conflict that it is to resolve.
	MergeMark string

	// Admit, if not nil, may refuse the agent inside the transaction that records it.
	Admit func(context.Context, agents.Agent) error
	// Vet, if not nil, may still refuse the agent once its worktree is there.
	Vet func(context.Context, agents.Agent) error
}

// Sling starts an agent, and returns once its program is running.
func (s *Slinger) Sling(ctx context.Context, req Request) (agents.Agent, error) {
	sp, err := s.prepare(ctx, req)
	if err != nil {
		return agents.Agent{}, err
	}
	lock, err := safefile.TryAcquire(s.busyLock(req.Name))
	if err != nil {
		return agents.Agent{}, err
	}
	if lock == nil {
		return agents.Agent{}, fault.New(fault.Duplicate, "an agent named %s is being started or stopped", req.Name).
			Hint("pick another name").About(req.Name)
	}
	defer lock.Release()

	if err := s.freeName(ctx, sp); err != nil {
		return agents.Agent{}, err
	}
	if err := s.db.Write(ctx, func(ctx context.Context) error { return s.reserve(ctx, sp) }); err != nil {
		return agents.Agent{}, err
	}
	started, err := s.build(ctx, sp)
	if err != nil {
		return agents.Agent{}, errors.Join(err, s.undo(context.WithoutCancel(ctx), sp.Agent, sp.previous, err.Error()))
	}
	if sp.previous != nil {
		_, err = s.Clear(ctx, sp.previous.Name, true) // its work is the new agent's now
	}
	return started, err
}

// build carries out a spawn that has been reserved.
func (s *Slinger) build(ctx context.Context, sp *spawn) (agents.Agent, error) {
	if sp.previous != nil {
		if err := s.inherit(ctx, sp); err != nil {
			return agents.Agent{}, err
		}
	}
	if sp.Branch != "" {
		if _, err := s.treesOf(sp.Agent).Create(ctx, worktree.Spec{Name: sp.Name, Branch: sp.Branch, From: sp.from}); err != nil {
			return agents.Agent{}, err
		}
	}
	if err := s.admit(ctx, sp.Agent); err != nil { // again, since a set-up can take minutes
		return agents.Agent{}, err
	}
	if vet := sp.request.Vet; vet != nil {
		if err := vet(ctx, sp.Agent); err != nil {
			return agents.Agent{}, err
		}
	}
	return s.launch(ctx, sp.Agent, "")
}

// inherit stops the agent that is taken over, and makes its work, edits
// included, the new agent's starting point.
func (s *Slinger) inherit(ctx context.Context, sp *spawn) error {
	old, err := s.Stop(ctx, sp.previous.Name, agents.Stopped, "taken over by "+sp.Name)
	if err != nil || old.Branch == "" || old.Cleared {
		return err
	}
	if _, err := s.treesOf(old).Restore(ctx, old.Name, old.Branch); err != nil {
		return err
	}
	saved, err := s.trees.Save(ctx, old.Name)
	if err == nil {
		sp.from, err = s.repo.Resolve(ctx, saved)
	}
	return err
}

// undo takes back a spawn whose agent never got to work.
func (s *Slinger) undo(ctx context.Context, a agents.Agent, previous *agents.Agent, why string) error {
	if err := s.sites.For(a).End(ctx, a); err != nil {
		return err
	}
	if a.Branch != "" {
		removal := worktree.Removal{Name: a.Name, Branch: a.Branch, Target: a.Target, Force: true}
		if _, err := s.trees.Remove(ctx, removal); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(s.layout.Private(a.Name)); err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context) error { return s.unreserve(ctx, a, previous, why) })
}

// Alive reports whether the named agent's pane exists at this moment. One on a
// cluster does until it is known to have gone.
func (s *Slinger) Alive(name string) bool { return s.sites.Alive(name) }

// busyLock is held by whoever is starting or stopping the named agent.
func (s *Slinger) busyLock(name string) string { return s.layout.Lock("busy-" + name) }
