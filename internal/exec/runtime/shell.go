package runtime

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// shell is the runtime in which a command is the agent.
type shell struct{ unmetered }

func (shell) Traits() Traits { return Traits{Name: "shell"} }

func (shell) Check(context.Context, string, proc.Env) error { return nil }

func (shell) Version(context.Context, proc.Env) (string, error) { return "", nil }

func (shell) Launch(spec Spec) (proc.Cmd, error) {
	if strings.TrimSpace(spec.Command) == "" {
		return proc.Cmd{}, fault.New(fault.Invalid, "the shell runtime has no command to run").
			Hint("give one with --run, or with a run: line in the plan")
	}
	cmd := proc.Shell(spec.Dir, spec.Command)
	cmd.Env = spec.Env
	return cmd, nil
}

func (shell) Wake(context.Context, Session, string) error {
	return fault.New(fault.Unavailable, "a shell command cannot be woken").
		Hint("have the command read its mail with: overstory mail wait")
}

// unmetered is the Usage of a runtime that keeps no record that we can read.
type unmetered struct{}

func (unmetered) Usage(_ Session, cursor string) ([]Call, string, error) { return nil, cursor, nil }
