package pane

import (
	"context"

	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Confinement is the sandbox that a pane's program runs in. The pane stays outside, and is
// the program's only way to the project.
type Confinement struct {
	Sandbox sandbox.Sandbox
	Job     sandbox.Job
	// Hook answers the program's hook calls. Whoever runs the Launch sets it.
	Hook broker.HookFunc
}

// PaneEnv returns the environment of the pane itself. Outside the sandbox, a folder of the
// worktree's must not be on its PATH.
func (l Launch) PaneEnv() proc.Env {
	if l.Confined == nil {
		return l.Env
	}
	return treeenv.OutOf(l.Confined.Sandbox.Project, l.Dir, l.Env)
}

func (l Launch) runConfined(ctx context.Context, cmd proc.Cmd) error {
	c, job := l.Confined, l.Confined.Job
	job.Serve = broker.Server{
		Hook: c.Hook, Program: proc.Cmd{Args: []string{c.Sandbox.Exe, "confined", "call"}, Dir: l.Dir, Env: l.PaneEnv()},
	}.Serve
	return c.Sandbox.Run(ctx, job, cmd)
}
