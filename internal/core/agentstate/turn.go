package agentstate

import (
	"cmp"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// The events of an agent's turns.

// HookSeen is a call of one of its hooks.
type HookSeen struct {
	Call      runtime.Event
	Continued bool // the reply keeps its turn from ending
	Asks      bool // its last words go to its superior as a question
}

func (e HookSeen) apply(a *agents.Agent, now time.Time) {
	call := e.Call
	if call.Kind == runtime.SessionEnd { // it may be that of the program which a restart replaces
		return
	}
	a.Conversation = cmp.Or(call.Conversation, a.Conversation)
	a.Transcript = cmp.Or(call.Transcript, a.Transcript)
	a.Endpoint = cmp.Or(call.Endpoint, a.Endpoint)
	if call.Kind == runtime.StopFailure {
		failTurn(a, call, now)
		return
	}
	if call.Kind == runtime.PreToolUse || call.Kind == runtime.Stop { // only a model's answer leads to these
		a.AnsweredAt, a.Failures = lastRequest(*a), 0
	}
	if phase, detail := e.phase(*a); phase != "" {
		if a.Phase == agents.Idle && phase != agents.Idle || a.TurnFailed() {
			discount(a, a.PhaseAt, now)
		}
		a.Enter(phase, detail, now)
		if call.Kind != runtime.SessionStart { // its turn begins with a prompt
			a.Ending = e.ending()
		}
	}
	switch call.Kind {
	case runtime.PreToolUse, runtime.PostToolUse, runtime.PostToolUseFailure:
		a.ActiveAt = now
	case runtime.Stop:
		a.LastWords = text.ClipTo(call.LastMessage, text.ClipLimit, "Read them with: overstory checkpoint show --json --agent "+a.Name)
	case runtime.UserPromptSubmit:
		if !call.Injected { // a person is steering it
			a.Reminders = 0
		}
	}
}

// phase returns the phase that the call leaves an agent in, or "" if it says
// nothing of that.
func (e HookSeen) phase(a agents.Agent) (phase agents.Phase, detail string) {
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
		// An interrupted turn fires no hook, and shows only here. Of one whose end is
		// known, a notification says nothing new.
		if a.Phase != agents.Idle && !a.TurnFailed() {
			return map[string]agents.Phase{"permission_prompt": agents.Permission, "idle_prompt": agents.Idle}[call.Notification], ""
		}
	case runtime.Stop:
		switch {
		case e.Continued:
			return "", ""
		case e.ending() == agents.EndedAsking:
			return agents.Idle, "waits for an answer"
		case e.ending() == agents.EndedForCommand:
			return agents.Idle, text.Summary("waits for " + strings.Join(call.Background, ", "))
		}
		return agents.Idle, ""
	}
	return "", ""
}

func (e HookSeen) ending() agents.Ending {
	switch {
	case e.Call.Kind != runtime.Stop || e.Continued:
		return ""
	case e.Asks:
		return agents.EndedAsking
	case len(e.Call.Background) > 0:
		return agents.EndedForCommand
	}
	return ""
}

// failTurn records a failed turn. A CLI that tries again by itself may report the
// same one several times.
func failTurn(a *agents.Agent, call runtime.Event, now time.Time) {
	if !a.TurnFailed() {
		a.Failures++
	}
	discount(a, lastRequest(*a), now)
	phase, ending := agents.Failing, agents.EndedByProvider
	switch provider.CauseOf(call.Failure) {
	case provider.Limit:
		phase = agents.RateLimited
	case provider.Login:
		ending = agents.EndedByLogin
	case provider.Unreachable:
	default:
		ending = agents.EndedRejected
	}
	a.Phase, a.PhaseAt, a.Ending, a.Detail = phase, now, ending, text.Summary(cmp.Or(call.LastMessage, call.Failure))
}

// lastRequest returns when an agent last asked its model, at the earliest.
func lastRequest(a agents.Agent) time.Time {
	if a.ActiveAt.After(a.PhaseAt) {
		return a.ActiveAt
	}
	return a.PhaseAt
}

// discount keeps the time from then until now from counting towards its time limit.
func discount(a *agents.Agent, then, now time.Time) {
	a.LaunchedAt = now.Add(-max(0, then.Sub(a.LaunchedAt)))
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

// Reminded is its being told to go on with its task, or being brought back for that.
// Each is counted by itself, and only since its work last changed.
type Reminded struct {
	Work string // names what its worktree holds
}

func (e Reminded) apply(a *agents.Agent, _ time.Time) {
	if e.Work != a.WorkSeen {
		a.Reminders, a.Restarts, a.WorkSeen = 0, 0, e.Work
	}
	if a.Running() {
		a.Reminders++
	} else {
		a.Restarts++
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
