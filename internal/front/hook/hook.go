// Package hook answers the calls that an agent CLI makes around each turn and
// each tool call.
//
// For one of our agents, a tool call is always allowed or denied, and denied if
// anything goes wrong. A failure at any other moment never traps the agent. In
// a person's own session nothing is ever allowed on their behalf.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
)

// maxInput is far above the largest file that a model writes in one call.
const maxInput = 32 << 20

// Call is one run of a hook.
type Call struct {
	Runtime string
	Kind    runtime.Kind
	Project app.Options
	Stdin   io.Reader
	Stdout  io.Writer
}

// Answer reads the call and writes its reply. An error is for the record only:
// the reply has dealt with it.
func (c Call) Answer(ctx context.Context) (err error) {
	if c.Kind.Unheeded() {
		_, err = io.Copy(io.Discard, c.Stdin)
		return err
	}
	if c.Kind == runtime.StatusLine {
		return c.writeStatusLine(ctx)
	}
	ev := runtime.Event{Kind: c.Kind, Runtime: c.Runtime}
	ours := c.Project.Env.Get(pane.EnvAgent) != ""
	answered := false
	respond := func(reply runtime.Reply) error {
		answered = true
		_, err := c.Stdout.Write(runtime.Encode(ev, reply))
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if ours && !answered && c.Kind == runtime.PreToolUse {
			reason := fmt.Sprintf("overstory could not check this call, so it is denied: %v", err)
			err = errors.Join(err, respond(runtime.Reply{Decision: runtime.Deny, Reason: reason}))
		}
	}()

	input, err := c.read()
	if err != nil {
		return err
	}
	decoded, err := runtime.Decode(c.Runtime, c.Kind, input, c.Project.Env)
	if err != nil {
		return err
	}
	ev = decoded
	if ev.Dir == "" {
		ev.Dir = c.Project.Dir
	}
	if command, args := harness.CommandIn(ev, c.Project.Env); command != "" && !ours {
		return respond(runtime.Reply{Halt: true, Reason: c.answerCommand(ctx, ev, command, args)})
	}
	reply := harness.Handle(ctx, harness.Session{Env: c.Project.Env, Exe: c.Project.Exe, Agent: c.Project.Env.Get(pane.EnvAgent)}, ev)
	if !ours {
		return c.answerPerson(ctx, ev, reply, respond)
	}
	if ev.Kind == runtime.PermissionRequest && ev.Runtime == "claude" { // no dialog opens, so there is nothing to record
		return respond(runtime.Permit(ev))
	}
	if c.Kind == runtime.SessionStart {
		_ = pane.FollowTaskInClaude(c.Project.Env) // the session matters more, and task close refuses a stale id
		if c.Project.Env.Get(pane.EnvRole) == agents.Subagent {
			_ = runtime.HideFromHistory(ev) // it can work all the same
		}
	}
	if broker.Inside(c.Project.Env) {
		return broker.Hook(ctx, c.Project.Env, ev, explainRefusal(ev, input, reply), respond)
	}
	c.Project.Lenient = true
	return answerAgent(ctx, c.Project, ev, reply, respond)
}

func answerAgent(ctx context.Context, project app.Options, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	if worker.OnNode(project.Env) {
		w, err := worker.Open(project.Exe, project.Env)
		if err != nil {
			return err
		}
		defer w.Close()
		return w.Hook(ctx, ev, reply, respond)
	}
	p, err := app.Open(ctx, project)
	if err != nil {
		return err
	}
	return errors.Join(p.Sessions.Hook(ctx, p.Caller, ev, reply, respond), p.Close())
}

// answerPerson opens the project only for a session that has delegated in it.
func (c Call) answerPerson(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	c.Project.Dir, c.Project.Lenient = ev.Dir, true
	concernsLead := slices.Contains([]runtime.Kind{runtime.SessionStart, runtime.UserPromptSubmit, runtime.PostToolUse, runtime.Stop, runtime.SessionEnd}, ev.Kind)
	if !concernsLead || !app.HasDelegated(c.Project, ev.Conversation) {
		return respond(reply)
	}
	p, err := app.Open(ctx, c.Project)
	if err != nil {
		return errors.Join(err, respond(reply))
	}
	return errors.Join(p.Delegation.LeadHook(ctx, p.Caller, ev, reply, respond), p.Close())
}

func (c Call) read() ([]byte, error) {
	input, err := io.ReadAll(io.LimitReader(c.Stdin, maxInput+1))
	if len(input) > maxInput {
		return nil, fault.New(fault.Limit, "the call is over the limit of %d MiB", maxInput>>20)
	}
	return input, err
}
