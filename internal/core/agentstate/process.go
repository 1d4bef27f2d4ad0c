package agentstate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
)

// The events of an agent's process.

// Launched begins a session: the agent's program is about to be started.
type Launched struct{}

func (Launched) apply(a *agents.Agent, now time.Time) {
	a.Session = fmt.Sprintf("session-%d-%s", now.UnixMilli(), a.Name)
	a.Enter(agents.Starting, "", now)
	a.StartedAt = cmp.Or(a.StartedAt, now)
	a.LaunchedAt, a.ActiveAt = now, now
	a.PID, a.ExitCode, a.Nudges, a.Endpoint, a.Node = 0, 0, 0, "", ""
}

// Restarted begins a new session in place of one that runs. With a Runtime, it begins
// a new conversation too, with that runtime's own model.
type Restarted struct{ Runtime string }

func (e Restarted) apply(a *agents.Agent, now time.Time) {
	Launched{}.apply(a, now)
	if e.Runtime != "" {
		a.Runtime, a.Model, a.Conversation, a.Transcript, a.Failures = e.Runtime, "", "", "", 0
	}
}

// Started is its pane about to run the program.
type Started struct {
	PID      int
	Hookless bool // no hook will say that its first turn has begun
}

func (e Started) apply(a *agents.Agent, now time.Time) {
	a.PID, a.Detail, a.LaunchedAt, a.ActiveAt = e.PID, "", now, now
	a.Launches++
	if e.Hookless {
		a.Enter(agents.Busy, text.Summary(a.Command), now)
	}
}

// Stalled is a program that has not got past its first screen, and needs a person.
type Stalled struct{}

func (Stalled) apply(a *agents.Agent, now time.Time) { a.Balk(now) }

// LaunchFailed is a resume that did not get the program running.
type LaunchFailed struct{ Why string }

func (e LaunchFailed) apply(a *agents.Agent, now time.Time) { a.Enter(agents.Exited, e.Why, now) }

// LaunchAbandoned is a first launch whose starter was killed. It ends the session,
// which turns a late pane away, and leaves the agent running until it is undone.
type LaunchAbandoned struct{}

func (LaunchAbandoned) apply(a *agents.Agent, _ time.Time) { a.Session = "" }

// Exited is its program ending by itself. A model that has finished its task is
// Finished however it exits.
type Exited struct {
	Phase  agents.Phase
	Status int
	Why    string
}

func (e Exited) apply(a *agents.Agent, now time.Time) {
	if a.Done && !a.Persistent && a.Command == "" {
		e.Phase = agents.Finished
	}
	a.ExitCode = e.Status
	a.Enter(e.Phase, e.Why, now)
}

// Vanished is its program found gone, with no word of its exit.
type Vanished struct{ Why string }

func (e Vanished) apply(a *agents.Agent, now time.Time) { a.Enter(agents.Dead, e.Why, now) }

// Stopped is its program being ended by us, which leaves it in Phase.
type Stopped struct {
	Phase agents.Phase
	Why   string
}

func (e Stopped) apply(a *agents.Agent, now time.Time) {
	if a.Phase != e.Phase {
		a.Enter(e.Phase, e.Why, now)
	}
}

// Suspended is a budget running out.
type Suspended struct{ Why string }

func (e Suspended) apply(a *agents.Agent, now time.Time) { a.Enter(agents.Suspended, e.Why, now) }

// Retried is its run being started again, so that the loop brings it back. One whose
// work waits to land is brought back only if that is returned.
type Retried struct{}

func (Retried) apply(a *agents.Agent, now time.Time) {
	if a.Done {
		a.Enter(agents.Finished, "", now)
		return
	}
	a.Enter(agents.Dead, "it was interrupted", now)
	a.Reminders, a.Restarts, a.Failures = 0, 0, 0
}

// Disowned is word that the TypeScript overstory's process for it has ended.
type Disowned struct{ Why string }

func (e Disowned) apply(a *agents.Agent, now time.Time) { a.Enter(agents.Stopped, e.Why, now) }

// Cleared is its worktree and its branch being removed.
type Cleared struct{}

func (Cleared) apply(a *agents.Agent, now time.Time) {
	a.Cleared = true
	if a.Phase == agents.Inherited {
		a.Enter(agents.Stopped, "its worktree was cleaned", now)
	}
}
