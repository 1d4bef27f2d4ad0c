package agentstate

import (
	"cmp"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// The events of an agent's turns.

// HookSeen is a call of one of its hooks.
type HookSeen struct {
	Call      runtime.Event
	Continued bool // the reply keeps its turn from ending
}

func (e HookSeen) apply(a *agents.Agent, now time.Time) {
	call := e.Call
	a.Conversation = cmp.Or(call.Conversation, a.Conversation)
	a.Transcript = cmp.Or(call.Transcript, a.Transcript)
	a.Endpoint = cmp.Or(call.Endpoint, a.Endpoint)
	if phase, detail := e.phase(); phase != "" {
		a.Enter(phase, detail, now)
	}
	switch call.Kind {
	case runtime.PreToolUse, runtime.PostToolUse, runtime.PostToolUseFailure:
		a.ActiveAt = now
	case runtime.UserPromptSubmit:
		if !call.Injected { // a person is steering it
			a.Reminders = 0
		}
	}
}

// phase returns the phase that the call leaves an agent in, or "" if it says
// nothing of that.
func (e HookSeen) phase() (phase agents.Phase, detail string) {
	switch call := e.Call; call.Kind {
	case runtime.SessionStart:
		return map[string]agents.Phase{"": agents.Busy, "startup": agents.Busy, "resume": agents.Busy, "clear": agents.Idle}[call.Source], ""
	case runtime.PreToolUse:
		return agents.Busy, DescribeTool(call.Tool)
	case runtime.UserPromptSubmit, runtime.PostToolUse, runtime.PostToolUseFailure:
		return agents.Busy, ""
	case runtime.PermissionRequest:
		return agents.Permission, DescribeTool(call.Tool)
	case runtime.Notification:
		// An interrupted turn fires no hook, and shows only here.
		return map[string]agents.Phase{"permission_prompt": agents.Permission, "idle_prompt": agents.Idle}[call.Notification], ""
	case runtime.Stop:
		if !e.Continued {
			return agents.Idle, ""
		}
	case runtime.StopFailure:
		if call.Failure == "rate_limit" {
			return agents.RateLimited, call.Failure
		}
		return agents.Failing, text.Summary(text.Paragraphs(call.Failure, call.LastMessage))
	}
	return "", ""
}

// DescribeTool says in a line what a tool call does.
func DescribeTool(tool runtime.Tool) string {
	return text.Summary(tool.Name + " " + cmp.Or(tool.Command, strings.Join(tool.Writes, " "), strings.Join(tool.Reads, " ")))
}

// OldHookSeen is a call of a hook that the TypeScript overstory installed.
type OldHookSeen struct {
	Transcript   string
	SessionEnded bool
}

func (e OldHookSeen) apply(a *agents.Agent, now time.Time) {
	a.Detail, a.ActiveAt, a.Transcript = "working", now, cmp.Or(e.Transcript, a.Transcript)
	if e.SessionEnded && !a.Persistent {
		a.Detail = "completed"
	}
}

// WaitBegan is the start of its mail wait.
type WaitBegan struct{}

func (WaitBegan) apply(a *agents.Agent, now time.Time) {
	a.Enter(agents.AwaitsMail, "", now)
	a.ActiveAt = now
}

// WaitEnded is the end of its mail wait.
type WaitEnded struct{}

func (WaitEnded) apply(a *agents.Agent, now time.Time) {
	a.Enter(agents.Busy, "", now)
	a.ActiveAt = now
}

// MailSent is mail of its own, which counts as activity.
type MailSent struct{}

func (MailSent) apply(a *agents.Agent, now time.Time) { a.ActiveAt = now }

// Reminded is its being told to go on with its task. A rate limit passes, however
// long that takes, so a reminder after one is not counted.
type Reminded struct{}

func (Reminded) apply(a *agents.Agent, _ time.Time) {
	if a.Phase != agents.RateLimited {
		a.Reminders++
	}
}

// Nudged puts it on a rung of the watchdog's ladder.
type Nudged struct {
	Rung     int
	ActiveAt time.Time // a command's output counts, and no hook reports that
}

func (e Nudged) apply(a *agents.Agent, now time.Time) {
	if e.Rung > a.Nudges {
		a.NudgedAt = now
	}
	a.Nudges, a.ActiveAt = e.Rung, e.ActiveAt
}
