package sling

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/wiring"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/site/local"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Open returns the Slinger of the initialised project that dir lies in.
func Open(ctx context.Context, dir string, opts Options) (*Slinger, error) {
	opts, err := opts.checked(dir)
	if err != nil {
		return nil, err
	}
	parts, err := locate(dir, opts)
	if err != nil {
		return nil, err
	}
	if _, err := parts.Layout.ClaimTrees(ctx, os.Environ()); err != nil {
		return nil, err
	}
	if err := (sandbox.Sandbox{Project: parts.Layout, Exe: opts.Exe, Settings: parts.Config.Sandbox}).Update(); err != nil {
		return nil, err
	}
	var opened sqlite.Stores
	path := parts.Layout.BoardDB()
	now := clockOf(opts)
	if err := opened.Open(
		sqlite.Into(&parts.Agents, func() (*agents.Registry, error) { return agents.Open(ctx, path) }),
		sqlite.Into(&parts.Groups, func() (*group.Store, error) { return group.Open(ctx, path, now) }),
		sqlite.Into(&parts.Board, func() (*board.Store, error) {
			return board.Open(ctx, path, board.Options{Now: now, MaxLanes: parts.Config.Lanes()})
		}),
		sqlite.Into(&parts.DB, func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, sqlite.Schema{}) }),
	); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	s := New(parts, opts)
	s.opened = opened
	return s, nil
}

// New returns a Slinger on what the overstory program has open already. Other
// programs call Open.
func New(parts wiring.Sling, opts Options) *Slinger {
	now := clockOf(opts)
	s := &Slinger{
		exe: opts.Exe, env: git.Env(pane.Anonymous(opts.Env)), now: now, admit: opts.Admit,
		layout: parts.Layout, config: parts.Config, repo: git.Repo{Dir: parts.Layout.Root}, sites: parts.Sites,
		db: parts.DB, agents: parts.Agents, state: agentstate.Recorder{Agents: parts.Agents, Now: now},
		board: parts.Board, groups: parts.Groups, trees: parts.Trees,
		died: parts.Died, cleared: parts.Cleared, proposed: parts.Proposed, route: parts.Route,
	}
	if s.admit == nil {
		s.admit = func(context.Context, agents.Agent) error { return nil }
	}
	return s
}

func clockOf(opts Options) func() time.Time {
	if opts.Now == nil {
		return time.Now
	}
	return opts.Now
}

// locate returns all that a Slinger in dir works with, but for its stores.
func locate(dir string, opts Options) (parts wiring.Sling, err error) {
	if parts.Layout, err = layout.Find(dir); err != nil {
		return parts, err
	}
	parts.Config, _ = config.Of(parts.Layout) // the last valid one will do
	project := site.Project{Layout: parts.Layout, Config: parts.Config, Exe: opts.Exe, Env: git.Env(pane.Anonymous(opts.Env))}
	parts.Sites = site.Sites{Local: local.New(project), Cluster: nomadsite.Cluster{Project: project}}
	parts.Trees, err = wiring.OpenTrees(parts.Layout, parts.Config, project.Env)
	return parts, err
}
