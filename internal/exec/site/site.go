// Package site is where an agent's program runs. Package local runs it in tmux on
// this machine. Package nomad runs it as a job on a cluster, and such a job is a
// worker whose site is its own machine.
//
// Wherever it runs, an agent has a worktree and a branch on this machine. For one
// on a cluster they are a mirror of its own, as of its last checkpoint. So all
// that verifies, saves, shows or lands work need not know where that was done.
package site

import (
	"context"
	"io"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Site runs agents' programs.
type Site interface {
	// Check refuses, changing nothing, when an agent on the named runtime could not
	// start here.
	Check(ctx context.Context, runtime string) error
	// Start has the program started. It may return before that runs.
	Start(ctx context.Context, l Launch) error
	// Alive reports whether the named agent's program may be running here.
	Alive(name string) bool
	// Fate returns why the named agent's program has gone, or "" if it has not or
	// the site cannot tell.
	Fate(name string) string
	// End returns when the agent's processes have gone, or can do nothing more.
	End(ctx context.Context, a agents.Agent) error
	// Wake makes an idle agent start a turn with line.
	Wake(ctx context.Context, a agents.Agent, line string) error
	// Screen returns what the agent's terminal shows, with history all that has
	// scrolled away too, and without secrets.
	Screen(ctx context.Context, a agents.Agent, history bool) (string, error)
	// Attach shows that terminal on ours until the person leaves it.
	Attach(ctx context.Context, a agents.Agent, in io.Reader, out, errOut io.Writer) error
}

// Launch is an agent to start, in a worktree that is ready.
type Launch struct {
	Agent        agents.Agent
	Prompt       string // its first message
	Instructions string // to add to its system prompt
}

// BootLimit is how long a start is waited for. An agent CLI that has said
// nothing by then is showing a dialog, and is left to a person.
const BootLimit = 30 * time.Second

// HandedIn is the Fate of a remote agent whose worker has sent all its work.
const HandedIn = "it exited"

// Project is what a site needs to know of the project that it serves.
type Project struct {
	Layout layout.Layout
	Config config.Config
	Exe    string   // this program
	Env    proc.Env // what its processes inherit
}

// Sites is the sites of one project.
type Sites struct{ Local, Cluster Site }

// Here names this machine.
const Here = "local"

// Parse returns the value of Agent.On for a site's name.
func Parse(name string) (on string, err error) {
	switch name {
	case "", Here:
		return "", nil
	case agents.Nomad:
		return name, nil
	}
	return "", fault.New(fault.Invalid, "agents cannot run on %q", name).Hint("use %s or %s", Here, agents.Nomad)
}

// For returns the site of an agent.
func (s Sites) For(a agents.Agent) Site {
	if a.Remote() {
		return s.Cluster
	}
	return s.Local
}

// Alive reports whether the named agent's program may be running anywhere.
func (s Sites) Alive(name string) bool { return s.Cluster.Alive(name) || s.Local.Alive(name) }
