// Package pane is the first process in an agent's tmux pane. It runs the
// agent's program, keeps its output, and leaves nothing of it running.
//
// It holds a lock for as long as it lives, so anyone can tell that an agent is
// alive without asking tmux or trusting a process id.
package pane

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// The variables that tell an agent's programs who they are.
const (
	EnvAgent    = "OVERSTORY_AGENT_NAME"
	EnvRole     = "OVERSTORY_CAPABILITY"
	EnvTask     = "OVERSTORY_TASK_ID"
	EnvWorktree = "OVERSTORY_WORKTREE_PATH"
	EnvRoot     = "OVERSTORY_PROJECT_ROOT"
	EnvSession  = "OVERSTORY_SESSION_ID"
	EnvMark     = "OVERSTORY_MARK" // finds its processes, wherever they have gone

	// EnvTicket is set on a node of a cluster, and names the file with the ticket to the hub.
	EnvTicket = "OVERSTORY_TICKET"
)

// Mark returns the environment entry that an agent's processes carry.
func Mark(project layout.Layout, agent string) string {
	return EnvMark + "=" + project.ID() + "/" + agent
}

// Anonymous returns env without what belongs to one agent or one terminal.
func Anonymous(env proc.Env) proc.Env {
	return withoutTaskScript(env).Without(EnvAgent, EnvRole, EnvTask, EnvWorktree, EnvRoot, EnvSession, EnvMark, "OVERSTORY_MERGE", "OVERSTORY_REDIRECT_*", "TMUX", "TMUX_PANE")
}

// OutputFile is the file in an agent's folder that keeps what it printed.
const OutputFile = "output.log"

// Launch is what a pane is to run. It travels in a file, because a command line
// is visible to every user, and tmux would interpret parts of it.
type Launch struct {
	Args []string
	Dir  string
	Env  proc.Env

	Interactive bool   // the program draws on the terminal
	Lock        string // held while the pane lives
	Output      string
	Server      tmux.Server
	Session     string

	Confined *Confinement // nil outside the sandbox
}

// Write saves l for Enter, where only our user can read it.
func (l Launch) Write(path string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(l); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

// Enter makes this process the pane of the Launch at path, until the lock is
// released. The file is removed, since its environment may hold secrets.
func Enter(ctx context.Context, path string) (l Launch, alive *safefile.Lock, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return l, nil, err
	}
	if err := errors.Join(gob.NewDecoder(bytes.NewReader(data)).Decode(&l), os.Remove(path)); err != nil {
		return l, nil, err
	}
	// Git and its hooks are to see what the agent sees, not the tmux server's few
	// variables.
	l.Env = l.Env.With(proc.Env(os.Environ()).Only("TERM", "TERM_PROGRAM*", "TMUX", "TMUX_PANE")...)
	l.PaneEnv().Adopt()
	alive, err = safefile.Acquire(ctx, l.Lock)
	if err == nil {
		alive.Sign()
	}
	return l, alive, err
}
