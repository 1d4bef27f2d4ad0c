package pane

import (
	"context"

	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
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

func (c *Confinement) run(ctx context.Context, cmd proc.Cmd) error {
	job := c.Job
	job.Serve = broker.Server{
		Hook: c.Hook, Program: proc.Cmd{Args: []string{c.Sandbox.Exe, "confined", "call"}, Dir: cmd.Dir, Env: cmd.Env},
	}.Serve
	return c.Sandbox.Run(ctx, job, cmd)
}
