// Package runtime knows each agent CLI: how to launch and resume it, how to
// read its hook calls and answer them, how to wake it, and where it records
// what it spent. Nothing above this package knows one CLI from another.
package runtime

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Runtime is one agent CLI.
type Runtime interface {
	// Traits says what the CLI can do.
	Traits() Traits

	// Check refuses, changing nothing, when the CLI could not start unattended
	// in a worktree of the repository at root: it is not installed, or it would
	// open on a dialog.
	Check(ctx context.Context, root string, env proc.Env) error

	// Version returns the installed version, to compare with Traits.Tested. It
	// is "" for a runtime that is not one particular program.
	Version(ctx context.Context, env proc.Env) (string, error)

	// Launch writes the files that the CLI needs under spec.StateDir, and
	// returns the command for the agent's pane.
	Launch(spec Spec) (proc.Cmd, error)

	// Wake makes an idle session start a turn with line, a fixed notice. The
	// session's hook then hands it its mail, which is the only confirmation.
	Wake(ctx context.Context, session Session, line string) error

	// Usage returns the model calls that the session recorded after cursor, and
	// the cursor for next time. The first cursor is "". A call that was still
	// being recorded comes again, under the same ID.
	Usage(session Session, cursor string) (calls []Call, next string, err error)
}

// Truster is a Runtime whose CLI asks the person before it works in a
// repository. Until they agree, Check fails with CodeUntrusted.
type Truster interface {
	// Trust records in the CLI's own state that the person trusts the repository
	// at root. Call it only after they have said so.
	Trust(ctx context.Context, root string, env proc.Env) error
}

// Sandbox is a Runtime whose CLI limits what an agent's commands can do.
type Sandbox interface {
	// Confine returns the words that, put before a command in a worktree of the
	// repository at root, run it under those limits. No model is called.
	Confine(ctx context.Context, root string, env proc.Env) ([]string, error)
}

// CodeUntrusted is the fault of a CLI that would open on its trust dialog.
const CodeUntrusted fault.Code = "untrusted"

// Mark starts every prompt that overstory sends.
const Mark = "[OVERSTORY]"

// Traits is what differs between CLIs and matters to their callers.
type Traits struct {
	Name   string
	Tested string // the version that the tests run

	Model bool // a model does the work; otherwise a command's exit ends it
	Hooks bool // it reports turns and tool calls, and takes mail from a hook
	// Halts says that Reply.Halt ends a turn at a tool call. Otherwise it only
	// refuses the call, and the model is asked again unless the CLI is ended.
	Halts   bool
	Resumes bool // it can continue an earlier conversation
	// ReadsOverlay says that it loads .claude/CLAUDE.md by itself.
	ReadsOverlay bool
	// Reasons and SizesContext say that it heeds Spec.Reasoning and Spec.ContextSize.
	Reasons, SizesContext bool
}

// Spec is an agent to launch.
type Spec struct {
	Root     string   // the project's checkout
	Dir      string   // the agent's worktree
	StateDir string   // a folder of this agent's, outside the worktree
	Exe      string   // this program, for hooks to call
	Env      proc.Env // what the command inherits

	Model        string // "" leaves the choice to the CLI
	Reasoning    string // one of reasoning.Levels, or "" likewise
	ContextSize  int    // in tokens, or 0 likewise
	Instructions string // a file to add to the system prompt
	Prompt       string // the first message, which is short
	Command      string // what the shell runtime runs
	Resume       string // a conversation to continue
	Yolo         bool   // bypass the CLI's own permissions
	Confined     bool   // it runs in our sandbox, where StateDir and the project are read-only
	Tools        bool   // give it the tools of Exe's MCP server
	// OthersOverlay says that Dir is another agent's, whose overlay is not for this one.
	OthersOverlay bool
}

// Session is a running agent, as its hooks have described it.
type Session struct {
	Conversation string
	Transcript   string
	Endpoint     string
	StateDir     string
	Env          proc.Env
	Pane         Pane
}

// Pane is the keyboard and screen of a session that has no other way in.
type Pane interface {
	// Screen returns the visible text.
	Screen(ctx context.Context) (string, error)
	// Attended reports whether a person is attached, or has left it scrolled.
	Attended(ctx context.Context) (bool, error)
	// Type pastes line, and presses Enter after pause.
	Type(ctx context.Context, line string, pause time.Duration) error
}

// Call is one request to a model. Input excludes the cached tokens.
type Call struct {
	ID    string // the same for every record of one call
	Model string

	Input, Output, CacheRead, CacheWrite int64
	// CacheWriteHour is the part of CacheWrite that is kept for an hour, which
	// costs more.
	CacheWriteHour int64
}
