// Package wiring is what an open project hands to the public packages, so that
// they share its stores and configuration and do not open their own. It is a
// package of its own so that none of this is promised to other modules.
package wiring

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/worktree"
)

// Sling is what a sling.Slinger works with.
type Sling struct {
	Layout layout.Layout
	Config config.Config
	Sites  site.Sites

	DB     *sqlite.DB
	Agents *agents.Registry
	Board  *board.Store
	Groups *group.Store
	Trees  *worktree.Manager

	// Died, if not nil, is called in the transaction that marks an agent dead.
	Died func(context.Context, agents.Agent) error
	// Cleared, if not nil, is called in the transaction that marks an agent's
	// worktree removed, with the ref that its work was saved to, if any.
	Cleared func(ctx context.Context, a agents.Agent, saved string) error
	// Proposed, if not nil, returns the tasks whose work is in a pull request.
	Proposed func(context.Context) ([]string, error)
	// Route, if not nil, returns the branch that work for the default target lands on.
	Route func(ctx context.Context, target string) (string, error)
}

// OpenTrees returns the manager of the worktrees of a project.
func OpenTrees(project layout.Layout, c config.Config, env proc.Env) (*worktree.Manager, error) {
	options := worktree.Options{
		BaseDir: c.Worktrees.BaseDir, Copy: c.Worktrees.Copy, Env: env,
		Setup: setUpCommand(project, c), SetupTimeout: c.Merge.GateTimeout,
	}
	return worktree.Open(project.Checkout, options)
}
